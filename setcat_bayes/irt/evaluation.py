r"""The likelihood of one evaluation: a rater's answers about a ratee, which share one ``eta``.

Rating items have slope 1, so the answers count only through their total:

.. math:: \log L(\eta) = \text{total} \cdot \eta - \sum_j A_j(\eta) + \text{constant}.

The log normalisers :math:`A_j` are tabulated once, and no answer needs its own ``exp``.
"""

import math

import numpy as np

from setcat_bayes.irt.normal import normal_rule
from setcat_bayes.irt.response import Floats, Indices, cumulants, fill_probabilities
from setcat_bayes.jit import kernel

STEP = 0.125  # logits between the nodes of every table; the middle node is at 0
NORMAL_NODES, NORMAL_WEIGHTS = normal_rule(9)
_FLAT_WEIGHTS = NORMAL_WEIGHTS * np.exp(NORMAL_NODES**2 / 2)
_MARGIN = 12.0  # this far past its last threshold, a log normaliser is a straight line
_WIDEST = 100.0


def table_grid(intercepts: Floats, n_categories: Indices, reach: float = 0.0) -> Floats:
    """Nodes that cover all items' thresholds, and at least ``±reach``."""
    used = np.arange(1, intercepts.shape[1]) < n_categories[:, None]
    needed = max(np.abs(np.diff(intercepts)[used]).max() + _MARGIN, reach)
    half = math.ceil(min(needed, _WIDEST) / STEP)
    return STEP * np.arange(-half, half + 1)


@kernel()
def normaliser_table(grid: Floats, intercepts: Floats, n_categories: Indices) -> Floats:
    """``(items, nodes, 2)``: the log normaliser, and its slope per `STEP`."""
    table = np.empty((len(intercepts), len(grid), 2))
    for j in range(len(intercepts)):
        for g in range(len(grid)):
            normaliser, expected, _ = cumulants(grid[g], intercepts[j], n_categories[j])
            table[j, g, 0] = normaliser
            table[j, g, 1] = expected * STEP
    return table


@kernel(inline="always")
def locate(eta: float, n_nodes: int) -> tuple[int, float]:
    """The node at or below ``eta`` and the fraction of a step beyond it, within the table."""
    place = min(max(eta / STEP + n_nodes // 2, 0.0), n_nodes - 1.0)
    node = min(int(place), n_nodes - 2)
    return node, place - node


@kernel(fastmath=True, _nrt=False)
def log_likelihood(
    eta: float, total: int, items: Indices, first: int, stop: int, table: Floats
) -> tuple[float, float, float]:
    """``log L`` of ``items[first:stop]``, its slope and its information, by cubic interpolation."""
    node, t = locate(eta, table.shape[1])
    g = np.uint64(node)
    h = np.uint64(node + 1)
    left = left_slope = right = right_slope = 0.0
    for n in range(first, stop):
        j = np.uint64(items[np.uint64(n)])
        left += table[j, g, 0]
        left_slope += table[j, g, 1]
        right += table[j, h, 0]
        right_slope += table[j, h, 1]
    square = 3.0 * (right - left) - 2.0 * left_slope - right_slope
    cube = left_slope + right_slope - 2.0 * (right - left)
    expected = (left_slope + t * (2.0 * square + 3.0 * t * cube)) / STEP
    beyond = eta - (node + t - table.shape[1] // 2) * STEP
    normaliser = left + t * (left_slope + t * (square + t * cube)) + beyond * expected
    information = max((2.0 * square + 6.0 * t * cube) / STEP**2, 0.0)
    return total * eta - normaliser, total - expected, information


@kernel(fastmath=True, _nrt=False)
def posterior_moments(
    mean: float, variance: float, total: int, items: Indices, first: int, stop: int, table: Floats
) -> tuple[float, float]:
    """The mean and variance of ``eta`` given a normal prior and the answers.

    Gauss–Hermite quadrature, centred near the mode.
    """
    precision = 1.0 / variance
    mode, low, high = mean, -1e3, 1e3
    peak = curvature = 0.0
    for _ in range(100):
        peak, slope, curvature = log_likelihood(mode, total, items, first, stop, table)
        peak -= 0.5 * precision * (mode - mean) ** 2
        slope -= precision * (mode - mean)
        curvature += precision
        step = slope / curvature
        if slope * step < 0.01:
            mode += step
            break
        if step > 0:
            low = mode
        else:
            high = mode
        mode += min(max(step, -2.0), 2.0)
        if not low < mode < high:
            mode = 0.5 * (low + high)
    sd = 1.0 / math.sqrt(curvature)
    mass = first_moment = second_moment = 0.0
    for q in range(len(NORMAL_NODES)):
        away = sd * NORMAL_NODES[q]
        value = log_likelihood(mode + away, total, items, first, stop, table)[0]
        value -= 0.5 * precision * (mode + away - mean) ** 2
        weight = _FLAT_WEIGHTS[q] * math.exp(value - peak)
        mass += weight
        first_moment += weight * away
        second_moment += weight * away * away
    shift = first_moment / mass
    return mode + shift, min(second_moment / mass - shift * shift, variance)


@kernel()
def match_evaluations(
    mean: Floats, variance: Floats, total: Indices, items: Indices, start: Indices, table: Floats
) -> Floats:
    """`posterior_moments` of every evaluation: ``(2, evaluations)``."""
    out = np.empty((2, len(mean)))
    for v in range(len(mean)):
        out[0, v], out[1, v] = posterior_moments(
            mean[v], variance[v], total[v], items, start[v], start[v + 1], table
        )
    return out


@kernel()
def log_likelihoods(
    eta: Floats, total: Indices, items: Indices, start: Indices, table: Floats
) -> Floats:
    """`log_likelihood` of every evaluation: ``(3, evaluations)``."""
    out = np.empty((3, len(eta)))
    for v in range(len(eta)):
        out[0, v], out[1, v], out[2, v] = log_likelihood(
            eta[v], total[v], items, start[v], start[v + 1], table
        )
    return out


@kernel(fastmath=True)
def equivalent_shifts(
    eta: Floats,
    items: Indices,
    start: Indices,
    intercepts: Floats,
    n_categories: Indices,
    changes: Floats,
) -> Floats:
    """The shift of each ``eta`` that moves its expected total as ``changes`` of intercepts do.

    ``changes`` is ``(items, categories, scenarios)``, and the result ``(evaluations, scenarios)``.
    """
    out = np.zeros((len(eta), changes.shape[2]))
    p = np.empty(intercepts.shape[1])
    for v in range(len(eta)):
        information = 1e-300
        for n in range(start[v], start[v + 1]):
            j = items[n]
            fill_probabilities(eta[v], intercepts[j], n_categories[j], 0.0, p)
            expected = 0.0
            for k in range(n_categories[j]):
                expected += k * p[k]
            for k in range(1, n_categories[j]):
                pull = (k - expected) * p[k]
                information += k * pull
                for s in range(changes.shape[2]):
                    out[v, s] += pull * changes[j, k, s]
        for s in range(changes.shape[2]):
            out[v, s] /= information
    return out
