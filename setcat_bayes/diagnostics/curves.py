"""Response curves with posterior bands, and their posterior predictive check."""

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.diagnostics.answers import signed_lengths
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.information import population
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.diagnostics.uncertainty import bounds, draws_of, each_draw
from setcat_bayes.irt.response import Floats, probabilities
from setcat_bayes.scoring.arrays import own

CURVE_GRID = np.linspace(-3.2, 3.2, 25)  # population SDs
LEAST_RMSD = 0.05  # of the item's range of scores
_KNOTS = np.linspace(-2, 2, 7)  # SDs of those who answered the item
_TOLERANCE = 0.02  # SDs of an answer: the predictions' own error, which no sample size makes misfit
_DRAWS = 100
_FEWEST_SHOWN = 5


def response_curves(bank: Bank) -> pd.DataFrame:
    """``item, ability, expected, lower, upper``: the expected category and its 95% band.

    For an item on several dimensions, ``ability`` runs along its slopes.
    """
    mean, sd = population(bank)
    direction = _directions(bank)
    ability = (direction @ mean)[:, None] + np.outer(direction**2 @ sd, CURVE_GRID)
    scores = _expected_scores(bank, draws_of(bank, _DRAWS), ability).reshape(-1, ability.size)
    item = pd.Index(bank.items).repeat(len(CURVE_GRID))
    columns = {"item": item, "ability": ability.ravel(), "expected": scores.mean(axis=0)}
    return pd.DataFrame(columns | bounds(scores))


def predictive_check(beliefs: Beliefs) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Observed against predicted mean scores, in overlapping bands of ability.

    Returns the points (``item, ability, n, observed, expected, lower, upper``), and per item the
    root mean squared deviation ``curve_rmsd`` and the posterior predictive p-value ``curve_p``.
    Ability comes from the other answers. Each answer is shared between its two nearest bands: in
    a short test many people tie, and a sharp edge could sort them by the answer itself.
    """
    from scipy.special import chdtrc

    answers, bank, prediction = beliefs.answers, beliefs.answers.bank, beliefs.prediction
    item, size, width = answers.item, answers.n_items, len(_KNOTS)
    apart = beliefs.ability - means(item, beliefs.ability, size)[item]
    standard = apart / np.maximum(np.sqrt(means(item, apart**2, size)), 0.2)[item]
    place = np.interp(standard, _KNOTS, np.arange(width))
    band = np.minimum(place.astype(int), width - 2)
    cell, above = item * width + band, place - band

    def summed(this_band: Floats, next_band: Floats) -> Floats:
        both = totals(cell, this_band, size * width) + totals(cell + 1, next_band, size * width)
        return both.reshape(size, width)

    def banded(values: Floats) -> Floats:
        return summed((1 - above) * values, above * values)

    n = banded(np.ones(len(item)))
    ability = ratio(banded(beliefs.ability), n)
    observed, expected = banded(answers.category.astype(float)), banded(prediction.expected)
    noise = summed((1 - above) ** 2 * prediction.variance, above**2 * prediction.variance)
    overlap = summed(above * (1 - above) * prediction.variance, np.zeros(len(item)))
    coupling = overlap[:, :, None] * np.eye(width, k=1)
    covariance = noise[:, :, None] * np.eye(width) + coupling + coupling.transpose(0, 2, 1)

    scores = _expected_scores(bank, draws_of(bank, _DRAWS), np.nan_to_num(ability))
    by_draw = scores - scores.mean(axis=0)
    residual = observed - expected - n * by_draw
    # The unit mutes bands too thin for a normal sum. Replicates' discrepancy is chi-square.
    slack = 1 + _TOLERANCE**2 * n * banded(prediction.variance)
    metric = np.linalg.inv(covariance + slack[:, :, None] * np.eye(width))
    discrepancy = np.einsum("sjb,jbc,sjc->sj", residual, metric, residual, optimize=True)
    freedom = np.einsum("jbc,jcb->j", metric, covariance)
    p = chdtrc(np.maximum(freedom, 1.0), discrepancy).mean(axis=0)

    top = bank.n_categories - 1.0
    squares = np.nansum(ratio((observed - expected) ** 2, n), axis=1)
    rmsd = np.sqrt(ratio(squares, answers.item_counts)) / top
    observed, expected = ratio(observed, n), ratio(expected, n)
    reach = 1.96 * np.sqrt(ratio(noise, n**2) + by_draw.var(axis=0))
    columns = {
        "ability": ability,
        "n": n,
        "observed": observed,
        "expected": expected,
        "lower": np.maximum(expected - reach, 0.0),
        "upper": np.minimum(expected + reach, top[:, None]),
    }
    shown = n >= _FEWEST_SHOWN
    points = {"item": pd.Index(bank.items)[np.nonzero(shown)[0]]}
    summary = {"curve_rmsd": rmsd, "curve_p": np.where(answers.item_counts > 0, p, np.nan)}
    return pd.DataFrame(points | {k: v[shown] for k, v in columns.items()}), pd.DataFrame(summary)


def _directions(bank: Bank) -> Floats:
    """Each item's slopes as a unit vector that points up the dimensions."""
    slopes = bank.values.slopes
    return np.nan_to_num(
        ratio(slopes, signed_lengths(slopes)[:, None]), nan=slopes.shape[1] ** -0.5
    )


def _expected_scores(bank: Bank, draws: Parameters, ability: Floats) -> Floats:
    """``(draws, items, points)``."""
    direction, item = _directions(bank), np.arange(len(ability)).repeat(ability.shape[1])
    scores = []
    for draw in each_draw(draws):
        eta = (draw.slopes * direction).sum(axis=1, keepdims=True) * ability
        parameters = own(draw.intercepts), bank.n_categories, own(draw.guessing)
        chances = probabilities(eta.ravel(), item, *parameters)
        scores.append(chances @ np.arange(chances.shape[1], dtype=float))
    return np.reshape(scores, (-1, *ability.shape))
