"""One random ability per person from their posterior.

A draw from the normal approximation already has the right mean and covariance. One step of
iterated importance resampling, which leaves the true posterior unchanged, then corrects its
shape. Each person has a random stream of their own, so no draw depends on other people or on
the number of workers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.lanes import ANSWERS_PER_LOGARITHM, add_log_probability, take_logarithms
from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Answers, Items
from setcat_bayes.scoring.linear import factorise, invert
from setcat_bayes.scoring.posterior import Rows
from setcat_bayes.scoring.splitmix import STRIDE, random_bits

type Streams = NDArray[np.uint64]

_CANDIDATES = 32


@kernel()
def _uniform(streams: Streams, p: int) -> float:
    """The next number in (0, 1) of stream ``p``."""
    bits = random_bits(streams[p])
    streams[p] += STRIDE
    return (float(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel()
def _propose(streams: Streams, p: int, widening: float, noise: Floats, log_weight: Floats) -> None:
    """Fill ``noise`` with normal numbers, all but the first widened, and weigh them for it."""
    for g in range(0, _CANDIDATES, 2):
        x = y = square = 1.0
        while square >= 1.0:  # Marsaglia's polar method
            x, y = 2.0 * _uniform(streams, p) - 1.0, 2.0 * _uniform(streams, p) - 1.0
            square = x * x + y * y
        radius = widening * math.sqrt(-2.0 * math.log(square) / square)
        noise[g], noise[g + 1] = x * radius, y * radius
    noise[0] /= widening
    for g in range(_CANDIDATES):
        log_weight[g] += 0.5 * (noise[g] / widening) ** 2


@kernel()
def draw_block(
    items: Items,
    answers: Answers,
    rows: Rows,
    prior_mean: Floats,
    prior_covariance: Floats,
    mean: Floats,
    covariance: Floats,
    effects: Floats,
    streams: Streams,
) -> Floats:
    """Draw each person's abilities. Covariances are overwritten."""
    lanes = np.empty((5, _CANDIDATES))
    size, n = mean.shape[1], lanes.shape[1]  # a constant would compile the callees once more
    drawn = np.empty(mean.shape)
    noise, theta = np.empty((size, n)), np.empty((size, n))
    for p in range(len(mean)):
        first_unit, n_units = rows.first_unit[p], rows.first_unit[p + 1] - rows.first_unit[p]
        # Wider candidates reach into the tails; less so in many dimensions, to keep even weights.
        widening = math.sqrt(1.0 + 0.7 / (size + n_units))
        precision, factor = prior_covariance[p], covariance[p]
        invert(precision, precision)
        factorise(factor)
        for g in range(n):
            lanes[1, g], lanes[2, g] = 0.0, 1.0
        for d in range(size):
            _propose(streams, p, widening, noise[d], lanes[1])
            for g in range(n):
                theta[d, g] = mean[p, d]
            for e in range(d + 1):
                for g in range(n):
                    theta[d, g] += factor[d, e] * noise[e, g]
            for e in range(d + 1):
                weight = precision[d, e] * (0.5 if e == d else 1.0)
                for g in range(n):
                    apart = theta[d, g] - prior_mean[p, d]
                    lanes[1, g] -= weight * apart * (theta[e, g] - prior_mean[p, e])
        effect = np.empty((n_units + 1, n))
        for t in range(n_units):
            given = effects[first_unit + t]
            _propose(streams, p, widening, effect[t], lanes[1])
            for g in range(n):
                value = given[size] + math.sqrt(given[size + 1]) * effect[t, g]
                for d in range(size):
                    value += given[d] * theta[d, g]
                effect[t, g] = value
                lanes[1, g] -= 0.5 * value * value

        a, b = answers.start[p], answers.start[p + 1]
        for i in range(a, b):
            for g in range(n):
                lanes[0, g] = rows.offset[i]
            for d in range(size + 1):
                if d < size:
                    loading, source = rows.loadings[i, d], theta[d]
                else:
                    loading, source = rows.unit_loading[i], effect[max(rows.unit[i], 0)]
                if loading != 0.0:
                    for g in range(n):
                        lanes[0, g] += loading * source[g]
            j = answers.item[i]
            add_log_probability(
                lanes, n, items.intercepts[j], items.n_categories[j], items.guessing[j],
                answers.category[i],
            )  # fmt: skip
            if (b - 1 - i) % ANSWERS_PER_LOGARITHM == 0:
                take_logarithms(lanes, n)

        chosen = _choose(lanes[1], _uniform(streams, p))
        for d in range(size):
            drawn[p, d] = theta[d, chosen]
    return drawn


@kernel()
def _choose(log_weight: Floats, uniform: float) -> int:
    peak, total = -math.inf, 0.0
    for g in range(len(log_weight)):
        peak = max(peak, log_weight[g])
    for g in range(len(log_weight)):
        total += math.exp(log_weight[g] - peak)
        log_weight[g] = total
    chosen = 0
    while chosen < len(log_weight) - 1 and log_weight[chosen] < uniform * total:
        chosen += 1
    return chosen
