"""A second wave keeps the scale, whatever its people and items have done since."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import setcat_bayes as sb
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)

pytestmark = pytest.mark.slow


def harder(bank, places, logits=1.0):
    intercepts = bank.values.intercepts.copy()
    slopes = bank.values.slopes[places].sum(axis=1, keepdims=True)
    intercepts[places] -= logits * slopes * np.arange(intercepts.shape[1])
    return replace(bank, values=replace(bank.values, intercepts=intercepts))


def test_drifted_and_new_items_in_an_abler_cohort(setcat, tmp_path):
    truth = generate_bank(26, dimensions=2, seed=1)
    new = [truth.items[0], truth.items[-1]]
    first = simulate_answers(truth.without(new), 900, seed=2)
    sb.calibrate(first.responses, items=first.items, progress=False).save(
        tmp_path / "one", report=False
    )
    second = simulate_answers(harder(truth, [3, 20]), 900, mean=0.6, seed=3)
    second.responses.to_csv(tmp_path / "wave.csv", index=False)
    second.items.to_csv(tmp_path / "items.csv", index=False)
    files = tmp_path / "wave.csv", "--items", tmp_path / "items.csv"
    status, printed = setcat("update", tmp_path / "one", *files, "--out", tmp_path / "two")
    assert status == 0, printed

    items = pd.read_csv(tmp_path / "two" / "items.csv", index_col="item").loc[list(truth.items)]
    assert list(np.flatnonzero(items["drifted"])) == [3, 20]
    expected = truth.item_summary["b"].to_numpy() + items["drifted"]
    assert np.abs((items["b"] - expected) / items["b_sd"]).max() < 3.5
    assert abs((items["b"] - expected).mean()) < 0.12
    bank = sb.Bank.load(tmp_path / "two")
    assert set(bank.items) == set(truth.items) and bank.regression is None
    assert AdaptiveTest(bank, length=5).start("p").next_item() in truth.items

    third = simulate_answers(harder(truth, [3, 20]), 600, mean=-0.4, seed=4)
    fit = sb.update(tmp_path / "two", third.responses, progress=False)
    assert not fit.items["drifted"].any() and len(fit.items) == 26
    means = fit.population.set_index("parameter")["mean"]
    for wave, mean in {"1": 0, "2": 0.6, "3": -0.4}.items():
        assert means[f"group_mean[{wave},{truth.dimensions[0]}]"] == pytest.approx(mean, abs=0.17)


def test_groups_and_covariates_keep_their_origin():
    truth, rng = generate_bank(15, seed=5), np.random.default_rng(5)

    def wave(years, gain, prefix):
        south = rng.random(900) < 0.5
        years = years + rng.normal(size=900)
        theta = 0.5 * south + 0.3 * (years - 10) + gain + rng.normal(size=900)
        trial = simulate_answers(truth, theta[:, None], prefix=prefix, seed=len(prefix))
        persons = trial.persons[["person"]].assign(
            country=np.where(south, "south", "north"), years=years
        )
        return {"responses": trial.responses, "persons": persons, "progress": False}

    first = sb.calibrate(**wave(10, 0, "a"), group="country", covariates="years")
    second = sb.update(first, **wave(13, 0.2, "bb"))
    assert abs((second.bank.item_summary["b"] - first.bank.item_summary["b"]).mean()) < 0.1
    north, south = (
        second.bank.prior_for({"country": country, "years": 10})[0]
        for country in ("north", "south")
    )
    assert north == pytest.approx(0, abs=0.2) and south - north == pytest.approx(0.5, abs=0.2)


def test_next_term_is_not_recentred():
    truth = generate_rating_bank(10, seed=6)
    theta = np.linspace(-1.5, 1.5, 20)
    first = sb.calibrate(simulate_ratings(truth, theta, 300, seed=7).responses, progress=False)
    later = simulate_ratings(harder(truth, [2]), theta + 0.8, 300, seed=8).responses
    second = sb.update(first, later.assign(rater="new " + later["rater"]), progress=False)
    assert list(second.items.loc[second.items["drifted"], "item"]) == [truth.items[2]]
    scores = second.ratees.set_index("ratee")["theta"]
    earlier = scores.index.str.endswith("(wave 1)")
    assert earlier.sum() == 20 and scores[earlier].mean() == pytest.approx(0, abs=1e-6)
    assert scores[~earlier].mean() == pytest.approx(0.8, abs=0.25)
