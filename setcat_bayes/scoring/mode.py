"""One person's posterior mode, by Newton's method."""

import numpy as np

from setcat_bayes.irt.response import Floats, Indices, information, log_probability
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.linear import invert

_MOST_EVALUATIONS = 200
_LAST_GAIN = 1e-9  # convergence is quadratic, so the error after such a step is of this size


@kernel()
def climb_answers(
    item: Indices,
    category: Indices,
    offset: Floats,
    loadings: Floats,
    unit: Indices,
    unit_loading: Floats,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
    prior_mean: Floats,
    mode: Floats,
    covariance: Floats,
    effects: Floats,
) -> None:
    """Move ``mode`` uphill to the posterior's, and turn the prior's ``covariance`` into its own.

    That is the inverse of the prior precision plus the Fisher information. With guessing there
    can be several modes. Units and ``effects`` are as in `absorb_answers`.
    """
    n, size = loadings.shape
    wide = size + len(effects)
    design, precision = np.zeros((n, wide)), np.zeros((wide, wide))
    vectors, spread = np.zeros((4, wide)), np.empty((wide, wide))
    centre, point = vectors[2], vectors[3]
    for d in range(wide):
        precision[d, d] = 1.0
    for d in range(size):
        centre[d], point[d] = prior_mean[d], mode[d]
        for e in range(size):
            precision[d, e] = covariance[d, e]
        for i in range(n):
            design[i, d] = loadings[i, d]
    for i in range(n):
        if unit[i] >= 0:
            design[i, size + unit[i]] = unit_loading[i]
    invert(precision, precision)
    _newton(
        item, category, offset, design, intercepts, n_categories, guessing,
        centre, precision, point, spread, vectors,
    )  # fmt: skip
    for d in range(size):
        mode[d] = point[d]
        for e in range(size):
            covariance[d, e] = spread[d, e]
    if len(effects):
        # Given theta the effects are independent, so each is read off its row of the precision.
        invert(spread, precision)
    for t in range(len(effects)):
        variance = 1.0 / precision[size + t, size + t]
        effects[t, size], effects[t, size + 1] = point[size + t], variance
        for d in range(size):
            effects[t, d] = -variance * precision[size + t, d]
            effects[t, size] -= effects[t, d] * point[d]


@kernel()
def _newton(
    item: Indices,
    category: Indices,
    offset: Floats,
    loadings: Floats,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
    prior_mean: Floats,
    prior_precision: Floats,
    mode: Floats,
    covariance: Floats,
    work: Floats,
) -> None:
    """Answer ``i`` has ``eta = loadings[i]·mode + offset[i]``. Two rows of ``work`` are scratch."""
    size = len(mode)
    gradient, step = work[0], work[1]
    best = -float("inf")
    gain = 0.0
    expected = finished = False
    for evaluation in range(_MOST_EVALUATIONS):
        value = 0.0
        for d in range(size):
            gradient[d] = 0.0
            for e in range(size):
                gradient[d] -= prior_precision[d, e] * (mode[e] - prior_mean[e])
                covariance[d, e] = prior_precision[d, e]
            value += 0.5 * gradient[d] * (mode[d] - prior_mean[d])
        for i in range(len(item)):
            j, eta = item[i], offset[i]
            for d in range(size):
                eta += loadings[i, d] * mode[d]
            log_p, slope, curvature = log_probability(
                eta, intercepts[j], n_categories[j], guessing[j], category[i]
            )
            if expected and guessing[j] > 0.0:
                curvature = information(eta, intercepts[j], n_categories[j], guessing[j])
            value += log_p
            for d in range(size):
                if loadings[i, d] != 0.0:
                    gradient[d] += slope * loadings[i, d]
                    for e in range(size):
                        covariance[d, e] += curvature * loadings[i, d] * loadings[i, e]
        if not finished and value < best + 0.1 * gain - 1e-11 * (1.0 + abs(best)):
            gain *= 0.5
            for d in range(size):
                step[d] *= 0.5
                mode[d] -= step[d]
        elif not invert(covariance, covariance):
            expected, gain = True, 0.0  # the observed curvature is unusable here: try Fisher's
        elif finished:
            break
        else:
            best, gain = value, 0.0
            for d in range(size):
                step[d] = 0.0
                for e in range(size):
                    step[d] += covariance[d, e] * gradient[e]
                gain += step[d] * gradient[d]
                mode[d] += step[d]
            expected = finished = gain < _LAST_GAIN
        if evaluation == _MOST_EVALUATIONS - 2:
            expected = finished = True
