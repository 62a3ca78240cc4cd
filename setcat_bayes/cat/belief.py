"""The provisional posterior that drives selection, updated after every answer.

It is normal. Row 0 of ``belief`` is its centre and the other rows its covariance. Each testlet
met so far has a row ``(b, a, v)`` of effects: its standardised effect is ``N(a + b·theta, v)``.
``answers`` has the rows item, category and position.
"""

import numpy as np

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Items
from setcat_bayes.scoring.linear import invert
from setcat_bayes.scoring.mode import fill_mode
from setcat_bayes.scoring.moments import TOLERANCE, absorb_answers


@kernel()
def _design(
    items: Items, centre: float, answers: Indices, n: int
) -> tuple[Floats, Indices, Floats, Indices]:
    """The testlets met, and per answer its offset, its place among them and its loading there."""
    offset, unit, unit_loading = np.empty(n), np.empty(n, dtype=np.int64), np.empty(n)
    testlets, n_met = np.empty(n, dtype=np.int64), 0
    for i in range(n):
        j = answers[0, i]
        offset[i] = -items.position_effect * (answers[2, i] - centre)
        unit[i], unit_loading[i] = -1, 0.0
        if items.testlet[j] >= 0:
            testlets[n_met], unit[i] = items.testlet[j], 0
            while testlets[unit[i]] != items.testlet[j]:
                unit[i] += 1
            n_met = max(n_met, unit[i] + 1)
            for slope in items.slopes[j]:
                unit_loading[i] += slope * items.testlet_sd[items.testlet[j]]
    return offset, unit, unit_loading, testlets[:n_met]


@kernel()
def update_mode(
    items: Items, centre: float, answers: Indices, n: int, prior: Floats, belief: Floats
) -> tuple[Indices, Floats]:
    """Move ``belief`` to the posterior mode, with the inverse of the information there."""
    offset, unit, unit_loading, testlets = _design(items, centre, answers, n)
    size = belief.shape[1]
    wide = size + len(testlets)
    loadings, precision = np.zeros((n, wide)), np.zeros((wide, wide))
    vectors, spread = np.zeros((4, wide)), np.empty((wide, wide))
    prior_mean, mode = vectors[2], vectors[3]
    for d in range(wide):
        precision[d, d] = 1.0
    for d in range(size):
        prior_mean[d], mode[d] = prior[0, d], belief[0, d]
        for e in range(size):
            precision[d, e] = prior[1 + d, e]
        for i in range(n):
            loadings[i, d] = items.slopes[answers[0, i], d]
    for i in range(n):
        if unit[i] >= 0:
            loadings[i, size + unit[i]] = unit_loading[i]
    invert(precision, precision)
    fill_mode(
        answers[0][:n], answers[1][:n], offset, loadings,
        items.intercepts, items.n_categories, items.guessing,
        prior_mean, precision, mode, spread, vectors,
    )  # fmt: skip
    for d in range(size):
        belief[0, d] = mode[d]
        for e in range(size):
            belief[1 + d, e] = spread[d, e]
    effects = np.empty((len(testlets), size + 2))
    if len(testlets):
        # Given theta the effects are independent, so each is read off its row of the precision.
        invert(spread, precision)
    for t in range(len(testlets)):
        variance = 1.0 / precision[size + t, size + t]
        effects[t, size], effects[t, size + 1] = mode[size + t], variance
        for d in range(size):
            effects[t, d] = -variance * precision[size + t, d]
            effects[t, size] -= effects[t, d] * mode[d]
    return testlets, effects


@kernel()
def update_moments(
    items: Items, centre: float, answers: Indices, n: int, prior: Floats, belief: Floats
) -> tuple[Indices, Floats]:
    """Set ``belief`` to the posterior mean and covariance."""
    offset, unit, unit_loading, testlets = _design(items, centre, answers, n)
    size = belief.shape[1]
    loadings, effects = np.empty((n, size)), np.empty((len(testlets), size + 2))
    for d in range(size):
        for e in range(size + 1):
            belief[e, d] = prior[e, d]
        for i in range(n):
            loadings[i, d] = items.slopes[answers[0, i], d]
    absorb_answers(
        answers[0][:n], answers[1][:n], offset, loadings, unit, unit_loading,
        items.intercepts, items.n_categories, items.guessing,
        belief[0], belief[1:], effects, TOLERANCE,
    )  # fmt: skip
    return testlets, effects
