"""A person's log-likelihood on a grid, which any number of evaluations can add to.

Its size never grows, so an estimate from all of a person's ratings takes constant time.
"""

import math

import numpy as np

from setcat_bayes.irt.evaluation import STEP
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

ML, MAP, EAP = range(3)
ESTIMATORS = {"ml": ML, "map": MAP, "eap": EAP}
_NEGLIGIBLE = 30.0  # a fall in log-likelihood


def blur_weights(variance: float) -> Floats:
    """A normal distribution on the grid's steps; the single weight 1 if it has no spread."""
    half = math.ceil(9 * math.sqrt(variance) / STEP)
    weights = np.exp(-0.5 * (STEP * np.arange(-half, half + 1)) ** 2 / (variance or 1.0))
    return weights / weights.sum()


@kernel(fastmath=True)
def _add_blurred(
    profile: Floats, sign: float, total: Floats, node: int, fraction: float, blur: Floats
) -> None:
    """``total`` is the evaluation's log-likelihood, and ``node`` the profile's start in it."""
    half, size = len(blur) // 2, len(profile) + 1
    peak = total[0]
    for e in range(len(total)):
        peak = max(peak, total[e])
    blurred = np.zeros(size)
    width = 0
    for e in range(len(total)):
        width += total[e] > peak - _NEGLIGIBLE
    stride = min(max(min(width, 2 * half) // 24, 1), 3)  # over one node per SD of either factor
    for e in range(0, len(total), stride):
        if total[e] > peak - _NEGLIGIBLE:
            likelihood = stride * math.exp(total[e] - peak)
            first = max(e - node - half, 0)
            stop = min(e - node + half + 1, size)
            target, weights = blurred[first:], blur[first - (e - node - half) :]
            for g in range(stop - first):
                target[g] += likelihood * weights[g]
    centre = math.log(blur[half])
    for g in range(size):
        # Far out, the terms left out would matter; the middle term alone is then the better sum.
        spread = math.log(blurred[g]) + peak if blurred[g] > 0.0 else -1e300
        blurred[g] = max(spread, total[node + g] + centre)
    for g in range(size - 1):
        profile[g] += sign * ((1.0 - fraction) * blurred[g] + fraction * blurred[g + 1])


@kernel(fastmath=True)
def _add(
    profile: Floats, sign: float, table: Floats, rows: Indices, centre: float, blur: Floats
) -> None:
    """Add the answers ``rows`` of ``table``, with the profile's middle at ``eta = centre``."""
    size, n_nodes, half = len(profile), table.shape[1], len(blur) // 2
    place = min(max(centre / STEP + n_nodes // 2 - size // 2, 0.0), n_nodes - size - 1.0)
    node, fraction = int(place), place - int(place)
    if half == 0:
        for n in range(len(rows)):
            row = table[rows[n], node:]
            for g in range(size):
                profile[g] += sign * ((1.0 - fraction) * row[g] + fraction * row[g + 1])
    elif len(rows):
        first = max(node - half, 0)
        total = np.zeros(min(node + size + 1 + half, n_nodes) - first)
        for n in range(len(rows)):
            row = table[rows[n], first:]
            for e in range(len(total)):
                total[e] += row[e]
        _add_blurred(profile, sign, total, node - first, fraction, blur)


@kernel(fastmath=True, _nrt=False)
def _mode(profile: Floats, precision: float) -> tuple[int, float]:
    middle, best, highest = len(profile) // 2, 0, -1e300
    for g in range(len(profile)):
        value = profile[g] - 0.5 * precision * STEP**2 * (g - middle) ** 2
        if value > highest:
            best, highest = g, value
    return min(max(best, 1), len(profile) - 2), highest


@kernel(fastmath=True, _nrt=False)
def _estimate(profile: Floats, precision: float, estimator: int) -> tuple[float, float]:
    """The estimate, from the profile's middle, and its variance. An infinite ML gives the MAP."""
    best, highest = _mode(profile, 0.0 if estimator == ML else precision)
    if estimator == ML:
        if highest > max(profile[0], profile[-1]) + 1e-6:
            precision = 0.0
        else:
            best, highest = _mode(profile, precision)
    middle = len(profile) // 2
    at = STEP * (best - middle)
    slope = (profile[best + 1] - profile[best - 1]) / (2 * STEP) - precision * at
    bend = (2 * profile[best] - profile[best + 1] - profile[best - 1]) / STEP**2
    variance = 1.0 / (max(bend, 1e-6) + precision)
    if estimator != EAP or variance < STEP**2:
        return at + min(max(slope * variance, -STEP), STEP), variance
    mass = first = second = 0.0
    for g in range(len(profile)):
        x = STEP * (g - middle)
        fall = profile[g] - 0.5 * precision * x * x - highest
        if fall > -_NEGLIGIBLE:
            weight = math.exp(fall)
            mass += weight
            first += weight * x
            second += weight * x * x
    return first / mass, second / mass - (first / mass) ** 2


@kernel()
def revise(
    profile: Floats,
    table: Floats,
    rows: Indices,
    blur: Floats,
    old_count: int,
    old_centre: float,
    count: int,
    centre: float,
    precision: float,
    estimator: int,
) -> tuple[float, float]:
    """Bring one evaluation's part of a profile up to date, and estimate anew.

    ``table`` holds the log probability of each item and category on the grid of ``eta``, and
    ``rows`` are the evaluation's answers in it. The first ``old_count`` were added before, with the
    profile's middle at ``eta = old_centre``. The prior is centred on that middle.
    """
    first = old_count
    if len(blur) > 1 or centre != old_centre:
        _add(profile, -1.0, table, rows[:old_count], old_centre, blur)
        first = 0
    _add(profile, 1.0, table, rows[first:count], centre, blur)
    return _estimate(profile, precision, estimator)
