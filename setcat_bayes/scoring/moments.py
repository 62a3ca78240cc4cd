"""One person's posterior mean and covariance, by expectation propagation (Minka, 2001).

Answers whose loadings are proportional form one site, which is integrated exactly on a grid.
One dimension is therefore exact, and a bank of between-item loadings needs one site per
dimension. Testlet effects stay out of the matrices: each is held as a normal distribution given
the dimensions, so time grows in proportion to their number.
"""

import math

import numpy as np

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.grid import MOST_NODES, Sites, tilted_moments

TOLERANCE = 1e-4  # on the changes of a sweep, in SDs; the next sweep's would be far smaller
_MOST_SWEEPS = 60
_UNDAMPED_SWEEPS = 10
_SITES_SEARCHED = 48  # for a matching direction; a missed match only costs a little accuracy


@kernel()
def absorb_answers(
    item: Indices,
    category: Indices,
    offset: Floats,
    loadings: Floats,
    unit: Indices,
    unit_loading: Floats,
    intercepts: Floats,
    n_categories: Indices,
    guessing: Floats,
    mean: Floats,
    covariance: Floats,
    effects: Floats,
    tolerance: float,
) -> None:
    """Turn ``mean`` and ``covariance`` from the prior's into the posterior's.

    An answer with ``unit[i] >= 0`` also loads on that standard normal effect ``u``. Its row of
    ``effects`` receives ``(b, a, v)``, meaning ``u | theta ~ N(a + b·theta, v)``.
    """
    size = len(mean)
    for t in range(len(effects)):
        for d in range(size + 2):
            effects[t, d] = 1.0 if d == size + 1 else 0.0
    sites, n_sites = _find_sites(loadings, unit, unit_loading)
    natural = np.empty((n_sites, 2))  # each site's precision, and precision times mean
    for site in range(n_sites):
        natural[site, 0] = natural[site, 1] = 0.0
    direction, reach = np.empty(size), np.empty(size)

    for sweep in range(_MOST_SWEEPS):
        change = 0.0
        for site in range(n_sites):
            i = sites.first[site]
            t = unit[i]
            # The site's predictor is direction·theta + N(shift, noise).
            weight = unit_loading[i] if t >= 0 else 0.0
            shift = weight * effects[t, size] if t >= 0 else 0.0
            noise = weight * weight * effects[t, size + 1] if t >= 0 else 0.0
            for d in range(size):
                direction[d] = loadings[i, d] + (weight * effects[t, d] if t >= 0 else 0.0)
            centre, variance = shift, noise
            for d in range(size):
                reach[d] = 0.0
                for e in range(size):
                    reach[d] += covariance[d, e] * direction[e]
                centre += direction[d] * mean[d]
                variance += direction[d] * reach[d]
            others = 1.0 / variance - natural[site, 0]
            if not 1e-9 < others * variance < math.inf:
                continue  # guessing can leave the other sites without a proper distribution
            new_centre, new_variance = tilted_moments(
                sites, site, (centre / variance - natural[site, 1]) / others, 1.0 / others,
                item, category, offset, intercepts, n_categories, guessing,
            )  # fmt: skip
            move, growth = new_centre - centre, new_variance - variance
            change = max(change, abs(move) / math.sqrt(variance), abs(growth) / variance)
            if sweep >= _UNDAMPED_SWEEPS:
                move, growth = 0.5 * move, 0.5 * growth
            precision = 1.0 / (variance + growth) - 1.0 / variance
            pull = (centre + move) / (variance + growth) - centre / variance
            natural[site, 0] += precision
            natural[site, 1] += pull
            for d in range(size):
                mean[d] += reach[d] * move / variance
                for e in range(size):
                    covariance[d, e] += reach[d] * reach[e] * growth / (variance * variance)
            if t >= 0:
                gain = weight * effects[t, size + 1] / (1.0 + precision * noise)
                for d in range(size):
                    effects[t, d] -= gain * precision * direction[d]
                effects[t, size] += gain * (pull - precision * shift)
                effects[t, size + 1] /= 1.0 + precision * noise
        if change < tolerance or n_sites == 1:
            break


@kernel()
def _find_sites(loadings: Floats, unit: Indices, unit_loading: Floats) -> tuple[Sites, int]:
    n, size = loadings.shape
    first, following = np.empty(n, dtype=np.int64), np.empty(n, dtype=np.int64)
    n_nodes, scale, span = np.empty(n, dtype=np.int64), np.empty(n), np.empty((n, 3))
    n_sites = 0
    for i in range(n):
        largest = 0
        for d in range(size):
            if abs(loadings[i, d]) > abs(loadings[i, largest]):
                largest = d
        if loadings[i, largest] == 0.0:
            continue
        matches = False
        for site in range(n_sites - 1, max(n_sites - _SITES_SEARCHED, 0) - 1, -1):
            head = first[site]
            if unit[head] != unit[i] or loadings[head, largest] == 0.0:
                continue
            ratio = loadings[i, largest] / loadings[head, largest]
            gap = abs(unit_loading[i] - ratio * unit_loading[head]) if unit[i] >= 0 else 0.0
            for d in range(size):
                gap += abs(loadings[i, d] - ratio * loadings[head, d])
            matches = gap < 1e-12 * abs(loadings[i, largest])
            if matches:
                scale[i], following[i] = ratio, following[head]
                following[head], span[site, 2] = i, max(span[site, 2], abs(ratio))
                break
        if not matches:
            first[n_sites], n_nodes[n_sites], scale[i], following[i] = i, 0, 1.0, -1
            span[n_sites, 2] = 1.0
            n_sites += 1
    log_likelihood, lanes = np.empty((n_sites, MOST_NODES)), np.empty((5, MOST_NODES))
    return Sites(first, following, scale, n_nodes, span, log_likelihood, lanes), n_sites
