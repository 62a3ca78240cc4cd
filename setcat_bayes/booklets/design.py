"""A finished design, and how well it is balanced."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import ceil, factorial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.booklets.pool import Pool
from setcat_bayes.data import Factor, Responses, Scale, components
from setcat_bayes.data.wording import counted, span

# Answers per item and country: the least for a first calibration, and enough for a stable one.
LEAST_ANSWERS, STABLE_ANSWERS = 100, 500


@dataclass(frozen=True, eq=False)
class Design:
    pool: Pool
    booklets: list[list[int]]  # the places of each booklet's items in the pool, in order
    in_blocks: bool  # whether each booklet has one block per dimension
    notes: tuple[str, ...] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        """``booklet``, ``position`` and ``item``; booklets and positions count from 1."""
        booklet, position, item = self._entries
        return pd.DataFrame(
            {"booklet": booklet + 1, "position": position + 1, "item": self.pool.items[item]}
        )

    @cached_property
    def item_counts(self) -> NDArray[np.int64]:
        """How many booklets hold each item."""
        return np.bincount(self._entries[2], minlength=len(self.pool.items))

    def sample_size(self, answers_per_item: int) -> int:
        """The people needed for the rarest item, if the booklets are given out in turn."""
        return ceil(answers_per_item * len(self.booklets) / int(self.item_counts.min()))

    def summary(self) -> str:
        """The balance that was reached, and the sample that the design needs."""
        lengths = np.array([len(booklet) for booklet in self.booklets])
        lines = [
            f"{counted(len(self.booklets), 'booklet')} of {span(lengths)} items, "
            f"from a pool of {len(self.pool.items):,}.",
            f"Booklets per item: {span(self.item_counts)}",
            *self._positions(),
            *self._orders(),
            *self._pairs(),
            f"Sample needed, per country or group: {self.sample_size(LEAST_ANSWERS):,} people for "
            f"{LEAST_ANSWERS} answers an item (the least), {self.sample_size(STABLE_ANSWERS):,} "
            f"for {STABLE_ANSWERS} (a stable calibration).",
            *self._links(),
            *self.notes,
        ]
        return "\n".join(lines)

    @cached_property
    def _entries(self) -> tuple[NDArray[np.int64], ...]:
        lengths = [len(booklet) for booklet in self.booklets]
        return (
            np.repeat(np.arange(len(lengths)), lengths),
            np.concatenate([np.arange(length) for length in lengths]),
            np.concatenate(self.booklets),
        )

    def _positions(self) -> list[str]:
        _, position, item = self._entries
        width = int(position.max()) + 1
        counts = np.bincount(item * width + position, minlength=len(self.pool.items) * width)
        means = np.bincount(item, position + 1) / self.item_counts
        return [
            f"Times that an item takes each position: {span(counts)} "
            f"(mean position {means.min():.1f} to {means.max():.1f})"
        ]

    def _orders(self) -> list[str]:
        if not self.in_blocks or len(self.pool.blocks) == 1:
            return []
        block = self.pool.item_block
        sizes = np.bincount(block[self.booklets[0]])
        orders = Counter(tuple(b for b, _ in groupby(block[items])) for items in self.booklets)
        return [
            "Blocks: "
            + ", ".join(f"{name} ({n})" for name, n in zip(self.pool.blocks, sizes, strict=True)),
            f"Block orders: {len(orders):,} of {factorial(len(sizes)):,}, each in "
            f"{span(np.array(list(orders.values())))} of the booklets",
        ]

    def _pairs(self) -> list[str]:
        """Pairs within a unit are always together, so they are left out."""
        n_items, block, unit = len(self.pool.items), self.pool.item_block, self.pool.item_unit
        together = np.zeros((n_items, n_items), dtype=np.uint16)
        for items in self.booklets:
            together[np.ix_(items, items)] += 1
        tallies = np.zeros((2, int(together.max()) + 1), dtype=np.int64)
        for item in range(n_items):
            others = np.flatnonzero(unit[:item] != unit[item])
            across = (block[others] != block[item]).astype(np.intp)
            np.add.at(tallies, (across, together[item, others]), 1)
        kinds = ("within a dimension", "across dimensions")
        return [_spread(kind, t) for kind, t in zip(kinds, tallies, strict=True) if t.any()]

    def _links(self) -> list[str]:
        booklet, _, item = self._entries
        answers = Responses(
            item=Factor(self.pool.items, item),
            person=Factor(pd.RangeIndex(len(self.booklets)), booklet),
            category=np.zeros_like(item),
            scales=(Scale.run(2),) * len(self.pool.items),
            attributes=pd.DataFrame(index=self.pool.items),
        )
        if (count := components(answers).count) == 1:
            return []
        return [
            f"Warning: the booklets form {count:,} groups with no item in common. "
            "Make them longer, or add booklets."
        ]


def _spread(kind: str, tally: NDArray[Any]) -> str:
    counts = np.flatnonzero(tally)
    mean = np.average(counts, weights=tally[counts])
    sd = np.sqrt(np.average((counts - mean) ** 2, weights=tally[counts]))
    return f"Booklets per pair of items {kind}: {span(counts)} (mean {mean:.2f}, SD {sd:.2f})"
