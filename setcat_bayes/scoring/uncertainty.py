"""Widening people's posteriors by what is uncertain in the bank.

The target is the average, over the bank's draws, of the posterior given each draw. A draw moves
the posterior at the bank's values by one Fisher-scoring step; the steps' mean, their spread and
the mean change of curvature are added to the moments. All draws are handled at once, in lanes.
"""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.irt.lanes import FUSED, fill_slope_and_information
from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Answers, Items, own
from setcat_bayes.scoring.posterior import Rows
from setcat_bayes.scoring.priors import Backgrounds, prior_coefficients, prior_covariances

_DRAWS_USED = 95  # with the values, a whole number of vector instructions


class Lanes(NamedTuple):
    """The bank's values, then its draws, along the last axis."""

    loads: NDArray[np.bool_]  # (items, dimensions)
    slopes: Floats
    intercepts: Floats
    guessing: Floats
    unit_loading: Floats  # (items, lanes)
    position_effect: Floats
    coefficients: Floats
    precisions: Floats

    @classmethod
    def of(cls, bank: Bank, draws: Parameters) -> Self:
        chosen = np.linspace(0, bank.n_draws - 1, min(_DRAWS_USED, bank.n_draws)).astype(int)
        draws = _recentred(draws.map(lambda part: part[chosen]), bank.values)
        values, drawn = bank.values.present(), draws.present()
        both = Parameters(**{n: np.concatenate([v[None], drawn[n]]) for n, v in values.items()})
        nothing = np.zeros(len(chosen) + 1)
        testlet_sd = np.column_stack(
            [nothing if both.testlet_sd is None else both.testlet_sd, nothing]
        )
        parts = (
            both.slopes,
            both.intercepts,
            both.guessing,
            both.slopes.sum(axis=-1) * testlet_sd[:, bank.item_testlet],
            nothing if both.position_effect is None else both.position_effect,
            prior_coefficients(both),
            np.linalg.inv(prior_covariances(both)),
        )
        loads = np.ascontiguousarray(both.slopes.any(axis=0))
        return cls(loads, *(own(np.moveaxis(part, 0, -1)) for part in parts))


def _recentred(draws: Parameters, values: Parameters) -> Parameters:
    """Move a few draws so that they average to the mean of all, which removes their own error."""
    moved = {}
    for name, part in draws.present().items():
        target, average = getattr(values, name), part.mean(axis=0)
        if name.endswith("covariance"):
            change = np.linalg.cholesky(target) @ np.linalg.inv(np.linalg.cholesky(average))
            moved[name] = change @ part @ change.swapaxes(-1, -2)
        elif name == "guessing":
            moved[name] = np.clip(part + (target - average), part / 2, (1 + part) / 2)
        else:
            moved[name] = part + (target - average)
    return replace(draws, **moved)


@kernel(fastmath=FUSED)
def widen_block(
    bank: Lanes,
    items: Items,
    answers: Answers,
    rows: Rows,
    backgrounds: Backgrounds,
    effects: Floats,
    mean: Floats,
    covariance: Floats,
) -> Floats:
    """Add the bank's uncertainty to posterior moments that were found at its values.

    Returns each person's strain: the size of the steps, in SDs, times the relative change of
    curvature. One step is enough only where this is small.
    """
    strain = np.empty(len(mean))
    size, n = mean.shape[1], len(bank.position_effect)
    # Rows and columns: the dimensions, the current unit's effect, and the gradient.
    u, gradient = size, size + 1
    system, lanes = np.empty((size + 1, size + 2, n)), np.empty((5, n))
    loading, used = np.empty((size + 1, n)), np.empty(size + 1, dtype=np.int64)
    for p in range(len(mean)):
        _start_from_prior(bank, backgrounds.design[p], backgrounds.group[p], mean[p], system, lanes)
        end = answers.start[p + 1]
        for i in range(answers.start[p], end):
            j, unit, n_used = answers.item[i], rows.unit[i], 0
            position = answers.position[i]
            for r in range(n):
                lanes[0, r] = -bank.position_effect[r] * position
            for d in range(size + 1):
                if d < size and bank.loads[j, d]:
                    source, value = bank.slopes[j, d], mean[p, d]
                elif d == u and unit >= 0:
                    row = rows.first_unit[p] + unit
                    source, value = bank.unit_loading[j], effects[row, size]
                    for e in range(size):
                        value += effects[row, e] * mean[p, e]
                else:
                    continue
                for r in range(n):
                    loading[n_used, r] = source[r]
                    lanes[0, r] += source[r] * value
                used[n_used] = d
                n_used += 1
            fill_slope_and_information(
                lanes, bank.intercepts[j], items.n_categories[j], bank.guessing[j],
                answers.category[i],
            )  # fmt: skip
            for a in range(n_used):
                _add_product(system[used[a], gradient], 1.0, loading[a], lanes[1])
                for r in range(n):
                    lanes[3, r] = loading[a, r] * lanes[2, r]
                for b in range(n_used):
                    _add_product(system[used[a], used[b]], 1.0, loading[b], lanes[3])
            if unit >= 0 and (i == end - 1 or rows.unit[i + 1] != unit):
                _shift(system[u, gradient], -system[u, gradient, 0])
                _shift(system[u, u], 1.0)
                _pivot(system, u, lanes)
                for d in range(size + 2):
                    for r in range(n):
                        system[u, d, r] = system[min(d, u), u, r] = 0.0
        for d in range(size):
            _shift(system[d, gradient], -system[d, gradient, 0])
        for d in range(size):
            _pivot(system, d, lanes)
        strain[p] = _add_to_moments(system, mean[p], covariance[p])
    return strain


