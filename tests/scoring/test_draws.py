import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from setcat_bayes import Bank
from setcat_bayes.scoring import draw_persons, score_persons
from setcat_bayes.simulation import generate_bank
from tests.scoring.people import (
    answer,
    as_responses,
    estimates,
    uncertain,
    weighted_points,
    with_values,
)

MIXED = ["2pl", "3pl", "gpcm"]


def test_draws_have_the_shape_of_a_skewed_posterior():
    bank = Bank.from_table(pd.DataFrame({"item": range(6), "a": 3.0, "b": 0.0, "c": 0.1}))
    pattern = [1] * 6
    drawn = draw_persons(bank, as_responses(bank, [pattern] * 20_000), 1).theta.ravel()
    points, weight = weighted_points(bank, bank.values, pattern)
    exact = np.interp(np.sort(drawn), points[:, 0], weight.cumsum())
    normal = ndtr((np.sort(drawn) - drawn.mean()) / drawn.std())
    assert np.abs(exact - normal).max() > 0.04
    assert np.abs(exact - np.linspace(0, 1, len(drawn))).max() < 0.02


def test_draws_carry_the_banks_uncertainty_and_name_their_draw():
    effects = {"units": 2, "unit_size": 4, "testlet_sd": 0.8, "position_effect": 0.03}
    bank = uncertain(generate_bank(24, model=MIXED, dimensions=2, **effects), n=10, shift=0.3)
    responses = as_responses(bank, np.repeat(answer(bank, 1), 500, axis=0))
    draws = draw_persons(bank, responses, 10)
    mean, sd = estimates(bank, score_persons(bank, responses))
    np.testing.assert_allclose(draws.theta.mean(axis=(0, 1)), mean[0], atol=0.03)
    np.testing.assert_allclose(draws.theta.std(axis=(0, 1)), sd[0], rtol=0.04)
    assert sorted(draws.bank_draw) == list(range(10))
    for m in (0, 7):
        fixed = with_values(bank, **bank.draw(draws.bank_draw[m]).present())
        given = estimates(fixed, score_persons(fixed, responses))[0][0]
        np.testing.assert_allclose(draws.theta[m].mean(axis=0), given, atol=0.07)


def test_draws_allow_for_testlet_and_position_effects():
    bank = generate_bank(6, units=1, unit_size=5, testlet_sd=1.2, position_effect=0.2)
    pattern = [1, 1, 1, 1, 1, 0]
    drawn = draw_persons(bank, as_responses(bank, [pattern] * 10_000), 1).theta.ravel()
    points, weight = weighted_points(bank, bank.values, pattern)
    mean = weight @ points[:, 0]
    assert drawn.mean() == pytest.approx(mean, abs=0.03)
    assert drawn.var() == pytest.approx(weight @ (points[:, 0] - mean) ** 2, rel=0.05)


def test_the_seed_decides_the_draws_and_workers_and_company_do_not():
    bank = uncertain(generate_bank(9, model=MIXED, dimensions=2))
    patterns = answer(bank, 700)
    responses = as_responses(bank, patterns)
    first = draw_persons(bank, responses, 2, seed=5, workers=1).theta
    np.testing.assert_array_equal(draw_persons(bank, responses, 2, seed=5, workers=3).theta, first)
    assert (draw_persons(bank, responses, 2, seed=6).theta != first).all()
    alone = as_responses(bank, patterns[[400]], ids=responses.person.ids[[400]])
    np.testing.assert_array_equal(draw_persons(bank, alone, 2, seed=5).theta, first[:, [400]])


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [1, 8])
def test_true_abilities_rank_uniformly_among_the_draws(dimensions):
    bank = generate_bank(24, model=MIXED, dimensions=dimensions, units=3, testlet_sd=0.7)
    rng = np.random.default_rng(1)
    theta = rng.multivariate_normal(bank.values.mean, bank.values.covariance, 8000)
    draws = draw_persons(bank, as_responses(bank, answer(bank, theta, seed=2)), 9).theta
    counts = np.bincount((draws[..., 0] < theta[:, 0]).sum(axis=0), minlength=10)
    assert ((counts - 800) ** 2 / 800).sum() < 27.9  # chi-square, 9 df, p = 0.001
