"""The posteriors of a block of people, given one set of item values."""

from typing import NamedTuple

import numpy as np

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Answers, Items
from setcat_bayes.scoring.linear import invert
from setcat_bayes.scoring.mode import fill_mode
from setcat_bayes.scoring.moments import absorb_answers


class Rows(NamedTuple):
    """Per answer: ``eta = loadings·theta + unit_loading u[unit] + offset``; ``u ~ N(0, 1)``."""

    loadings: Floats
    offset: Floats
    unit: Indices  # counted within the person; -1 for none
    unit_loading: Floats
    first_unit: Indices  # (people + 1,)


@kernel()
def lay_out(items: Items, answers: Answers) -> Rows:
    n, size, people = len(answers.item), items.slopes.shape[1], len(answers.start) - 1
    loadings, offset, unit_loading = np.empty((n, size)), np.empty(n), np.empty(n)
    unit, first_unit = np.empty(n, dtype=np.int64), np.empty(people + 1, dtype=np.int64)
    first_unit[0] = 0
    for p in range(people):
        n_units, current = 0, -1
        for i in range(answers.start[p], answers.start[p + 1]):
            j, total = answers.item[i], 0.0
            for d in range(size):
                loadings[i, d] = items.slopes[j, d]
                total += items.slopes[j, d]
            offset[i] = -items.position_effect * answers.position[i]
            testlet = items.testlet[j]
            if testlet >= 0 and testlet != current:
                n_units, current = n_units + 1, testlet
            unit[i] = n_units - 1 if testlet >= 0 else -1
            unit_loading[i] = total * items.testlet_sd[testlet] if testlet >= 0 else 0.0
        first_unit[p + 1] = first_unit[p] + n_units
    return Rows(loadings, offset, unit, unit_loading, first_unit)


@kernel()
def absorb_block(
    items: Items, answers: Answers, rows: Rows, mean: Floats, covariance: Floats, tolerance: float
) -> Floats:
    """Turn each person's prior moments into posterior ones, and return their units' effects."""
    effects = np.empty((rows.first_unit[-1], mean.shape[1] + 2))
    for p in range(len(mean)):
        a, b = answers.start[p], answers.start[p + 1]
        absorb_answers(
            answers.item[a:b], answers.category[a:b], rows.offset[a:b], rows.loadings[a:b],
            rows.unit[a:b], rows.unit_loading[a:b],
            items.intercepts, items.n_categories, items.guessing,
            mean[p], covariance[p], effects[rows.first_unit[p] : rows.first_unit[p + 1]], tolerance,
        )  # fmt: skip
    return effects


@kernel()
def climb_block(
    items: Items, answers: Answers, rows: Rows, start: Floats, mean: Floats, covariance: Floats
) -> None:
    """Turn each person's prior moments into the mode nearest ``start`` and its covariance."""
    size = mean.shape[1]
    for p in range(len(mean)):
        a, b = answers.start[p], answers.start[p + 1]
        wide = size + rows.first_unit[p + 1] - rows.first_unit[p]
        loadings, precision = np.zeros((b - a, wide)), np.zeros((wide, wide))
        prior_mean, mode, spread = np.zeros(wide), np.zeros(wide), np.empty((wide, wide))
        for d in range(wide):
            precision[d, d] = 1.0
        for d in range(size):
            prior_mean[d], mode[d] = mean[p, d], start[p, d]
            for e in range(size):
                precision[d, e] = covariance[p, d, e]
            for i in range(a, b):
                loadings[i - a, d] = rows.loadings[i, d]
        for i in range(a, b):
            if rows.unit[i] >= 0:
                loadings[i - a, size + rows.unit[i]] = rows.unit_loading[i]
        invert(precision, precision)
        fill_mode(
            answers.item[a:b], answers.category[a:b], rows.offset[a:b], loadings,
            items.intercepts, items.n_categories, items.guessing,
            prior_mean, precision, mode, spread, np.empty((2, wide)),
        )  # fmt: skip
        for d in range(size):
            mean[p, d] = mode[d]
            for e in range(size):
                covariance[p, d, e] = spread[d, e]
