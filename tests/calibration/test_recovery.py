"""Every part of the model family recovers parameters that are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import setcat_bayes as sb
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.calibration.cases import with_models

pytestmark = pytest.mark.slow


def fit(responses, **keys):
    result = sb.calibrate(responses, progress=False, **keys)
    assert result.converged
    return result


def assert_recovers(bank, truth, *parts):
    """Errors are as large as the posterior SDs say, and these are small."""
    for part in parts:
        ours, theirs = getattr(bank.values, part), getattr(truth.values, part)
        sd = getattr(bank.draws, part).std(axis=0)
        z = np.atleast_1d((ours - theirs) / np.maximum(sd, 1e-6))[np.atleast_1d(sd > 1e-9)]
        assert np.abs(z).max() < 4, part
        assert len(z) < 10 or np.sqrt((z**2).mean()) < 1.5, part
        assert np.median(sd[sd > 1e-9]) < 0.3, part


def assert_near(result, name, value, *, sd_below):
    mean, sd = result.population.set_index("parameter").loc[name]
    assert abs(mean - value) < 3.3 * sd < 3.3 * sd_below, (name, mean, sd)


def test_a_mix_of_item_models_with_a_position_effect():
    truth = generate_bank(
        24, model=["2pl", "gpcm", "3pl"], dimensions=2, position_effect=0.03, seed=1
    )
    trial = simulate_answers(truth, 1500, length=16, seed=2)
    result = fit(trial.responses, items=with_models(trial, truth), position=True)
    assert result.bank.item_models == truth.item_models
    assert_recovers(result.bank, truth, "slopes", "guessing", "covariance", "position_effect")


def test_one_common_slope_for_right_or_wrong_and_partial_credit_items():
    truth = generate_bank(12, model=["1pl", "gpcm"], slope_sd=0, seed=1)
    result = fit(simulate_answers(truth, 600, seed=2).responses, model="1pl")
    assert result.items["a"].nunique() == 1
    assert_recovers(result.bank, truth, "slopes", "intercepts")


def test_within_item_loadings_and_testlets():
    truth = generate_bank(
        24, dimensions=2, cross_loadings=4, units=2, testlet_sd=0.9, correlation=0.4, seed=3
    )
    trial = simulate_answers(truth, 800, seed=4)
    result = fit(trial.responses, items=trial.items, testlets=True)
    assert result.sampling["path"] == "joint"
    assert_recovers(result.bank, truth, "slopes", "intercepts", "covariance", "testlet_sd")


def test_a_higher_order_factor():
    loadings = np.array([0.9, 0.8, 0.6, 0.5])
    truth = generate_bank(32, dimensions=4, seed=5)
    covariance = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    truth = replace(truth, values=replace(truth.values, covariance=covariance))
    trial = simulate_answers(truth, 1000, seed=6)
    result = fit(trial.responses, items=trial.items, covariance="higher-order")
    assert_recovers(result.bank, truth, "slopes", "covariance")
    for name, loading in zip(truth.dimensions, loadings, strict=True):
        assert_near(result, f"factor_loading[{name}]", loading, sd_below=0.06)


def test_a_latent_regression_on_a_covariate_in_any_unit():
    rng = np.random.default_rng(7)
    income = rng.normal(30_000, 10_000, 900)
    theta = 5e-5 * (income - income.mean()) + rng.normal(size=900)
    trial = simulate_answers(generate_bank(15, seed=7), theta[:, None], seed=8)
    persons = pd.DataFrame({"person": trial.persons["person"], "income": income})
    result = fit(trial.responses, persons=persons, covariates=["income"])
    assert_near(result, "beta[income,theta]", 5e-5, sd_below=1e-5)


def test_a_long_weakly_linked_chain_of_groups_from_anchored_items():
    truth, rng = generate_bank(50, seed=9), np.random.default_rng(9)
    groups = {
        "g1": (600, 0.0, 1.0),
        "g2": (80, 0.4, 0.8),
        "g3": (900, 0.9, 1.2),
        "g4": (150, 1.2, 1.0),
    }
    answers, persons = [], []
    for n, (group, (size, mean, sd)) in enumerate(groups.items()):
        own = truth.without([*truth.items[: 10 * n], *truth.items[10 * n + 20 :]])
        trial = simulate_answers(own, rng.normal(mean, sd, (size, 1)), prefix=group, seed=n)
        answers.append(trial.responses)
        persons.append(trial.persons[["person"]].assign(grade=group))
    anchors = list(truth.items[:10])
    result = fit(
        pd.concat(answers),
        persons=pd.concat(persons),
        group="grade",
        anchors=truth,
        anchor_items=anchors,
    )
    for group, (_, mean, sd) in groups.items():
        assert_near(result, f"group_mean[{group},theta]", mean, sd_below=0.3)
        assert_near(result, f"group_sd[{group},theta]", sd, sd_below=0.3)
    sd = result.population.set_index("parameter")["sd"]
    assert sd["group_mean[g1,theta]"] < sd["group_mean[g3,theta]"] < sd["group_mean[g4,theta]"]


def test_anchors_stay_exact_and_new_items_take_the_requested_model():
    truth = generate_bank(16, model="3pl", seed=10)
    trial = simulate_answers(truth, 800, mean=0.6, seed=11)
    result = fit(trial.responses, model="3pl", anchors=truth.without(truth.items[8:]))
    assert set(result.items["model"]) == {"3pl"}
    for part in ("slopes", "intercepts", "guessing"):
        np.testing.assert_array_equal(
            getattr(result.bank.values, part)[:8], getattr(truth.values, part)[:8]
        )
    assert (result.items["c_sd"][8:] > 0).all()
    assert_near(result, "mean[theta]", 0.6, sd_below=0.1)


def test_the_scale_has_one_direction_and_a_miskeyed_item_shows():
    truth = generate_bank(12, seed=12)
    table = simulate_answers(truth, 300, seed=13).responses
    first, second = table["person"].unique()[:2]
    table.loc[table["item"] == truth.items[0], "score"] ^= 1
    table.loc[table["person"] == first, "score"], table.loc[table["person"] == second, "score"] = (
        1,
        0,
    )
    for seed in (1, 2, 3):
        result = fit(table, seed=seed)
        theta = result.persons.set_index("person")["theta"]
        assert theta[first] > 1 and theta[second] < -1
        assert result.items["a"][0] < 0 < result.items["a"][1:].min()


def test_thresholds_per_item_a_facet_and_anonymous_raters():
    truth, effects = generate_rating_bank(6, threshold_sd=0.5, seed=14), {"am": 0.4, "pm": -0.4}
    theta, tables = np.random.default_rng(14).normal(size=25), []
    theta -= theta.mean()
    for n, (occasion, effect) in enumerate(effects.items()):
        table = simulate_ratings(truth, theta - effect, 250, anonymous=0.3, seed=n).responses
        ids = {name: table[name].astype("str") + occasion for name in ("rater", "evaluation")}
        tables.append(table.assign(occasion=occasion, **ids))
    with pytest.raises(sb.InputError, match="Each rater has only one occasion"):
        fit(pd.concat(tables), facets=["occasion"])
    result = fit(pd.concat(tables), thresholds="item", facets={"occasion": "hierarchy"})
    assert_recovers(result.bank, truth, "intercepts", "rater_sd")
    assert_near(result, "occasion[am]", 0.4, sd_below=0.1)
    assert np.abs((result.ratees["theta"] - theta) / result.ratees["theta_sd"]).max() < 3.5


@pytest.mark.parametrize("sd", [0.0, 0.9])
def test_an_interaction_is_included_only_when_the_data_show_it(sd):
    truth = generate_rating_bank(8, interaction_sd=sd, seed=15)
    result = fit(simulate_ratings(truth, 30, 150, seed=16).responses)
    assert (result.bank.values.interaction_sd is not None) == (sd > 0)
    assert_recovers(result.bank, truth, "intercepts", "rater_sd", *["interaction_sd"] * (sd > 0))


@pytest.mark.parametrize("path", ["marginal", "joint"])
def test_rating_anchors_keep_the_scale_of_an_abler_campus(path):
    truth = generate_rating_bank(8, seed=17)
    trial = simulate_ratings(truth, 30, 300, mean=1.5, seed=18)
    result = fit(trial.responses, anchors=truth.without(truth.items[4:]), sampling={"path": path})
    np.testing.assert_array_equal(result.bank.values.intercepts[:4], truth.values.intercepts[:4])
    assert_recovers(result.bank, truth, "intercepts")
    assert np.abs(result.ratees["theta"] - trial.ratees["theta"]).mean() < 0.2
    assert_near(result, "mean_theta", 1.5, sd_below=0.3)


def test_one_item_with_two_categories():
    truth = generate_rating_bank(1, thresholds=[0.0], seed=19)
    trial = simulate_ratings(truth, 20, 400, ratees_per_rater=6, seed=20)
    result = fit(trial.responses)
    assert np.corrcoef(result.ratees["theta"], trial.ratees["theta"])[0, 1] > 0.9
    assert_recovers(result.bank, truth, "rater_sd")


def test_a_prior_overridden_by_name():
    table = simulate_ratings(generate_rating_bank(5, seed=1), 10, 40, seed=2).responses
    result = fit(table, priors={"sigma_gamma": {"distribution": "fixed", "value": 0.25}})
    assert result.bank.values.rater_sd == 0.25
    assert result.bank.provenance["priors"]["sigma_gamma"] == "fixed(value=0.25)"


def test_a_model_that_a_user_extends_still_gives_a_bank():
    truth = generate_bank(12, seed=21)
    first = fit(simulate_answers(truth, 60, seed=22).responses)
    judged = truth.values.intercepts[:, 1] + np.random.default_rng(0).normal(0.5, 0.05, 12)
    with first.model:
        bias = pm.Normal("judges_bias", 0, 1)
        pm.Normal("judged", first.model["d"][:, 0] + bias, 0.05, observed=judged)
    second = first.refit(progress=False)
    assert float(second.posterior["posterior"]["judges_bias"].mean()) == pytest.approx(0.5, abs=0.4)
    before, after = (
        np.std(f.bank.values.intercepts[:, 1] - truth.values.intercepts[:, 1])
        for f in (first, second)
    )
    assert after < before / 2
