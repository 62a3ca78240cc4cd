from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize

from setcat_bayes import InputError, scoring
from setcat_bayes.data import Scale, write_csv
from setcat_bayes.scoring.rating_priors import RatingPriors
from setcat_bayes.scoring.rating_tables import fair_averages
from setcat_bayes.scoring.ratings import score_ratings
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.scoring.ratings import (
    crossed,
    log_p,
    mixed_bank,
    ratings_frame,
    read,
    with_draws,
    with_facet,
)

BANK = generate_rating_bank(20, seed=1)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def score(frame, bank=BANK, method="bayes", priors=None):
    facets = [name for name in bank.facets if name in frame]
    return score_ratings(bank, read(bank, frame, facets), method, priors)


def covered(scores, truth):
    both = scores.ratees.merge(truth, on="ratee", suffixes=("", "_true"))
    return both["theta_true"].between(both["lower"], both["upper"]).mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("anonymous", "interaction", "length"),
    [(0, 0, 5), (1, 0, 5), (0.5, 0, 5), (0, 0.9, 10), (0.5, 0.9, 1)],
)
def test_intervals_cover_the_truth(anonymous, interaction, length):
    bank = generate_rating_bank(20, interaction_sd=interaction, seed=1)
    trial = simulate_ratings(bank, 700, 1400, length=length, anonymous=anonymous, seed=2)
    assert 0.925 < covered(score(trial.responses, bank), trial.ratees) < 0.975


def test_shared_raters_leave_their_mean_harshness_in_every_interval(rng):
    """Nine raters see all ratees: however long the form, the common level is known to 1/3."""
    ratees = score(crossed(BANK, rng.normal(3, 1, 30), rng.normal(size=9), 20, rng)).ratees
    assert ratees["theta_sd"].between(0.32, 0.4).all()


@pytest.mark.parametrize("level", [-3.0, 3.0])
def test_a_campus_far_from_the_bank_is_not_pulled_back(level):
    trial = simulate_ratings(BANK, np.full(50, level), 250, length=10, seed=3)
    error = score(trial.responses).ratees["theta"] - level
    assert abs(error.mean() + trial.raters["gamma"].mean()) < 0.05


def test_a_lone_outstanding_ratee_is_not_shrunk_towards_equal_colleagues():
    trial = simulate_ratings(BANK, np.append(3.0, np.zeros(49)), 100, length=10, seed=4)
    bayes, jml = (score(trial.responses, method=m).ratees.iloc[0] for m in ("bayes", "jml"))
    assert bayes["lower"] < 3 < bayes["upper"]
    assert bayes["theta"] == pytest.approx(jml["theta"], abs=0.25)


def test_an_error_common_to_all_items_widens_ratees_and_not_raters():
    frame = simulate_ratings(BANK, np.linspace(1, 4, 20), 400, length=10, seed=5).responses
    fixed, unsure = score(frame), score(frame, with_draws(BANK, np.tile([[-0.3], [0.3]], (25, 1))))
    assert unsure.ratees["theta"].to_numpy() == pytest.approx(fixed.ratees["theta"])
    added = unsure.ratees["theta_sd"] ** 2 - fixed.ratees["theta_sd"] ** 2
    assert added.to_numpy() == pytest.approx(0.09, rel=0.03)
    assert unsure.raters["gamma_sd"].to_numpy() == pytest.approx(fixed.raters["gamma_sd"], rel=1e-3)


def test_the_banks_draws_add_the_variance_of_scoring_with_each_of_them(rng):
    fixed = with_facet(BANK, "course", {"a": 0.4, "b": -0.4}, 0.5)
    bank = with_draws(fixed, rng.normal(0, 0.15, (8, 20)), rng.normal(0, 0.1, (8, 2)))
    frame = simulate_ratings(BANK, np.linspace(0, 4, 12), 60, length=4, seed=6).responses
    frame["course"] = np.where(frame["ratee"] < "t06", "a", "b")
    usual = score(frame, fixed).ratees
    moves = [
        score(frame, replace(fixed, values=bank.draw(n))).ratees["theta"] - usual["theta"]
        for n in range(8)
    ]
    added = score(frame, bank).ratees["theta_sd"] ** 2 - usual["theta_sd"] ** 2
    assert added.to_numpy() ** 0.5 == pytest.approx(np.mean(np.square(moves), 0) ** 0.5, rel=0.12)


def test_a_known_facet_level_is_taken_out_and_a_new_one_widens_the_interval(rng):
    bank = with_facet(BANK, "course", {"hard": 1.0, "easy": -1.0}, 0.7)
    courses = {"t0": "hard", "t1": "easy", "t2": "new"}
    frame = crossed(BANK, [1.0, 3.0, 2.0], rng.normal(size=100), 10, rng)
    scores = score(frame.assign(course=frame["ratee"].map(courses)), bank)
    hard, easy, new = scores.ratees.itertuples()
    assert hard.theta == pytest.approx(easy.theta, abs=0.2)
    assert new.theta_sd > 2 * hard.theta_sd
    assert not scores.notes
    assert "'course'" in score(frame, bank).notes[0]


