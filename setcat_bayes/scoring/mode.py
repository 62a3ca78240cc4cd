"""One person's posterior mode, by Newton's method.

Answer ``i`` has the predictor ``loadings[i]·z + offset[i]``, where ``z`` holds the dimensions
and any further effects, and has a normal prior.
"""

from setcat_bayes.irt.response import Floats, Indices, information, log_probability
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.linear import invert

_MOST_EVALUATIONS = 200
_LAST_GAIN = 1e-9  # convergence is quadratic, so the error after such a step is of this size


@kernel()
def fill_mode(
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
) -> float:
    """Climb from ``mode`` to the posterior mode, and return the log posterior there.

    ``covariance`` receives the inverse of the prior precision plus the Fisher information.
    ``work`` is scratch of at least ``(2, len(mode))``. With guessing the posterior can have
    several modes, and this finds the one uphill of the start.
    """
    size = len(mode)
    gradient, step = work[0], work[1]
    best = value = -float("inf")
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
    return value
