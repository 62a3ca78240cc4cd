"""The two-level booklet design: a block per dimension, and balanced items within each block."""

from itertools import permutations
from math import ceil, factorial, lcm

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.booklets.blocks import block_lengths, fill_blocks
from setcat_bayes.booklets.design import Design
from setcat_bayes.booklets.pool import Pool, require_whole
from setcat_bayes.booklets.search import even_out
from setcat_bayes.data import Source
from setcat_bayes.errors import InputError

MAX_BOOKLETS = 20_000
MAX_LENGTH = 500
_MOST_FOR_EXACTNESS = 2_000  # booklets; a field trial could hardly use each of more
_ALL_ORDERS_UP_TO = 6  # dimensions
_WORK_PER_PLACE, _MAX_WORK = 100_000, 500_000_000


def balanced_booklets(
    items: Source,
    length: int,
    *,
    booklets: int | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Design:
    """Booklets of ``length`` items, with one block for each dimension and units kept together.

    By default there are as few as it takes to use every order of the blocks equally often, and to
    put each item (or unit) of a dimension equally often in every position. Pairs of items then
    meet about equally often. `Design.summary` says what balance was reached.
    """
    pool = Pool.read(items, encoding)
    require_whole("seed", seed, 0, 2**63)
    require_whole("length", length, 1, min(len(pool.items), MAX_LENGTH))
    lengths = block_lengths(pool, length)
    rng = np.random.default_rng(seed)
    units = [np.flatnonzero(pool.unit_block == block) for block in range(len(lengths))]
    notes: list[str] = []
    if booklets is None:
        booklets, notes = _number_of_booklets(pool, units)
    require_whole("The number of booklets", booklets, 1, MAX_BOOKLETS)

    orders = _block_orders(len(lengths), booklets, rng)
    slots = np.argsort(orders, axis=1)
    filled = [
        [own[block] for block in fill_blocks(pool.unit_size[own], size, slot, rng)]
        for own, size, slot in zip(units, lengths, slots.T, strict=True)
    ]
    design = np.array(
        [
            pool.items_of(np.concatenate([filled[block][booklet] for block in order]))
            for booklet, order in enumerate(orders)
        ]
    )
    if len(np.unique(design)) < len(pool.items):
        raise InputError(
            f"{booklets:,} booklets of {length} items leave some of the {len(pool.items):,} "
            "items out. Allow more booklets, or longer ones."
        )
    work = min(_WORK_PER_PLACE * design.size, _MAX_WORK)
    even_out(design, pool.item_unit, pool.item_block, work, int(rng.integers(2**31)))
    if len(set(lengths)) > 1:
        notes.append("The blocks differ in length, so positions cannot be balanced exactly.")
    if pool.unit_size.max() > 1:
        notes.append("Units stay whole and in order, so their items cannot take every position.")
    return Design(pool, design.tolist(), in_blocks=True, notes=tuple(notes))


def _number_of_booklets(pool: Pool, units: list[NDArray[np.intp]]) -> tuple[int, list[str]]:
    n_blocks = len(units)
    n_orders = factorial(n_blocks) if n_blocks <= _ALL_ORDERS_UP_TO else n_blocks
    # Units of one size cycle as single items do; mixed sizes need a cycle as long as the pool.
    cycles = [
        n_blocks
        * (len(own) if np.ptp(pool.unit_size[own]) == 0 else int(pool.unit_size[own].sum()))
        for own in units
    ]
    exact = lcm(n_orders, *cycles)
    near = n_orders * min(ceil(max(cycles) / n_orders), MAX_BOOKLETS // n_orders)
    if exact <= max(_MOST_FOR_EXACTNESS, near):
        return exact, []
    return near, [f"Exact balance would take {exact:,} booklets."]


def _block_orders(n_blocks: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Orders in groups of rotations, so that any number of booklets balances the blocks' places."""
    if n_blocks <= _ALL_ORDERS_UP_TO:
        starts = [(0, *rest) for rest in permutations(range(1, n_blocks))]
    else:
        starts = [tuple(rng.permutation(n_blocks)) for _ in range(ceil(count / n_blocks))]
    orders = np.array([np.roll(start, -turn) for start in starts for turn in range(n_blocks)])
    return orders[np.arange(count) % len(orders)]