def test_jml_is_the_maximum_of_the_joint_likelihood(rng):
    bank = mixed_bank()
    frame = crossed(bank, rng.normal(size=5), rng.normal(size=6), 8, rng)
    ratee, rater = (frame[role].str[1:].astype(int) for role in ("ratee", "rater"))
    cells = np.arange(len(frame)), bank.index_of(frame["item"]), frame["score"]

    def loss(x):
        return -log_p(bank, x[ratee] - np.append(x[5:], -x[5:].sum())[rater])[cells].sum()

    best, scores = minimize(loss, np.zeros(10)).x, score(frame, bank, "jml")
    assert scores.ratees["theta"].to_numpy() == pytest.approx(best[:5], abs=2e-3)
    assert scores.raters["gamma"][:5].to_numpy() == pytest.approx(best[5:], abs=2e-3)


def test_jml_moves_a_perfect_total_inwards_by_three_tenths():
    frame = pd.DataFrame({"rater": "s", "ratee": "t", "item": BANK.items, "score": 3})
    expected = brentq(lambda t: (np.exp(log_p(BANK, t)) @ np.arange(4)).sum() - 59.7, 0, 20)
    ratee = score(frame, method="jml").ratees.iloc[0]
    assert ratee["theta"] == pytest.approx(expected, abs=0.01)
    assert ratee["flags"] == "extreme"


@settings(max_examples=20)
@given(
    answers=st.dictionaries(
        st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 3)),
        st.sampled_from([0, 0, 1, 2, 3, 3]),
        min_size=1,
    ),
    method=st.sampled_from(["bayes", "jml"]),
)
def test_any_pattern_gets_finite_ordered_scores(answers, method):
    rows = [(f"s{s}", f"t{t}", BANK.items[j], x) for (s, t, j), x in answers.items()]
    scores = score(pd.DataFrame(rows, columns=["rater", "ratee", "item", "score"]), method=method)
    for table, name in ((scores.ratees, "theta"), (scores.raters, "gamma")):
        assert ((table["lower"] < table[name]) & (table[name] < table["upper"])).all()
        assert (table[name].abs() < 25).all()


def test_the_order_of_the_rows_changes_no_score():
    frame = simulate_ratings(BANK, 10, 30, length=5, anonymous=0.3, seed=7).responses
    shuffled = frame.sample(frac=1, random_state=1)
    pd.testing.assert_frame_equal(score(frame).ratees, score(shuffled).ratees)


def test_counts_and_averages_and_no_row_for_an_anonymous_rater():
    frame = simulate_ratings(BANK, 10, 30, length=5, anonymous=0.3, seed=7).responses
    scores, by_ratee = score(frame), frame.groupby("ratee")
    assert list(scores.ratees.columns[:5]) == ["ratee", "theta", "theta_sd", "lower", "upper"]
    assert list(scores.ratees["n_raters"]) == list(by_ratee["evaluation"].nunique())
    assert scores.ratees["observed_average"].to_numpy() == pytest.approx(by_ratee["score"].mean())
    assert list(scores.raters["rater"]) == sorted(frame["rater"].dropna().unique())
    assert (scores.raters["n_ratees"] == 4).all()


def test_a_fair_average_is_the_expected_answer_in_the_questionnaires_codes():
    bank, eta = generate_rating_bank(20, first_code=1, seed=1), np.array([-2.0, 0.33, 4.0])
    expected = (np.exp(log_p(bank, eta)) @ [1, 2, 3, 4]).mean(axis=1)
    assert fair_averages(bank, eta) == pytest.approx(expected, abs=1e-3)
    for scale in (Scale((1, 2, 3, 4), (3, 2, 1, 0)), Scale(tuple("abcd"), (0, 1, 2, 3))):
        recoded = replace(bank, scales=(scale,) * 20)
        assert fair_averages(recoded, eta) == pytest.approx(expected, abs=1e-3)


def test_a_fair_average_undoes_the_luck_of_lenient_raters(rng):
    gamma = np.linspace(-1.5, 1.5, 40)
    rows = [(s, "lucky" if s < 20 else "unlucky") for s in range(40)]
    ids = pd.DataFrame(rows + [(s, "link") for s in range(40)], columns=["rater", "ratee"])
    ratees = score(ratings_frame(BANK, ids, -gamma[ids["rater"]], 20, rng)).ratees
    gap = ratees.set_index("ratee").loc[["unlucky", "lucky"]].select_dtypes("number").diff().iloc[1]
    assert gap["observed_average"] > 0.5
    assert abs(gap["fair_average"]) < 0.12


@pytest.mark.parametrize(("island", "flagged"), [(2, 2), (6, 12)])
def test_disconnected_groups_are_flagged_unless_one_holds_most_ratees(rng, island, flagged):
    main = crossed(BANK, np.zeros(6), np.zeros(4), 5, rng)
    scores = score(pd.concat([main, crossed(BANK, np.zeros(island), np.zeros(3), 5, rng, "x")]))
    assert list(scores.ratees["flags"][::-1][:flagged]) == ["disconnected"] * flagged
    assert (scores.ratees["flags"] != "").sum() == flagged
    assert "xt0" in scores.notes[0]


