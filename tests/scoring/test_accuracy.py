"""Posterior means and SDs against brute force. With ``-s`` the errors are printed."""

import numpy as np
import pytest

from setcat_bayes.scoring import score_persons
from setcat_bayes.simulation import generate_bank
from tests.scoring.people import answer, as_responses, estimates, exact_moments, uncertain

MIXED = ["2pl", "3pl", "gpcm"]
UNITS = {"units": 4, "unit_size": 5, "testlet_sd": 0.8, "position_effect": 0.02}

# The bank, and the largest errors allowed: of a mean in posterior SDs, and of an SD as a share.
FIXED = {
    "1 dimension, 2PL": ({"items": 30}, 1e-4, 1e-4),
    "1 dimension, 3PL": ({"items": 30, "model": "3pl", "slope_sd": 0.6}, 1e-3, 1e-3),
    "1 dimension, 300 GPCM items": ({"items": 300, "model": "gpcm", "categories": 7}, 1e-4, 1e-4),
    "3 dimensions, 2PL": ({"items": 30, "dimensions": 3}, 0.005, 0.005),
    "3 dimensions, 3PL": ({"items": 30, "dimensions": 3, "model": "3pl"}, 0.02, 0.03),
    "2 dimensions, r = 0.98": ({"items": 20, "dimensions": 2, "correlation": 0.98}, 0.01, 0.02),
    "8 dimensions, mixed": ({"items": 40, "dimensions": 8, "model": MIXED}, 0.02, 0.02),
    "4 dimensions, within-item": (
        {"items": 24, "dimensions": 4, "model": MIXED, "cross_loadings": 20}, 0.02, 0.03,
    ),
    "testlets and positions": ({"items": 24, "dimensions": 2, "model": MIXED} | UNITS, 0.02, 0.02),
}  # fmt: skip
DRAWN = {
    "1 dimension, mixed, draws": ({"items": 30, "model": MIXED}, 200),
    "3 dimensions, 2PL, draws": ({"items": 30, "dimensions": 3}, 40),
    "testlets and positions, draws": ({"items": 24, "dimensions": 2, "model": MIXED} | UNITS, 40),
}


def errors(name, bank, people, power):
    """Over simulated people, and the patterns of all lowest and all highest answers."""
    patterns = np.vstack([answer(bank, people, 2), 0 * bank.n_categories, bank.n_categories - 1])
    mean, sd = estimates(bank, score_persons(bank, as_responses(bank, patterns)))
    exact = np.array([exact_moments(bank, pattern, power=power) for pattern in patterns])
    in_mean, in_sd = np.abs(mean - exact[:, 0]) / exact[:, 1], np.abs(sd / exact[:, 1] - 1)
    print(
        f"\n{name}: mean {np.median(in_mean):.1e} median, {in_mean.max():.1e} largest; "
        f"SD {np.median(in_sd):.1e} median, {in_sd.max():.1e} largest"
    )
    return in_mean.max(), in_sd.max()


@pytest.mark.slow
@pytest.mark.parametrize("name", FIXED)
def test_scores_match_brute_force(name):
    settings, mean_limit, sd_limit = FIXED[name]
    bank = generate_bank(**settings, seed=1)
    several = len(bank.dimensions) > 1
    in_mean, in_sd = errors(name, bank, 20, power=16 if several else 11)
    assert in_mean < mean_limit
    assert in_sd < sd_limit


@pytest.mark.slow
@pytest.mark.parametrize("name", DRAWN)
def test_scores_match_the_average_over_the_banks_draws(name):
    settings, n_draws = DRAWN[name]
    bank = uncertain(generate_bank(**settings, seed=1), n_draws)
    in_mean, in_sd = errors(name, bank, 5, power=12 if len(bank.dimensions) > 1 else 9)
    assert in_mean < 0.06
    assert in_sd < 0.03
