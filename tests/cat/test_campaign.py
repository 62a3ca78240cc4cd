"""A campaign as it happens: interleaved, abandoned, resumed, exported."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setcat_bayes import InputError
from setcat_bayes.cat import RatingCampaign, load_test
from setcat_bayes.data import pseudonym, read_responses, write_csv
from setcat_bayes.scoring.ratings import score_ratings
from setcat_bayes.simulation import Respondent, generate_bank, generate_rating_bank
from tests.cat.campaigns import BANK, METHODS, answer_sheet, finish, name, run, timetable
from tests.scoring.ratings import mixed_bank, with_facet

every_method = pytest.mark.parametrize("method", METHODS, ids=name)
calls = st.lists(
    st.tuples(
        st.sampled_from(["start", *["answer"] * 6, "skip", "look", "end"]),
        st.integers(0, 11),
        st.integers(0, 3),
    ),
    min_size=10,
    max_size=60,
)


def play(campaign, script):
    for call, who, value in script:
        if call == "start" or not campaign.sessions:
            rater = None if value == 3 else f"s{value}"
            campaign.start(f"t{who % 3}", rater, course=[None, "old", "new", "newer"][who // 3])
            continue
        session = campaign.sessions[who % len(campaign.sessions)]
        if call == "end":
            session.end()
        elif (item := session.next_item()) is None or call == "look":
            continue
        elif call == "skip":
            session.skip(item)
        else:
            session.answer(item, value, seconds=1.5 * who)


@every_method
@settings(max_examples=6)
@given(before=calls, after=calls)
def test_a_saved_campaign_goes_on_exactly(tmp_path_factory, method, before, after):
    bank = generate_rating_bank(8, interaction_sd=0.5, seed=1)
    bank, path = with_facet(bank, "course", {"old": 0.3}, 0.5), tmp_path_factory.mktemp("c") / "c"
    priors = {"ratees": {"t0": (1.0, 0.2)}, "raters": {"s0": (-1.0, 0.3)}}
    campaign = RatingCampaign(bank, length=3, first_item="random", priors=priors, seed=1, **method)
    play(campaign, before)
    campaign.save(path)
    resumed = RatingCampaign.load(path, bank)
    for twin in (campaign, resumed):
        play(twin, after)
    pd.testing.assert_frame_equal(campaign.responses(), resumed.responses())
    pd.testing.assert_frame_equal(campaign.provisional(), resumed.provisional(), check_exact=True)
    assert np.isfinite(campaign.provisional()[["theta", "theta_sd"]]).all(axis=None)


@every_method
def test_presenting_the_logged_items_gives_the_same_beliefs(method):
    live, replayed = (RatingCampaign(BANK, length=4, seed=1, **method) for _ in range(2))
    for session in run(live, timetable(BANK, 4, 8)):
        twin = replayed.start(session.ratee, session.rater)
        for answer in session.answers:
            twin.present(answer.item)
            twin.answer(answer.item, answer.score)
    pd.testing.assert_frame_equal(live.provisional(), replayed.provisional(), check_exact=True)


@pytest.mark.parametrize("method", ["joint", "gi", "mm"])
def test_interleaved_evaluations_count_once_each(method):
    evaluations = timetable(BANK, 4, 20)
    in_turn, at_once = (RatingCampaign(BANK, method, 6) for _ in range(2))
    logged = run(in_turn, evaluations)
    sessions = [at_once.start(ratee, rater) for ratee, rater, _ in evaluations]
    for step in range(6):
        for session, model in zip(sessions, logged, strict=True):
            session.present(model.answers[step].item)
            session.answer(*model.answers[step][:2])
    final = in_turn.scores().ratees
    pd.testing.assert_frame_equal(final, at_once.scores().ratees)
    running = [c.provisional().sort_values("ratee") for c in (in_turn, at_once)]
    for column, tolerance in (("theta", 0.2), ("theta_sd", 0.06)):
        expected = pytest.approx(
            running[0][column].to_numpy(), abs=tolerance if method == "joint" else 1e-9
        )
        assert running[1][column].to_numpy() == expected


def test_a_returning_rater_finds_the_same_evaluation():
    campaign = RatingCampaign(BANK, length=2, facets=["occasion"])
    session = campaign.start(ratee="7", rater="s1")
    session.answer(session.next_item(), 2)
    pending = session.next_item()
    assert campaign.start(ratee=7, rater=" s1 ").next_item() == pending
    session.answer(pending, 2)
    assert campaign.start("7", "s1").next_item() is None
    assert campaign.start("7", "s1", occasion="spring").next_item() is not None
    assert campaign.start("7") is not campaign.start("7", "")
    assert len(campaign.sessions) == 4


def test_unfinished_evaluations_count_and_skips_do_not():
    campaign = RatingCampaign(BANK, length=5)
    session = campaign.start("t1", "s1")
    session.skip(session.next_item())
    session.answer(session.next_item(), 2)
    campaign.start("t2", "s1").next_item()
    ratees = campaign.scores().ratees
    assert ratees[["ratee", "n_raters", "n_answers", "flags"]].to_numpy().tolist() == [
        ["t1", 1, 1, ""],
        ["t2", 0, 0, "no_answers"],
    ]


@pytest.mark.parametrize("scoring", ["bayes", "jml"])
def test_a_campaign_without_answers_has_empty_scores(scoring):
    scores = RatingCampaign(BANK).scores(scoring)
    assert scores.ratees.empty and scores.raters.empty
    assert "fair_average" in scores.ratees


@every_method
def test_a_late_code_moves_the_ratee(method):
    campaign = RatingCampaign(BANK, length=1, human_coded=BANK.items, **method)
    session = campaign.start("t", "s")
    session.answer(item := session.next_item(), None, text="Inspiring.")
    assert session.finished and session.estimate.mean[0] == 0
    session.code(item, 3)
    assert session.estimate.mean[0] > 0.3
    assert campaign.scores().ratees["n_answers"][0] == 1


@every_method
def test_a_refused_answer_changes_nothing(method):
    campaign = RatingCampaign(BANK, **method)
    session = campaign.start("t", "s")
    item = session.next_item()
    for wrong in ((item, 4), (item, "2"), (min(set(BANK.items) - {item}), 1)):
        with pytest.raises(InputError):
            session.answer(*wrong)
    assert (session.next_item(), session.answers, session.estimate.mean[0]) == (item, [], 0)
    assert campaign.scores().ratees["n_answers"][0] == 0


def test_the_export_scores_as_the_campaign_does(tmp_path):
    bank = generate_rating_bank(12, first_code=1, interaction_sd=0.4, seed=2)
    campaign = RatingCampaign(bank, length=4)
    for n, (ratee, rater, sheet) in enumerate(timetable(bank, 5, 20)):
        codes = {item: category + 1 for item, category in sheet.items()}
        finish(campaign.start(ratee, rater if n < 40 else None), codes)
    write_csv(campaign.responses(), tmp_path / "answers.csv")
    again = score_ratings(bank, read_responses(tmp_path / "answers.csv", scales=bank.scale_of))
    pd.testing.assert_frame_equal(campaign.scores().ratees, again.ratees, atol=1e-6)
    pd.testing.assert_frame_equal(campaign.scores().raters, again.raters, atol=1e-6)


def test_a_scorer_keeps_the_answers_of_its_moment():
    campaign, evaluations = RatingCampaign(BANK, length=3), timetable(BANK, 4, 6)
    run(campaign, evaluations[:9])
    then, scorer = campaign.scores(), campaign.scorer()
    run(campaign, evaluations[9:])
    pd.testing.assert_frame_equal(scorer().ratees, then.ratees)


def test_last_terms_scores_aim_the_first_item():
    first, rng = RatingCampaign(BANK), np.random.default_rng(1)
    for rater in range(20):
        for ratee, theta in (("weak", -2.5), ("usual", 0.0)):
            finish(first.start(ratee, rater), answer_sheet(BANK, theta, rng))
    second = RatingCampaign(BANK, priors=first.scores())
    weak, new = second.start("weak"), second.start("new")
    assert weak.estimate.mean[0] == pytest.approx(-2.5, abs=0.5)
    delta = BANK.item_summary.set_index("item")["delta"]
    assert delta[weak.next_item()] < delta[new.next_item()] - 1


@every_method
@pytest.mark.parametrize("criterion", ["fisher", "kl", "mutual-information", "random"])
def test_every_criterion_gives_each_item_of_a_mixed_bank_once(method, criterion):
    bank = mixed_bank()
    campaign = RatingCampaign(bank, length=12, criterion=criterion, seed=1, **method)
    for session in run(campaign, timetable(bank, 2, 3, each=2)):
        assert sorted(answer.item for answer in session.answers) == sorted(bank.items)
        assert np.isfinite(session.estimate.sd[0])


@every_method
def test_later_raters_are_spared_once_the_ratee_is_known_well_enough(method):
    campaign = RatingCampaign(BANK, length=8, min_length=2, target_sd=0.35, **method)
    sessions = run(campaign, timetable(BANK, 1, 25, each=1))
    assert [len(sessions[n].answers) for n in (0, -1)] == [8, 2]
    assert sessions[-1].stop_reason == "precision"


@pytest.mark.parametrize("method", ["joint", "mm"])
def test_an_evaluation_stops_when_one_more_answer_would_add_too_little(method):
    bank = generate_rating_bank(30, interaction_sd=0.9, seed=1)
    sheet = timetable(bank, 1, 1, each=1)[0][2]
    full = RatingCampaign(bank, method, 30).start("t")
    sds = []
    while (item := full.next_item()) is not None:
        sds.append(full.estimate.sd[0])
        full.answer(item, sheet[item])
    session = finish(RatingCampaign(bank, method, 30, min_gain=0.005).start("t"), sheet)
    assert session.stop_reason == "gain"
    length, falls = len(session.answers), -np.diff(sds)
    assert falls[:length].mean() > 0.005 > falls[length : length + 4].mean()


@pytest.mark.parametrize("balancing", ["shadow", "ccat", "mccat", "mmm", "mpi"])
@pytest.mark.parametrize("method", ["joint", "hybrid"])
def test_every_evaluation_keeps_its_quotas(method, balancing):
    quotas = {"a": 3, "b": 2, "c": 1}
    campaign = RatingCampaign(BANK, method, 6, quotas={"area": quotas}, balancing=balancing, seed=1)
    for session in run(campaign, timetable(BANK, 4, 6)):
        assert Counter(BANK.attributes["area"][a.item] for a in session.answers) == quotas


def test_exposure_is_capped():
    evaluations = timetable(BANK, 200, 150)
    free = RatingCampaign(BANK, length=5)
    capped = RatingCampaign(BANK, length=5, max_exposure=0.3, seed=1)
    for campaign in (free, capped):
        run(campaign, evaluations)
    assert capped.exposure()["rate"].max() < 0.35 < free.exposure()["rate"].max()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"method": "best"}, "method"),
        ({"estimator": "ml"}, "joint method is Bayesian"),
        ({"hybrid_cutt": 0.2}, "Did you mean 'hybrid_cut'"),
        ({"length": 31}, "only 30 items"),
        ({"rater_variance": 0}, "rater_variance"),
        ({"facets": ["item"]}, "column of the export"),
        ({"priors": {"t": (1, 1)}}, "dictionary of priors"),
        ({"priors": "nowhere.csv"}, "nowhere.csv"),
        ({"priors": {"ratees": {"t": (1e9, 1)}}}, "'t'"),
    ],
)
def test_bad_settings_are_refused(wrong, message):
    with pytest.raises(InputError, match=message):
        RatingCampaign(BANK, **wrong)


def test_bad_starts_are_refused():
    with pytest.raises(InputError, match="AdaptiveTest"):
        RatingCampaign(generate_bank(12))
    campaign = RatingCampaign(BANK)
    for wrong, message in (
        ({"ratee": " "}, "ratee is blank"),
        ({"ratee": "t", "student": "s"}, "not 'student'"),
        ({"ratee": "t", "rater": ["s"]}, "text or a number"),
    ):
        with pytest.raises(InputError, match=message):
            campaign.start(**wrong)
    assert not campaign.sessions


def test_the_example_file_runs(tmp_path):
    areas = ["clarity", "feedback", "climate", "organisation"]
    bank = generate_rating_bank(16, attributes={"area": areas})
    example = Path(__file__).parents[2] / "models/campaign.toml"
    bank.save(tmp_path / "setcat-demo/ratings/bank.json")
    (tmp_path / "models").mkdir()
    campaign = load_test(shutil.copy(example, tmp_path / "models"))
    for session in run(campaign, timetable(bank, 3, 10)):
        assert {bank.attributes["area"][answer.item] for answer in session.answers} == set(areas)


@pytest.mark.slow
def test_a_campaign_loads_no_calibration_library(tmp_path):
    BANK.save(tmp_path / "bank.json")
    code = (
        "import sys; from setcat_bayes import Bank; from setcat_bayes.cat import RatingCampaign;"
        "c = RatingCampaign(Bank.load(sys.argv[1])); s = c.start('t', 's');"
        "s.answer(s.next_item(), 1); c.scores();"
        "assert not {'pymc', 'pytensor', 'arviz', 'xarray', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, str(tmp_path / "bank.json")], check=True)


@every_method
def test_an_evaluation_can_be_replayed_past_its_end(method):
    campaign = RatingCampaign(BANK, length=2, **method)
    session = finish(campaign.start("t", "s"), dict.fromkeys(BANK.items, 1))
    before = session.estimate.mean[0]
    session.present(item := min(set(BANK.items) - {answer.item for answer in session.answers}))
    session.answer(item, 3)
    assert session.finished and session.estimate.mean[0] > before
    assert campaign.scores().ratees["n_answers"][0] == 3


@pytest.mark.parametrize(("then", "now"), [(pseudonym, str), (str, pseudonym)])
def test_an_address_and_its_pseudonym_are_one_person_in_the_priors(then, now):
    teacher, student = "teacher@example.org", "student@example.org"

    def estimates(earlier, later):
        priors = {"ratees": {earlier(teacher): (1, 0.3)}, "raters": {earlier(student): (2, 0.2)}}
        campaign = RatingCampaign(BANK, length=4, priors=priors)
        session = Respondent(BANK, 0.0).take(campaign.start(later(teacher), later(student)))
        scores = campaign.scores()
        assert "1 of 1 raters had an earlier score." in scores.notes
        return [session.estimate.mean[0], scores.ratees["theta"][0], scores.raters["gamma"][0]]

    assert estimates(then, now) == estimates(str, str)
