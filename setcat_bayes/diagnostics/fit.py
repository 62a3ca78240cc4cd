"""Infit and outfit, and tests of whether answers scatter more or less than the model says."""

import math

import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.beliefs import Beliefs, Prediction
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

NOISY = 1.3  # a mean square below this is never called misfit, however sure


def mean_squares(prediction: Prediction, index: Indices, size: int) -> dict[str, Floats]:
    r"""Infit and outfit within each value of ``index``, averaged over the posterior.

    .. math:: \text{infit} = \sum E[(y - \mu)^2] / \sum E[v], \quad
              \text{outfit} = \operatorname{mean} E[(y - \mu)^2 / v]
    """
    squares = totals(index, prediction.squared_residual, size)
    return {
        "infit": ratio(squares, totals(index, prediction.model_variance, size)),
        "outfit": means(index, prediction.squared_standard_residual, size),
    }


def fit_table(beliefs: Beliefs, index: Indices, size: int, *, people: bool) -> pd.DataFrame:
    """``infit``, ``outfit`` and ``fit_z``, which is standard normal when the model holds."""
    z = dispersion_z(beliefs, index, size, people=people)
    return pd.DataFrame(mean_squares(beliefs.prediction, index, size) | {"fit_z": z})


def is_noisy(fit: pd.DataFrame) -> np.ndarray:
    return np.fmax(fit["infit"], fit["outfit"]).to_numpy() >= NOISY


def dispersion_z(
    beliefs: Beliefs, index: Indices, size: int, *, people: bool, centre: Floats | None = None
) -> Floats:
    """Whether answers lie further from ``centre`` than predicted, beyond what their level explains.

    The default centre is each answer's prediction. People's levels, one per dimension, are
    estimated from these very answers. As in Snijders (2001), the statistic is made orthogonal to
    those estimates; the bias that this leaves in a short test is then taken out.
    """
    answers, prediction = beliefs.answers, beliefs.prediction
    parts = len(answers.bank.dimensions) if people else 1
    level = index * parts + (answers.main_dimension[answers.item] if parts > 1 else 0)
    leverage = totals(level, beliefs.precision * beliefs.solution.variance, size * parts)
    return _standardised_dispersion(
        prediction.probabilities,
        prediction.expected,
        answers.category,
        prediction.expected if centre is None else centre,
        centre is None,
        answers.slope[answers.item] if people else np.ones(len(index)),
        level,
        np.minimum(leverage, float(people)),
        parts,
    )


@kernel()
def _standardised_dispersion(
    probabilities: Floats,
    expected: Floats,
    category: Indices,
    centre: Floats,
    centre_follows_level: bool,
    slope: Floats,
    level: Indices,
    leverage: Floats,
    parts: int,
) -> Floats:
    size = len(leverage) // parts
    covariance, information = np.zeros(len(leverage)), np.zeros(len(leverage))
    for n in range(len(category)):
        joint = own = 0.0
        for k in range(probabilities.shape[1]):
            score = slope[n] * (k - expected[n])
            joint += probabilities[n, k] * score * (k - centre[n]) ** 2
            own += probabilities[n, k] * score * score
        covariance[level[n]] += joint
        information[level[n]] += own
    total, variance, third = np.zeros(size), np.zeros(size), np.zeros(size)
    for n in range(len(category)):
        share = slope[n] / (information[level[n]] + 1e-300)
        explained = share * covariance[level[n]]
        first = second = cube = noise = drift = 0.0
        for k in range(probabilities.shape[1]):
            chance, value = probabilities[n, k], (k - centre[n]) ** 2 - explained * k
            first += chance * value
            second += chance * value * value
            cube += chance * value * value * value
            noise += chance * (k - expected[n]) ** 2
            drift += chance * (k - expected[n]) ** 2 * value
        # How the explained part moves with the level, which this answer has itself moved.
        drift -= noise * (first + 2.0 * noise * centre_follows_level)
        owner = level[n] // parts
        total[owner] += (category[n] - centre[n]) ** 2 - explained * category[n] - first
        total[owner] += leverage[level[n]] * share * slope[n] * drift
        variance[owner] += second - first * first
        third[owner] += cube - 3.0 * first * second + 2.0 * first * first * first
    for owner in range(size):
        if variance[owner] < 1e-9:
            total[owner] = math.nan
            continue
        # Wilson and Hilferty's cube root takes out the skew of a short sum.
        z = total[owner] / math.sqrt(variance[owner])
        skew = min(max(third[owner] / variance[owner] ** 1.5, 1e-6), 4.0)
        knee = max(z, -1.0 / skew)  # the root plunges towards its bound, so go on straight
        root = (1.0 + 0.5 * skew * knee) ** (1.0 / 3.0)
        total[owner] = 6.0 / skew * (root - 1.0) + skew / 6.0 + (z - knee) / (root * root)
    return total
