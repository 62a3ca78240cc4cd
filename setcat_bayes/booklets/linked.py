"""Linked forms: the pool is cut into subsets, and each form joins one subset to the next."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.booklets.design import Design
from setcat_bayes.booklets.pool import Pool, require_whole
from setcat_bayes.data import Source
from setcat_bayes.errors import InputError


def linked_forms(
    items: Source,
    length: int | None = None,
    *,
    forms: int | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Design:
    """A ring of forms in which neighbours share half their items, and every item is in two.

    Give the most items that a form may have, or the number of forms; by default there are ten.
    Subsets are alike in their dimensions. A subset comes first in one form and, with its units
    in reverse order, last in another, so that items have much the same mean position.
    """
    pool = Pool.read(items, encoding)
    require_whole("seed", seed, 0, 2**63)
    if len(pool.units) < 3:
        raise InputError("Linked forms need at least 3 items or units.")
    if length is not None:
        require_whole("length", length, 2, len(pool.items))
    if forms is None and length is not None:
        counts = range(max(3, ceil(2 * len(pool.items) / length)), len(pool.units) + 1)
        counts = counts[:: max(1, len(counts) // 50)] if len(pool.units) > 500 else counts
    else:
        forms = 10 if forms is None else forms
        require_whole("The number of forms", forms, 3, len(pool.units))
        counts = range(forms, forms + 1)
    for count in counts:
        subsets = _subsets(pool, count, np.random.default_rng(seed))
        booklets = [
            pool.items_of([*first, *reversed(second)])
            for first, second in zip(subsets, [*subsets[1:], subsets[0]], strict=True)
        ]
        if length is None or max(map(len, booklets)) <= length:
            return Design(pool, booklets, in_blocks=False)
    raise InputError(
        f"Linked forms of at most {length} items cannot hold each of these {len(pool.items):,} "
        "items twice with their units whole. Allow longer forms, or more of them."
    )


def _subsets(pool: Pool, count: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    """Deal out the units, largest first, each to the emptiest subset that most lacks its kind."""
    load = np.zeros((count, len(pool.blocks)), dtype=np.int64)
    home = np.empty(len(pool.units), dtype=np.int64)
    shuffled = rng.permutation(len(pool.units))
    for unit in shuffled[np.lexsort([pool.unit_block[shuffled], -pool.unit_size[shuffled]])]:
        block, total = pool.unit_block[unit], load.sum(axis=1)
        has_room = total + pool.unit_size[unit] <= ceil(len(pool.items) / count)
        home[unit] = np.lexsort([total, np.where(has_room, load[:, block], 0), ~has_room])[0]
        load[home[unit], block] += pool.unit_size[unit]
    return [shuffled[home[shuffled] == subset] for subset in range(count)]
