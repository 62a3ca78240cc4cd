"""Whole posteriors: every path against a textbook PyMC fit, and ranks over simulated data."""

import arviz as az
import numpy as np
import pymc as pm
import pytest

import setcat_bayes as sb
from models.item_response import two_parameter_model
from models.rating_scale import rating_scale_model
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from setcat_bayes.simulation.sbc import simulation_based_calibration, uniformity
from tests.calibration.cases import mixed_test, ratings

pytestmark = pytest.mark.slow


def assert_alike(ours, theirs, names, *, mean=0.22, sd=0.17):
    """Means in posterior SDs and spreads in ratio, to within Monte Carlo error.

    Spreads are 90% intervals: one visit to a steep item's far tail would move its SD.
    """
    for name in names:
        a, b = (tree[name].to_numpy() for tree in (ours, theirs))
        a, b = (draws.reshape(draws.shape[0] * draws.shape[1], -1) for draws in (a, b))
        varies = b.std(axis=0) > 1e-9
        a, b = a[:, varies], b[:, varies]
        assert np.abs((a.mean(axis=0) - b.mean(axis=0)) / b.std(axis=0)).max() < mean, name
        widths = [np.ptp(np.quantile(draws, [0.05, 0.95], axis=0), axis=0) for draws in (a, b)]
        assert np.abs(widths[0] / widths[1] - 1).max() < sd, name


def textbook_fit(model):
    with model:
        return pm.sample(1200, chains=2, random_seed=1, progressbar=False)["posterior"]


def fit(responses, **spec):
    result = sb.calibrate(responses, progress=False, **spec)
    assert result.converged
    return result


@pytest.mark.parametrize("interaction", [False, True])
def test_ratings_match_the_textbook_model(interaction):
    responses, _ = ratings(interaction_sd=0.8 * interaction)
    factors = responses.rater, responses.ratee, responses.item
    theirs = textbook_fit(
        rating_scale_model(*(f.index for f in factors), responses.category, interaction=interaction)
    )
    names = ["delta", "tau", "theta", "sigma_gamma", "sigma_theta"]
    for path in ["joint"] if interaction else ["joint", "marginal"]:
        ours = fit(responses, interaction=interaction, sampling={"path": path, "min_ess": 800})
        assert_alike(
            ours.posterior["posterior"], theirs, names + ["sigma_interaction"] * interaction
        )
        for table, name in ((ours.raters, "gamma"), (ours.ratees, "theta")):
            draws = theirs[name].to_numpy().reshape(-1, len(table))
            expected = draws.mean(axis=0), *np.quantile(draws, [0.025, 0.975], axis=0)
            gaps = (table[[name, "lower", "upper"]].to_numpy().T - expected) / draws.std(axis=0)
            assert np.abs(gaps[0]).max() < 0.2 and np.abs(gaps).max() < 0.45
            np.testing.assert_allclose(table[f"{name}_sd"], draws.std(axis=0), rtol=0.12)


def test_single_steps_on_a_nearly_normal_posterior_match_the_joint_path():
    responses = simulate_ratings(generate_rating_bank(20, seed=1), 40, 400, seed=2).responses
    quick, joint = (fit(responses, sampling={"path": path}) for path in ("auto", "joint"))
    assert quick.sampling["max_depth"] == 1 < joint.sampling["max_depth"]
    names = ["delta", "tau", "theta", "sigma_gamma", "sigma_theta", "delta_sd"]
    assert_alike(quick.posterior["posterior"], joint.posterior["posterior"], names)


def test_answers_match_the_textbook_model():
    bank = generate_bank(12, dimensions=2, slope_sd=0.4, seed=5)
    trial = simulate_answers(bank, 300, length=9, seed=6)
    responses = sb.read_responses(trial.responses, items=trial.items)
    dimension = bank.values.slopes.argmax(axis=1)
    theirs = textbook_fit(
        two_parameter_model(
            responses.person.index, responses.item.index, responses.category, dimension
        )
    )
    for path in ("marginal", "joint"):
        ours = fit(responses, sampling={"path": path, "min_ess": 800})
        assert ours.sampling["path"] == path
        assert_alike(ours.posterior["posterior"], theirs, ["a", "d", "corr", "slope_mean"])
        z, root = theirs["z"].to_numpy(), theirs["root"].to_numpy()
        theta = (z @ root.swapaxes(-1, -2)).reshape(-1, 300, 2)
        names = list(bank.dimensions)
        np.testing.assert_allclose(ours.persons[names], theta.mean(axis=0), atol=0.08)
        np.testing.assert_allclose(
            ours.persons[[f"{n}_sd" for n in names]], theta.std(axis=0), rtol=0.1
        )


def test_the_paths_agree_where_integrating_people_out_is_hardest():
    """Few steep items a dimension, high correlations, guessing, groups and a covariate."""
    keys = {"group": "country", "covariates": "age", "position": True}
    responses, _ = mixed_test(18, 400, 14, correlation=0.9, slope_sd=0.45)
    joint, chosen = (fit(responses, sampling={"path": path}, **keys) for path in ("joint", "auto"))
    names = ["a", "d", "c", "corr", "beta", "group_sd", "position_effect"]
    assert_alike(
        chosen.posterior["posterior"], joint.posterior["posterior"], names, mean=0.25, sd=0.25
    )


def test_laplace_is_within_its_stated_limits_or_gives_way():
    trial = simulate_answers(generate_bank(40, dimensions=2, seed=7), 1500, length=20, seed=8)
    exact, quick = (
        fit(trial.responses, items=trial.items, method=method, sampling={"min_ess": 1500})
        for method in ("nuts", "laplace")
    )
    assert quick.sampling["method"] == "laplace"
    trees = quick.posterior["posterior"], exact.posterior["posterior"]
    assert_alike(*trees, ["a", "d", "corr"], mean=0.25, sd=0.15)

    # Guessing bends the posterior so far that the check's own paths run wild.
    bent = simulate_answers(generate_bank(8, model="3pl", slope_sd=0.5, seed=7), 3000, seed=8)
    brief = {"chains": 2, "min_ess": 50, "max_rhat": 1.1}
    fallen = fit(bent.responses, model="3pl", method="laplace", sampling=brief)
    assert fallen.sampling["method"] == "nuts"
    assert any("running NUTS instead" in note for note in fallen.sampling["notes"])


def test_the_recorded_convergence_is_what_arviz_finds():
    result = fit(ratings()[0])
    posterior = result.posterior["posterior"].to_dataset()
    ess, rhat = az.ess(posterior), az.rhat(posterior)
    assert min(float(v.min()) for v in ess.values()) == pytest.approx(
        result.sampling["min_ess_bulk"], rel=0.02
    )
    assert max(float(v.max()) for v in rhat.values()) == pytest.approx(
        result.sampling["max_rhat"], abs=2e-4
    )


def test_ranks_are_uniform_on_every_path():
    ranks = simulation_based_calibration(20, workers=1, progress=False)
    assert (ranks.loc[ranks["path"] == "laplace", "method"] == "laplace").mean() > 0.3
    table = uniformity(ranks)
    assert table[["p_shift", "p_spread"]].min(axis=None) > 0.01 / (2 * len(table))
    # The same test does see a posterior that is too narrow.
    overconfident = ranks.assign(rank=np.where(ranks["rank"] < 25, 0, 49))
    assert uniformity(overconfident)["p_spread"].max() < 1e-6