def test_earlier_scores_sharpen_a_small_campaign_but_do_not_pin_a_ratee_who_changed(rng):
    theta = rng.normal(size=200)
    earlier = score(simulate_ratings(BANK, theta, 2000, length=10, seed=8).responses)
    now = theta + rng.normal(0, 0.15, 200) + 4 * (np.arange(200) == 0)
    trial = simulate_ratings(BANK, now, 200, length=5, seed=9)
    alone, helped = score(trial.responses), score(trial.responses, priors=earlier.ratees)
    errors = [(scores.ratees["theta"] - now)[1:].std() for scores in (alone, helped)]
    assert errors[1] < 0.55 * errors[0]
    assert covered(helped, trial.ratees) > 0.92
    assert helped.ratees["lower"][0] < now[0] < helped.ratees["upper"][0]


def test_a_rater_known_to_be_harsh_does_not_cost_a_new_ratee(rng):
    frame = crossed(BANK, [0.0], [2.0], 20, rng)
    known = {"rater": [f"s{n}" for n in range(50)], "gamma": [2.0] + [0.0] * 49, "gamma_sd": 0.15}
    alone, helped = (score(frame, priors=p).ratees.iloc[0] for p in (None, pd.DataFrame(known)))
    assert alone["theta"] < -0.8
    assert abs(helped["theta"]) < 0.5
    assert helped["theta_sd"] < 0.6 * alone["theta_sd"]


def test_priors_come_from_a_folder_of_scores(rng, tmp_path):
    scores = score(crossed(BANK, [0.0, 1.0], [0.0, 1.0], 5, rng))
    write_csv(scores.ratees, tmp_path / "ratees.csv")
    write_csv(scores.raters, tmp_path / "raters.csv")
    priors = RatingPriors.read(tmp_path)
    assert priors.ratees["t1"] == pytest.approx(scores.ratees.iloc[1, 1:3].tolist(), abs=1e-4)
    assert priors.raters["s0"] == pytest.approx(scores.raters.iloc[0, 1:3].tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ratee,theta\na,1\n", "no column 'theta_sd'"),
        ("ratee,theta,theta_sd\na,1,0.2\na,2,0.2\n", "row 3: this ratee has a row already"),
        ("ratee,theta,theta_sd\na,1,-0.2\n", "row 2: theta_sd must be"),
        ("ratee,theta,theta_sd\na,,0.2\n", "row 2: theta must be"),
        ("ratee,theta,theta_sd\n,1,0.2\n", "row 2: the ratee is blank"),
        ("ratee,theta,theta_sd\na,good,0.2\n", "row 2, column 'theta'"),
    ],
)
def test_bad_priors_are_refused_by_row(tmp_path, text, message):
    (tmp_path / "ratees.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        RatingPriors.read(tmp_path)


def test_the_scores_of_an_anonymous_term_serve_as_priors(tmp_path):
    bank = generate_rating_bank(5)
    ratings = simulate_ratings(bank, 6, 30, anonymous=1.0).responses
    last_term = scoring.score(bank, ratings)
    last_term.save(tmp_path / "scores")
    for priors in (last_term, tmp_path / "scores"):
        again = scoring.score(bank, ratings, priors=priors)
        assert "6 of 6 ratees had an earlier score." in again.notes


def test_a_tests_scores_are_refused_as_priors():
    bank = generate_bank(5)
    with pytest.raises(InputError, match="no ratees"):
        RatingPriors.read(scoring.score(bank, simulate_answers(bank, 3).responses))


def test_misuse_is_refused(rng):
    responses = read(BANK, crossed(BANK, [0.0], [0.0], 5, rng))
    with pytest.raises(InputError, match="'bayes' or 'jml'"):
        score_ratings(BANK, responses, "mle")
    with pytest.raises(InputError, match="no priors"):
        score_ratings(BANK, responses, "jml", RatingPriors())
    with pytest.raises(InputError, match="rating bank"):
        score_ratings(generate_bank(5), responses)


def test_the_command_scores_ratings_with_earlier_scores(rng, tmp_path, setcat):
    frame = crossed(BANK, [0.0, 1.0, 2.0], rng.normal(size=6), 5, rng)
    write_csv(frame, tmp_path / "ratings.csv")
    BANK.save(tmp_path / "bank.json")
    command = ("score", tmp_path / "bank.json", tmp_path / "ratings.csv", "--out")
    assert setcat(*command, tmp_path / "first")[0] == 0
    written = pd.read_csv(tmp_path / "first/ratees.csv")
    assert written["theta"].to_numpy() == pytest.approx(score(frame).ratees["theta"], abs=1e-3)
    status, printed = setcat(*command, tmp_path / "second", "--priors", tmp_path / "first")
    assert status == 0
    assert "3 of 3 ratees had an earlier score" in printed
