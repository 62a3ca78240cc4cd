"""How long each dimension's block is, and which units it holds in each booklet."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.booklets.pool import Pool
from setcat_bayes.booklets.search import even_differences
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

_MAX_REFILLS = 5000


def block_lengths(pool: Pool, length: int) -> list[int]:
    """Lengths as equal as the pools and the units allow, adding up to ``length``."""
    best: dict[int, tuple[int, list[int]]] = {0: (0, [])}  # total: sum of squares, lengths
    for block in range(len(pool.blocks)):
        options = _possible_lengths(pool.unit_size[pool.unit_block == block], 2 * length)
        extended: dict[int, tuple[int, list[int]]] = {}
        for total, (cost, lengths) in best.items():
            for option in options:
                if total + option > 2 * length:
                    break
                if cost + option**2 < extended.get(total + option, (np.inf,))[0]:
                    extended[total + option] = (cost + option**2, [*lengths, option])
        best = extended
    if length in best:
        return best[length][1]
    nearest = sorted(sorted(best, key=lambda total: abs(total - length))[:2])
    largest = int(np.argmax(pool.unit_size))
    advice = f"The nearest lengths that work are {listed(nearest)}." if nearest else "Allow more."
    if pool.unit_size[largest] > 1:
        advice += (
            f" The largest unit, {quoted(pool.unit_names[largest])}, has "
            f"{pool.unit_size[largest]} items; a unit can be split in the items table."
        )
    raise InputError(
        f"Booklets of length {length} cannot hold a block of whole units for each of the "
        f"dimensions {listed(pool.blocks)}, with every item used. {advice}"
    )


def _possible_lengths(sizes: NDArray[np.int64], most: int) -> list[int]:
    """The lengths that whole units can fill exactly, whichever one of them is included."""
    possible = (1 << most + 1) - 1  # bit n stands for the length n
    for included in set(sizes.tolist()):
        sums = 1 << included
        for size in (Counter(sizes.tolist()) - Counter([included])).elements():
            sums |= sums << size
        possible &= sums
    return [length for length in range(1, most + 1) if possible >> length & 1]


def fill_blocks(
    sizes: NDArray[np.int64], length: int, slot: NDArray[np.int64], rng: np.random.Generator
) -> list[NDArray[np.int64]]:
    """One dimension's units in each booklet; ``slot`` says where in the booklet the block comes."""
    if len(set(sizes.tolist())) > 1:
        return _packed(sizes, length, len(slot), rng)
    return list(_cyclic(len(sizes), length // int(sizes[0]), slot, rng))


def _cyclic(
    n_units: int, width: int, slot: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """Blocks in cycles: adding 0, 1, 2... to a base block puts every unit once in every place.

    Two units then meet as often as their difference occurs in the base blocks. With one cycle
    and all differences equally frequent, this is a Youden square.
    """
    cycles, rest = np.divmod(np.bincount(slot), n_units)
    bases = np.array([rng.permutation(n_units)[:width] for _ in range(cycles.sum())])
    if len(bases):
        even_differences(bases, n_units, int(rng.integers(2**31)))
    blocks = np.empty((len(slot), width), dtype=np.int64)
    dealt = 0
    for place, own in enumerate(np.split(bases, np.cumsum(cycles)[:-1])):
        rows = [base + np.arange(n_units)[:, None] for base in own]
        if rest[place]:
            # An incomplete cycle deals the units out column by column, so their totals stay even.
            steps = np.arange(width) * rest[place]
            steps += steps // np.lcm(rest[place], n_units)
            rows.append(dealt + steps + np.arange(rest[place])[:, None])
            dealt += width * rest[place]
        if rows:
            blocks[slot == place] = rng.permutation(np.concatenate(rows) % n_units)
    return rng.permutation(n_units)[blocks]


def _packed(
    sizes: NDArray[np.int64], length: int, n_blocks: int, rng: np.random.Generator
) -> list[NDArray[np.int64]]:
    """Fill each block with the least used units, then refill blocks until their use is even."""
    used = np.zeros(len(sizes), dtype=np.int64)
    blocks = [np.empty(0, dtype=np.int64)] * n_blocks
    for step in range(n_blocks + _MAX_REFILLS):
        if step >= n_blocks and np.ptp(used) <= bool(n_blocks * length % sizes.sum()):
            break
        block = step % n_blocks
        used[blocks[block]] -= 1
        # Noise below 1 breaks ties; a unit that is still unused outweighs all else.
        cost = sizes * used - (used == 0) * length * n_blocks + rng.random(len(sizes)) / length
        blocks[block] = rng.permutation(_cheapest_fill(sizes, cost, length))
        used[blocks[block]] += 1
    return blocks


def _cheapest_fill(sizes: NDArray[np.int64], cost: NDArray[np.float64], length: int) -> list[int]:
    """The units of least total cost whose sizes add up to ``length``: a knapsack."""
    order = np.argsort(cost)
    candidates = np.concatenate([order[sizes[order] == s][: length // s] for s in np.unique(sizes)])
    cheapest = np.append(0.0, np.full(length, np.inf))
    taken = np.zeros((len(candidates), length + 1), dtype=bool)
    for row, unit in zip(taken, candidates, strict=True):
        size = sizes[unit]
        with_unit = cheapest[:-size] + cost[unit]
        row[size:] = with_unit < cheapest[size:]
        cheapest[size:] = np.minimum(cheapest[size:], with_unit)
    chosen = []
    for row, unit in zip(taken[::-1], candidates[::-1], strict=True):
        if row[length]:
            chosen.append(int(unit))
            length -= sizes[unit]
    return chosen
