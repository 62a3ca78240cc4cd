"""A blueprint as linear constraints on 0/1 variables: one per item, then one per unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from setcat_bayes.cat.progress import Mask
from setcat_bayes.irt.response import Floats, Indices

TOLERANCE = 1e-6


class Matrix(NamedTuple):
    """``lower <= A x <= upper``, with the entries of ``A`` in the order of their columns."""

    row: Indices
    column: Indices
    value: Floats
    lower: Floats
    upper: Floats
    n_columns: int

    def starts(self) -> Indices:
        return np.searchsorted(self.column, np.arange(self.n_columns + 1))

    def times(self, x: Floats | Mask) -> Floats:
        return np.bincount(self.row, self.value * x[self.column], len(self.lower))

    def transposed_times(self, y: Floats | Mask) -> Floats:
        return np.bincount(self.column, self.value * y[self.row], self.n_columns)


class Breach(NamedTuple):
    rule: str
    value: float
    min: float
    max: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Constraints:
    """The matrix has one row per label and then a last one, for the length."""

    matrix: Matrix
    length: int
    labels: tuple[str, ...]
    rule: Indices  # per label: the rule that it came from
    is_count: Mask  # per label: a count or share of the items that match
    is_unit: Mask  # per label: made for delivery by units
    shares: Floats  # (2, labels): the least and most share; NaN for other rules
    excluded: Mask  # per item
    usable: Mask  # per item: calibrated and not excluded
    unit: Indices  # per item: its unit's place among the unit variables, or -1
    unit_bounds: Indices  # (2, units): the least and most items in a unit's run
    max_units: int

    @property
    def n_items(self) -> int:
        return len(self.unit)

    @property
    def n_units(self) -> int:
        return self.matrix.n_columns - self.n_items

    @cached_property
    def has_shares(self) -> bool:
        return bool(np.isfinite(self.shares).any())

    @cached_property
    def areas(self) -> tuple[Indices, Indices]:
        """The content areas: the `partition` by all count rows."""
        return self.partition(np.flatnonzero(self.is_count))

    def partition(self, among: Indices) -> tuple[Indices, Indices]:
        """The first of these rows that share no item, and each item's place among them.

        Items in none of them have the place after the last.
        """
        rows: list[int] = []
        area = np.full(self.n_items, -1, dtype=np.int64)
        order = np.argsort(self.matrix.row, kind="stable")
        ends = np.searchsorted(self.matrix.row[order], np.arange(len(self.labels) + 1))
        for row in among.tolist():
            members = self.matrix.column[order[ends[row] : ends[row + 1]]]
            if (area[members] < 0).all():
                area[members] = len(rows)
                rows.append(row)
        return np.array(rows, dtype=np.int64), np.where(area < 0, len(rows), area)

    def area_bounds(self) -> tuple[Indices, Indices]:
        """The least and most items from each area, the rest included."""
        return self.count_bounds(self.areas[0])

    def count_bounds(self, rows: Indices) -> tuple[Indices, Indices]:
        lower = np.append(np.maximum(self.matrix.lower[rows], 0), 0)
        upper = np.append(np.minimum(self.matrix.upper[rows], self.length), self.length)
        return lower.astype(np.int64), upper.astype(np.int64)

    def needs_full_length(self) -> bool:
        rows, _ = self.areas
        return self.area_bounds()[0][:-1][np.isnan(self.shares[0, rows])].sum() >= self.length

    def variables(self, items: list[int] | Indices) -> Mask:
        """The 0/1 variables of a test made of ``items``."""
        x = np.zeros(self.matrix.n_columns, dtype=np.bool_)
        x[items] = True
        if self.n_units:
            units = self.unit[items]
            x[self.n_items + units[units >= 0]] = True
        return x

    def open_unit(self, given: list[int]) -> Mask | None:
        """The items of the unit to which the last given item belongs."""
        if not given or self.unit[given[-1]] < 0:
            return None
        return self.unit == self.unit[given[-1]]

    def breaches(self, items: list[int]) -> list[Breach]:
        """The rules that a test of just these items breaks. Shares are of its own length."""
        activity, lower, upper = self._standing(items)
        broken = (activity < lower - TOLERANCE) | (activity > upper + TOLERANCE)
        return [
            Breach(self.labels[row], activity[row], lower[row], upper[row])
            for row in np.flatnonzero(broken)
        ]

    def owed(self, given: list[int]) -> Mask:
        """The items that would bring a broken rule nearer to holding."""
        activity, lower, upper = self._standing(given)
        wish = (activity < lower - TOLERANCE) * 1.0 - (activity > upper + TOLERANCE)
        pull = self.matrix.transposed_times(np.append(wish, 0.0))
        of_unit = np.append(pull[self.n_items :], 0.0)[self.unit]
        return (pull[: self.n_items] > 0) | (of_unit > 0)

    def on_pace(self, given: list[int]) -> Floats:
        """1 for items that keep every share if given next, and 1.5 if one is falling behind."""
        count, size = self.matrix.times(self.variables(given))[:-1], len(given) + 1
        ahead = count >= self.shares[1] * size - TOLERANCE
        behind = count + 1 <= self.shares[0] * size + TOLERANCE
        in_ahead, in_behind = (
            self.matrix.transposed_times(np.append(rows, False))[: self.n_items] > 0
            for rows in (ahead, behind)
        )
        return ~in_ahead + 0.5 * in_behind

    def _standing(self, items: list[int]) -> tuple[Floats, Floats, Floats]:
        lower, upper = self.matrix.lower[:-1], self.matrix.upper[:-1]
        if self.has_shares:
            least, most = share_counts(self.shares, len(items))
            lower = np.where(np.isnan(least), lower, least)
            upper = np.where(np.isnan(most), upper, most)
        return self.matrix.times(self.variables(items))[:-1], lower, upper


def share_counts(shares: Floats, length: int) -> tuple[Floats, Floats]:
    """The least and most share as counts, rounded outwards."""
    return np.floor(shares[0] * length + TOLERANCE), np.ceil(shares[1] * length - TOLERANCE)
