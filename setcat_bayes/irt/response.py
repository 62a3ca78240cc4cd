r"""One response, as a function of its linear predictor ``eta``.

Every item model is a case of

.. math:: P(k) \propto \exp(k \eta + d_k), \quad k = 0, \dots, K - 1, \quad d_0 = 0,

with, for two categories, a lower asymptote ``c``: :math:`P(1) = c + (1 - c) P^*(1)`.
Tests have ``eta = a·theta``; ratings have ``eta = theta - gamma``. The scalar kernels take one
item's row of intercepts, of which the first ``n_categories`` count.
"""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]


@kernel(inline="always")
def _largest_logit(eta: float, intercepts: Floats, n_categories: int) -> float:
    largest = 0.0
    for k in range(1, n_categories):
        largest = max(largest, k * eta + intercepts[k])
    return largest


@kernel()
def cumulants(eta: float, intercepts: Floats, n_categories: int) -> tuple[float, float, float]:
    """The log normaliser, the expected category and its variance, without guessing."""
    largest = _largest_logit(eta, intercepts, n_categories)
    total = first = second = 0.0
    for k in range(n_categories):
        weight = math.exp(k * eta + intercepts[k] - largest)
        total += weight
        first += k * weight
        second += k * k * weight
    mean = first / total
    return largest + math.log(total), mean, max(second / total - mean * mean, 0.0)


@kernel()
def fill_probabilities(
    eta: float, intercepts: Floats, n_categories: int, guessing: float, out: Floats
) -> None:
    """Write the category probabilities to ``out[:n_categories]``."""
    largest = _largest_logit(eta, intercepts, n_categories)
    total = 0.0
    for k in range(n_categories):
        out[k] = math.exp(k * eta + intercepts[k] - largest)
        total += out[k]
    for k in range(n_categories):
        out[k] *= (1.0 - guessing) / total
    out[1] += guessing


@kernel()
def information(eta: float, intercepts: Floats, n_categories: int, guessing: float) -> float:
    """Fisher information about ``eta``. About ``theta`` it is this times ``outer(a, a)``."""
    if n_categories > 2:
        return cumulants(eta, intercepts, n_categories)[2]
    logit = eta + intercepts[1]
    odds = math.exp(-abs(logit))
    variance = odds / (1.0 + odds) ** 2
    if guessing == 0.0:
        return variance
    known = (1.0 - guessing) * (1.0 if logit > 0 else odds) / (1.0 + odds)
    return variance * known / (guessing + known)


@kernel()
def log_probability(
    eta: float, intercepts: Floats, n_categories: int, guessing: float, category: int
) -> tuple[float, float, float]:
    """The log probability of ``category``, its derivative in ``eta``, and minus the second."""
    normaliser, mean, variance = cumulants(eta, intercepts, n_categories)
    if guessing == 0.0 or category == 0:
        value = category * eta + intercepts[category] - normaliser
        return value + (math.log1p(-guessing) if guessing else 0.0), category - mean, variance
    correct = guessing + (1.0 - guessing) * mean
    slope = (1.0 - guessing) * variance / correct
    return math.log(correct), slope, slope * (slope - 1.0 + 2.0 * mean)


@kernel()
def probabilities(
    eta: Floats, item: Indices, intercepts: Floats, n_categories: Indices, guessing: Floats
) -> Floats:
    """Category probabilities ``(len(eta), most categories)``, zero past an item's last."""
    out = np.zeros((len(eta), intercepts.shape[1]))
    for n in range(len(eta)):
        j = item[n]
        fill_probabilities(eta[n], intercepts[j], n_categories[j], guessing[j], out[n])
    return out


@kernel()
def informations(
    eta: Floats, item: Indices, intercepts: Floats, n_categories: Indices, guessing: Floats
) -> Floats:
    """`information` of each entry."""
    out = np.empty(len(eta))
    for n in range(len(eta)):
        j = item[n]
        out[n] = information(eta[n], intercepts[j], n_categories[j], guessing[j])
    return out


@kernel()
def draw_categories(
    eta: Floats,
    item: Indices,
    uniform: Floats,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
) -> Indices:
    """One category per entry: the first whose cumulative probability passes ``uniform``."""
    drawn = np.zeros(len(eta), dtype=np.int64)
    probability = np.empty(intercepts.shape[1])
    for n in range(len(eta)):
        j = item[n]
        fill_probabilities(eta[n], intercepts[j], n_categories[j], guessing[j], probability)
        cumulative = probability[0]
        while drawn[n] < n_categories[j] - 1 and cumulative <= uniform[n]:
            drawn[n] += 1
            cumulative += probability[drawn[n]]
    return drawn


def mean_step_logits(intercepts: Floats, n_categories: Indices) -> Floats:
    """Each item's easiness: its adjacent logits at ``eta = 0``, averaged. Draws may come first."""
    top = n_categories - 1
    return intercepts[..., np.arange(len(top)), top] / top
