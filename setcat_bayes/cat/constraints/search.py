"""Find a good whole-number shadow test within a fixed amount of work.

The budget is counted in nodes and not in seconds, so that a replayed session makes the same
choices on any machine. The session's last shadow test is always there to fall back on.
"""

import numpy as np

from setcat_bayes.cat.constraints.linear import TOLERANCE, Constraints, Matrix
from setcat_bayes.cat.constraints.solver import INTEGER_TOLERANCE, Relaxation, rounded
from setcat_bayes.cat.progress import Mask
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

SMALL_POOL = 400
PRICED_ITEMS = 350
MAX_NODES = 30
GAP = 0.04  # of the best item's score
CORE_ITEMS = 100  # beyond the test's length
SPARE_UNITS = 1


class Search:
    def __init__(self, constraints: Constraints) -> None:
        self._constraints, self._matrix = constraints, constraints.matrix
        self._starts = self._matrix.starts()
        self._members = [np.flatnonzero(constraints.unit == u) for u in range(constraints.n_units)]

    def best(self, cost: Floats, lower: Floats, upper: Floats, known: Mask | None) -> Mask | None:
        """Improve on ``known``. In a large pool, only the promising columns are tried."""
        core = upper > 0
        if self._constraints.n_items > SMALL_POOL:
            if (prices := self._prices(cost, lower, upper, known)) is None:
                return known
            core &= self._promising(cost, lower, upper, prices)
        if known is not None:
            known = self._polished(known, cost, lower, upper)
            core |= known
        columns = np.flatnonzero(core)
        floor = -np.inf if known is None else float(cost[known].sum())
        n_items = int(core[: self._constraints.n_items].sum())
        found = _branch_and_bound(
            self._restricted(core), cost[columns], lower[columns], n_items, floor
        )
        if found is None:
            return known
        chosen = np.zeros(len(cost), dtype=np.bool_)
        chosen[columns[found]] = True
        return self._polished(chosen, cost, lower, upper)

    def swap_in(self, chosen: Mask, item: int, lower: Floats) -> Mask | None:
        """The test with ``item`` in place of one that is not fixed, if that keeps the rules."""
        if not chosen[item]:
            only = np.zeros(len(chosen))
            only[item] = 1.0
            chosen = self._polished(chosen, only, lower, only)
        return chosen if chosen[item] else None

    def _polished(self, chosen: Mask, cost: Floats, lower: Floats, upper: Floats) -> Mask:
        matrix, size, chosen = self._matrix, self._constraints.n_items, chosen.copy()
        entering = np.flatnonzero((upper[:size] > 0) & ~chosen[:size])
        _swap_for_better(
            chosen,
            np.flatnonzero(chosen[:size] & (lower[:size] == 0)),
            entering[np.argsort(-cost[entering], kind="stable")],
            cost,
            matrix.times(chosen),
            (self._starts, matrix.row, matrix.value, matrix.lower, matrix.upper),
        )
        return chosen

    def _prices(
        self, cost: Floats, lower: Floats, upper: Floats, known: Mask | None
    ) -> Floats | None:
        """What a place under each rule is worth, from the relaxation on a sample of the pool.

        The sample is the best items, a spread of the others, and a known test.
        """
        matrix, size, sample = self._matrix, self._constraints.n_items, upper > 0
        if known is not None:
            others = _top(np.flatnonzero(sample[:size]), cost, size)[PRICED_ITEMS:]
            sample[others] = np.arange(len(others)) % (len(others) // PRICED_ITEMS + 1) == 0
            sample |= known
        kept = sample[matrix.column]
        part = matrix._replace(
            row=matrix.row[kept],
            column=(sample.cumsum() - 1)[matrix.column[kept]],
            value=matrix.value[kept],
            n_columns=int(sample.sum()),
        )
        relaxation = Relaxation(part, cost[sample], lower[sample], upper[sample])
        return None if relaxation.solve() is None else relaxation.row_prices()

    def _promising(self, cost: Floats, lower: Floats, upper: Floats, prices: Floats) -> Mask:
        """The columns worth most once their use of each rule is paid for."""
        constraints, size = self._constraints, self._constraints.n_items
        prices = np.where(np.append(constraints.is_unit, False), 0.0, prices)
        worth = (cost - self._matrix.transposed_times(prices))[:size]
        worth[upper[:size] == 0] = -1e9
        worth[lower[:size] == 1] = 1e6
        core = lower == 1
        singles = np.flatnonzero(constraints.unit < 0)
        core[_top(singles, worth, constraints.length + CORE_ITEMS)] = True
        runs, values = [], np.zeros(constraints.n_units)
        for unit, (least, most) in enumerate(constraints.unit_bounds.T.tolist()):
            runs.append(_top(self._members[unit], worth, 3 * most))
            best = worth[runs[-1][:most]]
            values[unit] = best[:least].sum() + np.maximum(best[least:], 0).sum()
        wanted = min(constraints.max_units, constraints.length)
        if lower[size:].sum() < wanted:
            wanted += SPARE_UNITS
        for unit in _top(np.arange(len(values)), values, wanted):
            core[runs[unit]] = core[size + unit] = True
        return core

    def _restricted(self, core: Mask) -> Matrix:
        """The problem on the core's columns, tightened: no item is taken more than its unit."""
        constraints, matrix, place = self._constraints, self._matrix, core.cumsum() - 1
        kept = core[matrix.column]
        used = np.zeros(len(matrix.lower), dtype=np.bool_)
        used[matrix.row[kept]] = True
        used |= (matrix.lower > 0) | (matrix.upper < 0)
        unit_column = constraints.n_items + constraints.unit
        tied = np.flatnonzero(core[: constraints.n_items] & (constraints.unit >= 0))
        tied = tied[core[unit_column[tied]]]
        ties, ones = used.sum() + np.arange(len(tied)), np.ones(len(tied))
        column = place[np.concatenate([matrix.column[kept], tied, unit_column[tied]])]
        order = np.argsort(column, kind="stable")
        return Matrix(
            row=np.concatenate([(used.cumsum() - 1)[matrix.row[kept]], ties, ties])[order],
            column=column[order],
            value=np.concatenate([matrix.value[kept], ones, -ones])[order],
            lower=np.append(matrix.lower[used], -np.inf * ones),
            upper=np.append(matrix.upper[used], 0 * ones),
            n_columns=int(core.sum()),
        )


def _top(among: Indices, worth: Floats, n: int) -> Indices:
    return among[np.argsort(-worth[among], kind="stable")[:n]]


def _branch_and_bound(
    matrix: Matrix, cost: Floats, fixed: Floats, n_items: int, floor: float
) -> Mask | None:
    """Depth first, rounding up first and units before items. Only a test above ``floor`` counts."""
    relaxation = Relaxation(matrix, cost, fixed, np.ones(len(cost)))
    stack, best = [(np.inf, fixed, np.ones(len(cost)))], None
    for _ in range(MAX_NODES):
        while stack and stack[-1][0] <= floor + GAP:
            stack.pop()
        if not stack:
            break
        _, lower, upper = stack.pop()
        relaxation.set_bounds(lower, upper)
        if (x := relaxation.solve()) is None or (value := float((cost * x).sum())) <= floor + GAP:
            continue
        fractional = (x > INTEGER_TOLERANCE) & (x < 1 - INTEGER_TOLERANCE)
        if not fractional.any():
            if (chosen := rounded(matrix, x)) is not None:
                best, floor = chosen, value
            continue
        if fractional[n_items:].any():
            fractional[:n_items] = False
        column = int((x.round(6) * fractional).argmax())
        without, taken = upper.copy(), lower.copy()
        without[column], taken[column] = 0.0, 1.0
        stack += [(value, lower, without), (value, taken, upper)]
    return best


type Columns = tuple[Indices, Indices, Floats, Floats, Floats]


@kernel()
def _add_column(activity: Floats, columns: Columns, column: int, sign: float) -> None:
    starts, row, value, _, _ = columns
    for entry in range(starts[column], starts[column + 1]):
        activity[row[entry]] += sign * value[entry]


@kernel()
def _rows_hold(activity: Floats, columns: Columns, column: int) -> bool:
    starts, row, _, lower, upper = columns
    for entry in range(starts[column], starts[column + 1]):
        r = row[entry]
        if activity[r] < lower[r] - TOLERANCE / 2 or activity[r] > upper[r] + TOLERANCE / 2:
            return False
    return True


@kernel()
def _swap_for_better(
    chosen: Mask,
    loose: Indices,
    entering: Indices,
    cost: Floats,
    activity: Floats,
    columns: Columns,
) -> None:
    """Let each entering item, best first, replace the worst loose item that it can."""
    for item in entering:
        worst = -1
        _add_column(activity, columns, item, 1.0)
        for place in range(len(loose)):
            other = loose[place]
            if cost[other] < cost[item if worst < 0 else loose[worst]]:
                _add_column(activity, columns, other, -1.0)
                if _rows_hold(activity, columns, other) and _rows_hold(activity, columns, item):
                    worst = place
                _add_column(activity, columns, other, 1.0)
        leaving = item if worst < 0 else loose[worst]
        _add_column(activity, columns, leaving, -1.0)
        if worst >= 0:
            chosen[leaving], chosen[item], loose[worst] = False, True, item
