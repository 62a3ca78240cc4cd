"""The provisional posterior that drives selection, updated after every answer.

It is normal. Row 0 of ``belief`` is its centre and the other rows its covariance. Each testlet
met so far has a row ``(b, a, v)`` of effects: its standardised effect is ``N(a + b·theta, v)``.
``answers`` has the rows item, category and position.
"""

import numpy as np

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Items
from setcat_bayes.scoring.mode import climb_answers
from setcat_bayes.scoring.moments import TOLERANCE, absorb_answers


@kernel()
def _design(
    items: Items, centre: float, answers: Indices, n: int
) -> tuple[Floats, Floats, Indices, Floats, Indices]:
    """The answers in the terms of `absorb_answers`, and last the testlets that they have met."""
    offset, loadings = np.empty(n), np.empty((n, items.slopes.shape[1]))
    unit, unit_loading = np.empty(n, dtype=np.int64), np.empty(n)
    testlets, n_met = np.empty(n, dtype=np.int64), 0
    for i in range(n):
        j, total = answers[0, i], 0.0
        offset[i] = -items.position_effect * (answers[2, i] - centre)
        for d in range(loadings.shape[1]):
            loadings[i, d] = items.slopes[j, d]
            total += items.slopes[j, d]
        unit[i], unit_loading[i] = -1, 0.0
        if items.testlet[j] >= 0:
            testlets[n_met], unit[i] = items.testlet[j], 0
            while testlets[unit[i]] != items.testlet[j]:
                unit[i] += 1
            n_met = max(n_met, unit[i] + 1)
            unit_loading[i] = total * items.testlet_sd[items.testlet[j]]
    return offset, loadings, unit, unit_loading, testlets[:n_met]


@kernel()
def update_mode(
    items: Items, centre: float, answers: Indices, n: int, prior: Floats, belief: Floats
) -> tuple[Indices, Floats]:
    """Move ``belief`` to the posterior mode, with the inverse of the information there."""
    offset, loadings, unit, unit_loading, testlets = _design(items, centre, answers, n)
    effects = np.empty((len(testlets), len(belief) + 1))
    _copy(prior[1:], belief[1:])
    climb_answers(
        answers[0][:n], answers[1][:n], offset, loadings, unit, unit_loading,
        items.intercepts, items.n_categories, items.guessing,
        prior[0], belief[0], belief[1:], effects,
    )  # fmt: skip
    return testlets, effects


@kernel()
def update_moments(
    items: Items, centre: float, answers: Indices, n: int, prior: Floats, belief: Floats
) -> tuple[Indices, Floats]:
    """Set ``belief`` to the posterior mean and covariance."""
    offset, loadings, unit, unit_loading, testlets = _design(items, centre, answers, n)
    effects = np.empty((len(testlets), len(belief) + 1))
    _copy(prior, belief)
    absorb_answers(
        answers[0][:n], answers[1][:n], offset, loadings, unit, unit_loading,
        items.intercepts, items.n_categories, items.guessing,
        belief[0], belief[1:], effects, TOLERANCE,
    )  # fmt: skip
    return testlets, effects


@kernel()
def _copy(source: Floats, target: Floats) -> None:
    for d in range(len(source)):
        for e in range(source.shape[1]):
            target[d, e] = source[d, e]
