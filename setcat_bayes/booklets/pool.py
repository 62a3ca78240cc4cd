"""The items to be placed, gathered into units and blocks."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data import Source, dimensions_of, read_items
from setcat_bayes.errors import InputError


@dataclass(frozen=True, eq=False)
class Pool:
    """A lone item is a unit of one. A unit belongs to the dimension of most of its items."""

    items: pd.Index
    units: list[list[int]]  # the places of each unit's items, in the table's order
    unit_names: list[str]
    unit_block: NDArray[np.int64]
    blocks: list[str]  # the dimensions

    @classmethod
    def read(cls, source: Source, encoding: str = "utf-8") -> Self:
        table = read_items(source, encoding=encoding).reindex(columns=["dimension", "unit"])
        units: dict[tuple[bool, str], list[int]] = {}
        for place, (item, unit) in enumerate(table["unit"].items()):
            is_shared = isinstance(unit, str)
            units.setdefault((is_shared, unit if is_shared else str(item)), []).append(place)
        first = [(*dimensions_of(cell), "theta")[0] for cell in table["dimension"]]
        homes = [Counter(first[i] for i in unit).most_common(1)[0][0] for unit in units.values()]
        unit_block, blocks = pd.factorize(np.array(homes, dtype=object))
        names = [name for _, name in units]
        return cls(table.index, list(units.values()), names, unit_block, list(blocks))

    @cached_property
    def unit_size(self) -> NDArray[np.int64]:
        return np.array([len(unit) for unit in self.units])

    @cached_property
    def item_unit(self) -> NDArray[np.int64]:
        unit = np.empty(len(self.items), dtype=np.int64)
        unit[np.concatenate(self.units)] = np.repeat(np.arange(len(self.units)), self.unit_size)
        return unit

    @cached_property
    def item_block(self) -> NDArray[np.int64]:
        return self.unit_block[self.item_unit]

    def items_of(self, units: NDArray[np.int64] | list[int]) -> list[int]:
        return [item for unit in units for item in self.units[unit]]


def require_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, got {value!r}.")
