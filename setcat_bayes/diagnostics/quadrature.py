"""One answer at a time, averaged over a normal belief about its linear predictor."""

import math

import numpy as np

from setcat_bayes.irt.normal import normal_rule
from setcat_bayes.irt.response import Floats, Indices, fill_probabilities, log_probability
from setcat_bayes.jit import kernel

_SIZES = (1, 3, 5, 9, 21, 61)
_RULES = [normal_rule(size) for size in _SIZES]
_NODES = np.concatenate([nodes for nodes, _ in _RULES])
_WEIGHTS = np.concatenate([weights for _, weights in _RULES])
_STARTS = np.cumsum((0, *_SIZES))
# The widest belief that each rule serves, as variance times the item's number of steps.
_SITE_LIMITS = np.array([0.15, 1.0, 3.0, 8.0, 30.0])
_PREDICTION_LIMITS = np.array([-1.0, 0.25, 0.8, 2.0, 8.0])
_NARROWEST = 1e-3  # keeps the derivatives finite when the belief is a point
_LEAST_VARIANCE = 1e-12

PREDICTION_FIELDS = (
    "expected",
    "variance",
    "score",
    "information",
    "spread_score",
    "squared_residual",
    "model_variance",
    "squared_standard_residual",
)


@kernel(inline="always")
def _rule(width: float, limits: Floats) -> tuple[int, int]:
    rule = 0
    while rule < len(limits) and width > limits[rule]:
        rule += 1
    return _STARTS[rule], _STARTS[rule + 1]


@kernel()
def linearise(
    mean: Floats,
    variance: Floats,
    item: Indices,
    category: Indices,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Each answer's log probability, its slope and its curvature, averaged over the belief."""
    values, slopes, curvatures = np.empty(len(mean)), np.empty(len(mean)), np.empty(len(mean))
    for n in range(len(mean)):
        j, sd = item[n], math.sqrt(variance[n])
        first, last = _rule(variance[n] * (n_categories[j] - 1), _SITE_LIMITS)
        value = slope = curvature = 0.0
        for node in range(first, last):
            at_node = log_probability(
                mean[n] + sd * _NODES[node],
                intercepts[j],
                n_categories[j],
                guessing[j],
                category[n],
            )
            value += _WEIGHTS[node] * at_node[0]
            slope += _WEIGHTS[node] * at_node[1]
            curvature += _WEIGHTS[node] * at_node[2]
        if last - first == 1:
            value -= 0.5 * curvature * variance[n]
        # A lucky guess has negative curvature, which no normal factor can carry.
        values[n], slopes[n], curvatures[n] = value, slope, max(curvature, 0.0)
    return values, slopes, curvatures


@kernel()
def predict(
    mean: Floats,
    variance: Floats,
    item: Indices,
    category: Indices,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
) -> tuple[Floats, Floats]:
    """Category probabilities ``(answers, categories)`` and a row for each of `PREDICTION_FIELDS`.

    The scores are derivatives of the answer's log probability in the belief's mean and log SD,
    by Stein's identity. The last three rows are averages over the belief given the answer too.
    """
    width = intercepts.shape[1]
    probabilities = np.zeros((len(mean), width))
    out = np.empty((len(PREDICTION_FIELDS), len(mean)))
    at_node, rates = np.empty(width), np.empty(width)
    for n in range(len(mean)):
        j, answer, sd = item[n], category[n], max(math.sqrt(variance[n]), _NARROWEST)
        size = n_categories[j]
        first, last = _rule(variance[n] * (size - 1), _PREDICTION_LIMITS)
        for k in range(size):
            rates[k] = 0.0
        spread = squared = model_variance = standardised = 0.0
        for node in range(first, last):
            z, weight = _NODES[node], _WEIGHTS[node]
            fill_probabilities(mean[n] + sd * z, intercepts[j], size, guessing[j], at_node)
            expected = second = 0.0
            for k in range(size):
                probabilities[n, k] += weight * at_node[k]
                rates[k] += weight * z * at_node[k]
                expected += k * at_node[k]
                second += k * k * at_node[k]
            noise = max(second - expected * expected, _LEAST_VARIANCE)
            weight *= at_node[answer]
            spread += weight * (z * z - 1.0)
            squared += weight * (answer - expected) ** 2
            standardised += weight * (answer - expected) ** 2 / noise
            model_variance += weight * noise
        expected = second = information = 0.0
        for k in range(size):
            probabilities[n, k] = max(probabilities[n, k], 1e-300)
            expected += k * probabilities[n, k]
            second += k * k * probabilities[n, k]
            information += rates[k] ** 2 / probabilities[n, k]
        chance = probabilities[n, answer]
        out[0, n] = expected
        out[1, n] = max(second - expected * expected, _LEAST_VARIANCE)
        out[2, n] = rates[answer] / (chance * sd)
        out[3, n] = information / (sd * sd)
        out[4, n] = spread / chance
        out[5, n] = squared / chance
        out[6, n] = model_variance / chance
        out[7, n] = standardised / chance
    return probabilities, out
