"""Raters who tick the same box all the way down."""

import math

import numpy as np

from setcat_bayes.bank import Bank
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.latent import Ratings
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.irt.response import Floats, Indices, probabilities
from setcat_bayes.jit import kernel

_GRID = np.linspace(-12, 12, 49)  # theta - gamma, about the ratees' mean
_HARSHNESS = np.linspace(-4.5, 4.5, 25)  # in SDs
_TILTS = (0.0, 1.0, 3.0, 8.0, 30.0)
_LEAST_SHARE = 0.5


def straight_lining(beliefs: Beliefs) -> tuple[Floats, Floats]:
    """Each rater's share of evaluations with one answer throughout, and its p-value.

    The p-value is the chance of that many for a rater of *any* harshness from the population,
    on the same ratees and items. The rater's own estimate would not do: it runs off to excuse a
    row of top marks. Raters with less than half such evaluations get 1.
    """
    answers, ratings = beliefs.answers, beliefs.structure
    assert isinstance(ratings, Ratings)
    pair, n_pairs, n_raters = ratings.sitting, len(ratings.rater), len(ratings.rater_group)
    boxes = _boxes(answers.bank)
    box = boxes[answers.item, answers.category].astype(float)
    counts = np.bincount(pair, minlength=n_pairs) > 1
    flat = counts & (totals(pair, (box - means(pair, box, n_pairs)[pair]) ** 2, n_pairs) == 0)
    n_flat = totals(ratings.rater, flat, n_raters)
    share = ratio(n_flat, totals(ratings.rater, counts, n_raters))
    p, suspect = np.ones(n_raters), share >= _LEAST_SHARE
    if suspect.any():
        examined = counts & suspect[ratings.rater]
        chance = _chance_of_flat(beliefs, ratings, boxes, examined)
        owner = (suspect.cumsum() - 1)[ratings.rater[examined]]
        # Chernoff's bound on the count, which is exact when every evaluation is flat.
        bounds = [
            totals(owner, np.log1p(chance * math.expm1(tilt)), int(suspect.sum()))
            - tilt * n_flat[suspect, None]
            for tilt in _TILTS
        ]
        weights = np.exp(-0.5 * _HARSHNESS**2)
        p[suspect] = np.exp(np.min(bounds, axis=0)) @ weights / weights.sum()
    return share, p


def _boxes(bank: Bank) -> Indices:
    """Where on the form each category stands, so that a reversed item counts as it was shown."""
    boxes = np.zeros(bank.values.intercepts.shape, dtype=np.int64)
    for j, scale in enumerate(bank.scales):
        boxes[j, : scale.n_categories] = np.argsort(list(dict.fromkeys(scale.categories)))
    return boxes


def _chance_of_flat(
    beliefs: Beliefs, ratings: Ratings, boxes: Indices, examined: np.ndarray
) -> Floats:
    """``(examined pairs, _HARSHNESS)``: the probability that all answers are in one box."""
    answers, values = beliefs.answers, beliefs.answers.bank.values
    size, width = boxes.shape
    grid, n_categories = _GRID + values.mean[0], answers.bank.n_categories
    item_parameters = answers.item_arguments(values)[2:]
    by_category = probabilities(
        np.tile(grid, size), np.arange(size).repeat(len(grid)), *item_parameters
    ).reshape(size, len(grid), width)
    by_box = np.zeros((size, width, len(grid)))
    item, category = np.nonzero(np.arange(width) < n_categories[:, None])
    by_box[item, boxes[item, category]] = by_category[item, :, category]

    kept = np.flatnonzero(examined[ratings.sitting])
    kept = kept[np.argsort(ratings.sitting[kept], kind="stable")]
    starts = np.append(0, np.bincount(ratings.sitting)[examined].cumsum())
    flat = _summed_products(by_box, answers.item[kept], starts)

    theta, variance = (part[examined] for part in ratings.ratees_seen_by_others(beliefs.solution))
    blur = np.exp(-0.5 * np.subtract.outer(grid, grid) ** 2 / (variance.mean() + 1e-6))
    log_flat = np.log(flat @ (blur / blur.sum(axis=0)) + 1e-300)
    known = means(ratings.sitting, beliefs.offset, len(examined))[examined]
    eta = (theta + known)[:, None] - _HARSHNESS * math.sqrt(ratings.rater_variance[0])
    place = np.interp(eta, grid, np.arange(len(grid)))
    below = np.minimum(place.astype(int), len(grid) - 2)
    low, high = (np.take_along_axis(log_flat, node, axis=1) for node in (below, below + 1))
    return np.exp(low + (place - below) * (high - low))


@kernel()
def _summed_products(by_box: Floats, item: Indices, starts: Indices) -> Floats:
    """Per evaluation and node: over the boxes, the sum of the product over its items."""
    _, width, n_nodes = by_box.shape
    out, product = np.zeros((len(starts) - 1, n_nodes)), np.empty(n_nodes)
    for v in range(len(starts) - 1):
        for box in range(width):
            for g in range(n_nodes):
                product[g] = 1.0
            for n in range(starts[v], starts[v + 1]):
                for g in range(n_nodes):
                    product[g] *= by_box[item[n], box, g]
            for g in range(n_nodes):
                out[v, g] += product[g]
    return out
