from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.data import Scale
from setcat_bayes.diagnostics.respondents import FALSE_ALARMS
from setcat_bayes.diagnostics.straight_lining import straight_lining
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import beliefs_of, changed, diagnosed, flags, with_draws

SCALE = (-2.1, -0.7, 0.7, 2.1)
BANK = with_draws(generate_rating_bank(16, thresholds=SCALE, first_code=1, seed=1), sd=0.03)
TRIAL = simulate_ratings(BANK, 30, 400, seed=2)


def test_each_kind_of_rater_gets_its_own_word():
    frame, rng = TRIAL.responses.copy(), np.random.default_rng(0)
    truth = TRIAL.raters
    middling = truth.loc[truth["gamma"].abs() < 0.3, "rater"].tolist()
    styles = [
        ("misfit", lambda score: rng.integers(1, 6, len(score))),
        ("straight_lining", lambda score: 3),
        ("straight_lining", lambda score: 5),
        ("central_tendency", lambda score: np.where(score.index % 4, 3, score.clip(2, 4))),
        ("extremity", lambda score: score.replace({2: 1, 4: 5})),
    ]
    planted = {}
    for rater, (word, answer) in zip(middling, styles * 2, strict=False):
        rows = frame["rater"] == rater
        frame.loc[rows, "score"] = answer(frame.loc[rows, "score"])
        planted[rater] = word
    found = flags(diagnosed(BANK, frame)["raters"])
    assert {rater: found.get(rater, "").split()[-1:] for rater in planted} == {
        rater: [word] for rater, word in planted.items()
    }
    assert len(found) - len(planted) <= 0.02 * 400


@pytest.mark.parametrize(
    ("interaction_sd", "ratees_per_rater", "length"), [(0, 4, 16), (0.9, 4, 8), (0, 1, 5)]
)
def test_sound_raters_have_standard_statistics(interaction_sd, ratees_per_rater, length):
    bank = generate_rating_bank(16, interaction_sd=interaction_sd, seed=1)
    trial = simulate_ratings(bank, 40, 800, ratees_per_rater=ratees_per_rater, length=length)
    found = diagnosed(bank, trial.responses)
    raters = found["raters"]
    assert raters["infit"].mean() == pytest.approx(1, abs=0.04)
    assert abs(raters["fit_z"].mean()) < 0.25 and abs(raters["style_z"].mean()) < 0.25
    assert sum(len(found.flagged("raters", word)) for word in FALSE_ALARMS) < 0.02 * 800
    assert flags(found["items"]) == {}


def test_the_chance_of_straight_lining_matches_simulation():
    bank = generate_rating_bank(6, thresholds=SCALE, interaction_sd=0.5, seed=1)
    frame = simulate_ratings(bank, [1.0], 6000, ratees_per_rater=1, seed=1).responses
    share, p = straight_lining(beliefs_of(bank, frame))
    assert (share == (frame.groupby("rater")["score"].nunique() == 1)).all()
    assert p[share == 1].mean() == pytest.approx(share.mean(), rel=0.2)
    assert (p[share == 0] == 1).all()


def test_straight_lining_is_judged_on_the_boxes_ticked_when_items_are_reversed():
    backwards = Scale((1, 2, 3, 4, 5), (4, 3, 2, 1, 0))
    bank = replace(BANK, scales=(backwards,) * 8 + BANK.scales[8:])
    frame = simulate_ratings(bank, 10, 60, seed=2).responses
    frame.loc[frame["rater"] == "s01", "score"] = 4
    assert diagnosed(bank, frame).flagged("raters", "straight_lining") == ["s01"]


def test_people_who_answer_at_random_misfit():
    bank = generate_bank(30, model="gpcm", seed=1)
    frame = simulate_answers(bank, 300, seed=1).responses
    careless = frame["person"] <= "p020"
    frame.loc[careless, "score"] = np.random.default_rng(0).integers(0, 4, careless.sum())
    found = np.array(diagnosed(bank, frame).flagged("persons", "misfit"))
    assert (found <= "p020").sum() >= 18 and (found > "p020").sum() <= 5


def test_reliability_is_the_squared_correlation_with_the_truth():
    bank = generate_bank(16, dimensions=2, seed=1)
    trial = simulate_answers(bank, 3000, seed=1)
    found = diagnosed(bank, trial.responses)
    for row in found["reliability"].itertuples():
        truth = found["persons"][row.dimension].corr(trial.persons[row.dimension]) ** 2
        assert row.reliability == pytest.approx(truth, abs=0.03)
        assert row.separation == pytest.approx(np.sqrt(row.reliability / (1 - row.reliability)))
        assert row.strata == pytest.approx((4 * row.separation + 1) / 3)


def test_facets_enter_the_fit_the_separation_and_the_variance():
    plain = generate_rating_bank(8, rater_sd=0.5, interaction_sd=0.3, seed=1)
    spring, autumn = (
        simulate_ratings(plain, np.linspace(-1, 1, 10) - effect, 150, seed=seed).responses
        for seed, effect in enumerate((-1.0, 1.0))
    )
    autumn["rater"] += "b"
    frame = pd.concat([spring.assign(term="spring"), autumn.assign(term="autumn")])
    bank = changed(
        replace(plain, facets={"term": ("spring", "autumn")}),
        facet_effects=np.array([-1.0, 1.0]),
        facet_sd=np.array([1.0]),
    )
    beliefs = beliefs_of(bank, frame, spec={"facets": ["term"]})
    leniency = beliefs.solution.effects[4]
    late = beliefs.answers.respondent.ids.str.endswith("b")
    assert abs(leniency[late].mean() - leniency[~late].mean()) < 0.15
    found = diagnosed(bank, frame, spec={"facets": ["term"]})
    assert found["reliability"]["facet"].tolist() == ["ratee", "rater", "item", "term"]
    variance = found["variance"].set_index("component")
    parts = variance.loc[["ratee", "rater", "rater by ratee", "term"], "variance"]
    assert parts.tolist() == pytest.approx([1, 0.25, 0.09, 1])
    assert variance["share"].sum() == pytest.approx(1)


def test_the_network_counts_links_and_anonymous_raters_have_no_row():
    frame = simulate_ratings(BANK, 6, 30, ratees_per_rater=3, anonymous=0.5, seed=1).responses
    found = diagnosed(BANK, frame)
    named = frame.dropna(subset="rater").groupby("ratee")["rater"].nunique()
    network = found["network"]
    assert len(found["raters"]) == 15 and (network["component"] == 1).all()
    assert network["n_raters"].tolist() == [15] * 6
    assert network["linking_raters"].tolist() == named.tolist()
    assert network["links"].tolist() == (2 * named).tolist()