@kernel(fastmath=FUSED)
def _start_from_prior(
    bank: Lanes, design: Floats, group: int, at: Floats, system: Floats, lanes: Floats
) -> None:
    size, n = len(at), system.shape[2]
    for d in range(size + 1):
        for e in range(size + 2):
            for r in range(n):
                system[d, e, r] = 0.0
    for e in range(size):
        for r in range(n):
            lanes[0, r] = -at[e]
        for term in range(len(design)):
            value = design[term]
            if value != 0.0:
                for r in range(n):
                    lanes[0, r] += value * bank.coefficients[term, e, r]
        for d in range(size):
            precision = bank.precisions[group, d, e]
            for r in range(n):
                system[d, e, r] = precision[r]
            _add_product(system[d, size + 1], 1.0, precision, lanes[0])


@kernel(fastmath=FUSED)
def _pivot(system: Floats, k: int, lanes: Floats) -> None:
    """One step of Gauss-Jordan inversion in every lane, which also solves for the last column."""
    n_rows, n_columns, n = system.shape
    for r in range(n):
        lanes[0, r] = 1.0 / system[k, k, r]
        system[k, k, r] = 1.0
    for e in range(n_columns):
        for r in range(n):
            system[k, e, r] *= lanes[0, r]
    for d in range(n_rows - 1):
        if d != k:
            for r in range(n):
                lanes[0, r] = system[d, k, r]
                system[d, k, r] = 0.0
            for e in range(n_columns):
                _add_product(system[d, e], -1.0, system[k, e], lanes[0])


@kernel(fastmath={"contract", "reassoc"})
def _add_to_moments(system: Floats, mean: Floats, covariance: Floats) -> float:
    size, n = len(mean), system.shape[2]
    step, strain = size + 1, 0.0
    for d in range(size):
        total = moves = changes = 0.0
        for r in range(n):
            total += system[d, step, r]  # lane 0, the values, does not move
            moves += system[d, step, r] ** 2
            changes += (system[d, d, r] - system[d, d, 0]) ** 2
        strain = max(strain, math.sqrt(moves * changes / covariance[d, d]) / (n * system[d, d, 0]))
        mean[d] += total / (n - 1)
        _shift(system[d, step], -total / (n - 1))
        for e in range(d + 1):
            total = 0.0
            for r in range(1, n):
                total += system[d, e, r] + system[d, step, r] * system[e, step, r]
            covariance[d, e] += total / (n - 1) - system[d, e, 0]
            covariance[e, d] = covariance[d, e]
    return strain


@kernel(fastmath=FUSED)
def _add_product(total: Floats, sign: float, first: Floats, second: Floats) -> None:
    for r in range(len(total)):
        total[r] += sign * first[r] * second[r]


@kernel()
def _shift(values: Floats, by: float) -> None:
    for r in range(len(values)):
        values[r] += by
