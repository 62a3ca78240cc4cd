"""Local searches that even out positions and pairs, by lowering sums of squared counts."""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.jit import kernel

type Integers = NDArray[np.int64]

# Positions come before pairs within a dimension, and those before pairs across dimensions.
_POSITION_WEIGHT, _WITHIN_WEIGHT = 1 << 32, 1 << 12
_DIFFERENCE_WORK = 30_000_000  # counts updated, whatever the size of the design
_PATIENCE = 10  # the search ends when this part of its work has brought no gain


@kernel()
def _draw(state: Integers, below: int) -> int:
    """A Lehmer generator, which leaves NumPy's and numba's global states alone."""
    state[0] = state[0] * 48271 % 2147483647
    return state[0] % below


@kernel()
def _count_differences(counts: Integers, base: Integers, place: int, end: int, sign: int) -> int:
    """Add or remove one member's differences from those before ``end``; return the change."""
    change = 0
    for other in range(end):
        if other != place:
            gap = abs(base[place] - base[other])
            for difference in (gap, len(counts) - gap):
                change += 2 * sign * counts[difference] + 1
                counts[difference] += sign
    return change


@kernel()
def even_differences(bases: Integers, modulus: int, seed: int) -> None:
    """Anneal the base blocks, in place, until all their differences are about equally frequent."""
    n_bases, width = bases.shape
    if width < 2 or width == modulus:
        return
    state = np.full(1, seed % 2147483646 + 1)
    counts = np.zeros(modulus, dtype=np.int64)
    cost = 0
    for row in range(n_bases):
        for place in range(width):
            cost += _count_differences(counts, bases[row], place, place, 1)
    even, extra = divmod(n_bases * width * (width - 1), modulus - 1)
    floor = (modulus - 1) * even**2 + extra * (2 * even + 1)
    best, best_cost = bases.copy(), cost
    steps = min(_DIFFERENCE_WORK // (4 * width), 2000 * n_bases * width * modulus)
    for step in range(steps):
        if best_cost <= floor:
            break
        base = bases[_draw(state, n_bases)]
        place, member = _draw(state, width), _draw(state, modulus)
        is_new = True
        for other in range(width):
            is_new &= base[other] != member
        if not is_new:
            continue
        former = base[place]
        change = _count_differences(counts, base, place, width, -1)
        base[place] = member
        change += _count_differences(counts, base, place, width, 1)
        temperature = 2.5 - 2.0 * step / steps
        if change <= 0 or _draw(state, 1 << 20) < (1 << 20) * math.exp(-change / temperature):
            cost += change
        else:
            _count_differences(counts, base, place, width, -1)
            base[place] = former
            _count_differences(counts, base, place, width, 1)
        if cost < best_cost:
            best, best_cost = bases.copy(), cost
    for row in range(n_bases):
        for place in range(width):
            bases[row, place] = best[row, place]


@kernel()
def _count_run(
    booklet: Integers,
    start: int,
    size: int,
    sign: int,
    block: Integers,
    positions: Integers,
    pairs: NDArray[np.int16],
) -> int:
    """Add or remove a run of items' positions and pairs; return the change in cost."""
    change = 0
    for place in range(start, start + size):
        item = booklet[place]
        change += _POSITION_WEIGHT * (2 * sign * positions[item, place] + 1)
        positions[item, place] += sign
        for other in range(len(booklet)):
            if other < place or other >= start + size:
                low, high = min(item, booklet[other]), max(item, booklet[other])
                weight = _WITHIN_WEIGHT if block[low] == block[high] else 1
                change += weight * (2 * sign * pairs[low, high] + 1)
                pairs[low, high] += sign
    return change


@kernel()
def _is_edge(booklet: Integers, place: int, group: Integers) -> bool:
    """Whether a new unit or block, whichever ``group`` gives, may start at ``place``."""
    return place == 0 or place == len(booklet) or group[booklet[place - 1]] != group[booklet[place]]


@kernel()
def _next_edge(booklet: Integers, place: int, group: Integers) -> int:
    place += 1
    while not _is_edge(booklet, place, group):
        place += 1
    return place


@kernel()
def _fits(giver: Integers, start: int, taker: Integers, at: int, size: int) -> bool:
    """Whether the run's items are new to the booklet that takes them, outside the run they oust."""
    for place in range(start, start + size):
        for other in range(len(taker)):
            if taker[other] == giver[place] and not at <= other < at + size:
                return False
    return True


@kernel()
def _exchange(
    first: Integers,
    start: int,
    second: Integers,
    at: int,
    size: int,
    block: Integers,
    positions: Integers,
    pairs: NDArray[np.int16],
) -> int:
    """Swap two runs between booklets. Doing it again undoes it."""
    change = 0
    for sign in (-1, 1):
        change += _count_run(first, start, size, sign, block, positions, pairs)
        change += _count_run(second, at, size, sign, block, positions, pairs)
        for step in range(size if sign < 0 else 0):
            first[start + step], second[at + step] = second[at + step], first[start + step]
    return change


@kernel()
def _rotate(booklet: Integers, start: int, end: int, by: int, positions: Integers) -> int:
    """Move the first ``by`` items of a run to its end; return the change in the positions' cost."""
    run = booklet[start:end].copy()
    change = 0
    for step in range(end - start):
        place, item = start + step, run[(step + by) % len(run)]
        change += 1 - 2 * positions[booklet[place], place]
        positions[booklet[place], place] -= 1
        change += 1 + 2 * positions[item, place]
        positions[item, place] += 1
        booklet[place] = item
    return change


@kernel()
def even_out(booklets: Integers, unit: Integers, block: Integers, work: int, seed: int) -> None:
    """Improve a design in place. Units stay whole, blocks stay put, and items keep their totals.

    A step swaps whole units or a whole block between two booklets, or reorders units in a block.
    """
    n_booklets, length = booklets.shape
    state = np.full(1, seed % 2147483646 + 1)
    positions = np.zeros((len(unit), length), dtype=np.int64)
    pairs = np.zeros((len(unit), len(unit)), dtype=np.int16)
    for row in range(n_booklets):
        _count_run(booklets[row], 0, length, 1, block, positions, pairs)
    patience, gained_at = work // _PATIENCE, work
    while work > 0 and gained_at - work < patience:
        work -= 10
        row, other_row = _draw(state, n_booklets), _draw(state, n_booklets)
        first, second, move = booklets[row], booklets[other_row], _draw(state, 4)
        start = _draw(state, length)
        if not _is_edge(first, start, unit):
            continue
        end, block_end = _next_edge(first, start, unit), _next_edge(first, start, block)
        if move == 0:
            stop = end + _draw(state, block_end - end + 1)
            if _is_edge(first, stop, unit):
                change = _rotate(first, start, stop, end - start, positions)
                if change > 0:
                    _rotate(first, start, stop, stop - end, positions)
                elif change < 0:
                    gained_at = work
            work -= 4 * (stop - start)
            continue
        if move == 1 and _is_edge(first, start, block):
            end = block_end
        at, size = (_draw(state, length) if move == 2 else start), end - start
        if (
            row == other_row
            or block[first[start]] != block[second[at]]
            or at + size > block_end
            or _next_edge(second, at, block) != block_end
            or not (_is_edge(second, at, unit) and _is_edge(second, at + size, unit))
        ):
            continue
        work -= 10 * size * length
        if _fits(first, start, second, at, size) and _fits(second, at, first, start, size):
            change = _exchange(first, start, second, at, size, block, positions, pairs)
            if change > 0:
                _exchange(first, start, second, at, size, block, positions, pairs)
            elif change < 0:
                gained_at = work
