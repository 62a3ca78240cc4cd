"""Shadow tests for counts on two crossed attributes, the commonest blueprint.

Such a test is a flow from the levels of one attribute, through items, to the levels of the other.
Adding items along the most valuable path gives the exact optimum, far sooner than a solver does.
"""

import math
from typing import Self

import numpy as np

from setcat_bayes.cat.constraints.linear import Constraints
from setcat_bayes.cat.progress import Mask
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

MAX_CELLS = 2500
_NEGLIGIBLE = 1e-9


class Crossing:
    def __init__(self, constraints: Constraints, *partitions: tuple[Indices, Indices]) -> None:
        bounds = [constraints.count_bounds(rows) for rows, _ in partitions]
        self._length, self._n_first = constraints.length, len(bounds[0][0])
        # The levels of both attributes are numbered in one run.
        self._levels = np.stack([partitions[0][1], self._n_first + partitions[1][1]])
        self._bounds = np.concatenate(bounds, axis=1)

    @classmethod
    def of(cls, constraints: Constraints) -> Self | None:
        """None unless the constraints are just two sets of counts, neither overlapping itself."""
        first = constraints.areas
        second = constraints.partition(np.setdiff1d(np.flatnonzero(constraints.is_count), first[0]))
        sizes = len(first[0]), len(second[0])
        if sum(sizes) < len(constraints.labels) or sizes[0] * sum(sizes) > MAX_CELLS:
            return None
        return cls(constraints, first, second)

    def best(self, cost: Floats, lower: Floats, upper: Floats) -> Mask | None:
        chosen = lower == 1.0
        found = _complete(
            self._levels, self._n_first, self._bounds, self._length, cost, lower, upper, chosen
        )
        return chosen if found else None


@kernel()
def _complete(
    levels: Indices,
    n_first: int,
    bounds: Indices,
    length: int,
    cost: Floats,
    lower: Floats,
    upper: Floats,
    chosen: Mask,
) -> bool:
    """Fill ``chosen`` up to the length by successive longest paths. False if no test exists."""
    n_levels = bounds.shape[1]
    count, via = np.zeros(n_levels, dtype=np.int64), np.zeros(n_levels, dtype=np.int64)
    moves, gain = np.zeros(2 * n_first * n_levels, dtype=np.int64), np.zeros(n_levels)
    urgency = 1.0  # the worth of an item towards a minimum: more than any path can gain
    for j in range(len(cost)):
        urgency = max(urgency, 2.0 * n_levels * abs(cost[j]))
        if chosen[j]:
            count[levels[0, j]] += 1
            count[levels[1, j]] += 1
            length -= 1
    for _ in range(length):
        n_moves = _list_moves(levels, n_levels, cost, lower, upper, chosen, moves)
        for level in range(n_levels):
            via[level], gain[level] = -1, -math.inf
            if level < n_first and count[level] < bounds[1, level]:
                gain[level] = urgency * (count[level] < bounds[0, level])
        for _ in range(n_levels):
            changed = False
            for j in moves[:n_moves]:
                # An item joins in the direction of the flow, and leaves against it.
                side = 1 if chosen[j] else 0
                start, end = levels[side, j], levels[1 - side, j]
                reached = gain[start] + (-cost[j] if chosen[j] else cost[j])
                if reached > gain[end] + _NEGLIGIBLE:
                    gain[end], via[end], changed = reached, j, True
            if not changed:
                break
        at, most = -1, -math.inf
        for level in range(n_first, n_levels):
            total = gain[level] + urgency * (count[level] < bounds[0, level])
            if count[level] < bounds[1, level] and total > most:
                at, most = level, total
        if at < 0:
            return False
        count[at] += 1
        for _ in range(n_levels):
            item = via[at]
            if item >= 0:
                chosen[item] = not chosen[item]
                at = levels[0, item] + levels[1, item] - at
        if via[at] >= 0:
            return False  # rounding made a cycle look gainful
        count[at] += 1
    holds = length >= 0
    for level in range(n_levels):
        holds &= bounds[0, level] <= count[level] <= bounds[1, level]
    return holds


@kernel()
def _list_moves(
    levels: Indices,
    n_levels: int,
    cost: Floats,
    lower: Floats,
    upper: Floats,
    chosen: Mask,
    moves: Indices,
) -> int:
    """Put each cell's best item to add and worst to drop at the front of ``moves``."""
    for slot in range(len(moves)):
        moves[slot] = -1
    for j in range(len(cost)):
        if lower[j] < upper[j]:
            slot = 2 * (levels[0, j] * n_levels + levels[1, j]) + chosen[j]
            if moves[slot] < 0 or (cost[j] > cost[moves[slot]]) != chosen[j]:
                moves[slot] = j
    n_moves = 0
    for slot in range(len(moves)):
        if moves[slot] >= 0:
            moves[n_moves] = moves[slot]
            n_moves += 1
    return n_moves
