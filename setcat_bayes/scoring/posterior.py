"""The posteriors of a block of people, given one set of item values."""

from typing import NamedTuple

import numpy as np

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Answers, Items
from setcat_bayes.scoring.mode import climb_answers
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
    items: Items, answers: Answers, rows: Rows, prior_mean: Floats, mode: Floats, covariance: Floats
) -> None:
    """Move each person's ``mode`` uphill, and turn their prior covariance into the one there."""
    effects = np.empty((rows.first_unit[-1], mode.shape[1] + 2))
    for p in range(len(mode)):
        a, b = answers.start[p], answers.start[p + 1]
        climb_answers(
            answers.item[a:b], answers.category[a:b], rows.offset[a:b], rows.loadings[a:b],
            rows.unit[a:b], rows.unit_loading[a:b],
            items.intercepts, items.n_categories, items.guessing, prior_mean[p],
            mode[p], covariance[p], effects[rows.first_unit[p] : rows.first_unit[p + 1]],
        )  # fmt: skip
