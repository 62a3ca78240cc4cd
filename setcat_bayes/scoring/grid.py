"""The mean and variance of a normal density times a likelihood, along one direction.

The answers that share a direction form a site. Its likelihood is kept on an even grid, which is
moved, widened or refined until it holds all the mass and resolves every bend.
"""

import math
from typing import NamedTuple

from setcat_bayes.irt.lanes import (
    ANSWERS_PER_LOGARITHM,
    FUSED,
    add_log_probability,
    take_logarithms,
)
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.irt.vectorised import exp
from setcat_bayes.jit import kernel

MOST_NODES = 256
_FIRST_NODES = 48
_FIRST_REACH = 8.0  # SDs to either side
_MOST_GRIDS = 60
# Log densities below the peak: under which an end must lie, which a finer grid still covers,
# and within which bends count. The gap between the first two keeps the search from cycling.
_NEGLIGIBLE, _COVERED, _WEIGHTY = 17.0, 23.0, 7.0
_LARGEST_BEND = 0.8  # second difference of the log density; 1 is a spacing of one SD


class Sites(NamedTuple):
    """A person's answers, chained by direction: ``eta = scale[i] x + offset[i]``."""

    first: Indices  # per site: its first answer
    following: Indices  # per answer: the site's next one, or -1
    scale: Floats  # per answer
    n_nodes: Indices  # per site; 0 until it has a grid
    span: Floats  # (sites, 3): the lowest node, the spacing, and the largest absolute scale
    log_likelihood: Floats  # (sites, MOST_NODES)
    lanes: Floats  # (5, MOST_NODES): scratch


@kernel(fastmath=FUSED)
def tilted_moments(
    sites: Sites,
    site: int,
    mean: float,
    variance: float,
    item: Indices,
    category: Indices,
    offset: Floats,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
) -> tuple[float, float]:
    """The moments of ``N(mean, variance)`` times the likelihood of ``site``."""
    lanes, log_likelihood = sites.lanes, sites.log_likelihood
    n, low, spacing = sites.n_nodes[site], sites.span[site, 0], sites.span[site, 1]
    new = n == 0
    if new:
        reach = _FIRST_REACH * math.sqrt(variance)
        n, low, spacing = _FIRST_NODES, mean - reach, 2.0 * reach / (_FIRST_NODES - 1)
    peak, top, half_precision = 0.0, 0, 0.5 / variance
    for attempt in range(_MOST_GRIDS):
        if new:
            for g in range(n):
                lanes[1, g], lanes[2, g] = 0.0, 1.0
            i, count = sites.first[site], 0
            while i >= 0:
                start, step = offset[i] + sites.scale[i] * low, sites.scale[i] * spacing
                for g in range(n):
                    lanes[0, g] = start + step * g
                j = item[i]
                add_log_probability(
                    lanes, n, intercepts[j], n_categories[j], guessing[j], category[i]
                )
                i, count = sites.following[i], count + 1
                if i < 0 or count % ANSWERS_PER_LOGARITHM == 0:
                    take_logarithms(lanes, n)
            for g in range(n):
                log_likelihood[site, g] = lanes[1, g]
            sites.n_nodes[site], sites.span[site, 0], sites.span[site, 1] = n, low, spacing
        for g in range(n):
            distance = low + spacing * g - mean
            lanes[0, g] = log_likelihood[site, g] - half_precision * distance * distance
        peak = -math.inf
        for g in range(n):
            if lanes[0, g] > peak:
                peak, top = lanes[0, g], g
        if attempt == _MOST_GRIDS - 1:
            break
        lowest, highest, n_nodes = _better_grid(lanes, n, peak, spacing * sites.span[site, 2])
        if n_nodes == 0:
            break
        new, n = True, n_nodes
        low, spacing = low + spacing * lowest, spacing * (highest - lowest) / (n - 1)

    for g in range(n):
        lanes[1, g] = exp(lanes[0, g] - peak)
    total = first = second = 0.0
    for g in range(n):
        total += lanes[1, g]
        first += lanes[1, g] * (g - top)
        second += lanes[1, g] * (g - top) * (g - top)
    first /= total
    return low + spacing * (top + first), spacing * spacing * (second / total - first * first)


@kernel()
def _better_grid(lanes: Floats, n: int, peak: float, logits: float) -> tuple[int, int, int]:
    """The ends, in present nodes, and size of a better grid for ``lanes[0]``; size 0 if none.

    ``logits`` is how far the steepest item moves from node to node. The small step that guessing
    makes would otherwise hide between two nodes.
    """
    bend = logits * logits / 4.0
    for g in range(1, n - 1):
        if lanes[0, g] > peak - _WEIGHTY:
            bend = max(bend, abs(lanes[0, g - 1] - 2.0 * lanes[0, g] + lanes[0, g + 1]))
    cut_below, cut_above = lanes[0, 0] > peak - _NEGLIGIBLE, lanes[0, n - 1] > peak - _NEGLIGIBLE
    if bend <= _LARGEST_BEND and not cut_below and not cut_above:
        return 0, 0, 0
    lowest, highest = 0, n - 1
    while lowest < n - 2 and lanes[0, lowest + 1] < peak - _COVERED:
        lowest += 1
    while highest > lowest + 1 and lanes[0, highest - 1] < peak - _COVERED:
        highest -= 1
    if cut_below or cut_above:
        lowest -= n // 2 if cut_below else 0
        highest += n // 2 if cut_above else 0
    elif n == MOST_NODES and highest - lowest > 0.8 * n:
        return 0, 0, 0  # a cliff: no allowed grid does much better
    wanted = min((highest - lowest) * math.sqrt(2.5 * bend / _LARGEST_BEND), MOST_NODES - 1.0)
    return lowest, highest, max(32, 16 * (int(wanted) // 16 + 1))
