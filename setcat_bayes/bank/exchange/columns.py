"""Taking item parameters out of a table, column by column, with errors that name the row."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data import Source, Table
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.formats import open_table
from setcat_bayes.data.ids import id_column
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_ITEMS, require_within
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError

type Mask = NDArray[np.bool_]

_ID_HEADERS = ("item", "item id", "id", "Unnamed: 0")
_SUMMARIES = ("total", "sum", "mean", "average", "sd")
_LARGEST_PARAMETER = 1e6


class Columns:
    """A table with a row per item. The columns that nobody takes become attributes."""

    def __init__(self, table: Table) -> None:
        if not len(table):
            raise InputError(f"{table.name} lists no items.")
        require_within(table.name, len(table), MAX_ITEMS, "items")
        self.table, self._taken = table, set[str]()

    @classmethod
    def open(cls, source: Source, expected: Sequence[str], encoding: str) -> "Columns":
        table = open_table(
            source,
            expected=[*_ID_HEADERS, *expected],
            name="The items table",
            encoding=encoding,
            usual_sheet="items",
        )
        headers = [table.repeated.get(header, header) for header in table.names]
        counted = headers == [str(place) for place in range(len(headers))]  # as pandas names them
        if not counted and any(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", h) for h in headers):
            raise InputError(
                f"{table.name} has numbers where its header should be: {listed(headers)}. "
                "Add a first row that names the columns."
            )
        if table.repeated:
            table.find(next(iter(table.repeated.values())))  # refuses the repeat
        return cls(table)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def left(self) -> list[str]:
        return [header for header in self.table.names if header not in self._taken]

    def has(self, name: str) -> bool:
        return self.table.has(name)

    def take(self, name: str) -> str | None:
        header = self.table.find(name)
        self._taken.update([header] if header else [])
        return header

    def ids(self) -> list[str] | None:
        """The items' ids, from a column or from the row names that R and pandas write."""
        header = next(filter(None, map(self.take, _ID_HEADERS)), None)
        self.take("Unnamed: 0")
        if header is None:
            return None
        findings = Findings()
        ids = pd.Index(id_column(self.table, header, findings).to_pandas())
        findings.stop_on_problems()
        self.refuse(ids.duplicated(), lambda j: f"item {quoted(ids[j])} is listed twice. Keep one.")
        if header_key(ids[-1]).replace(".", "") in _SUMMARIES:
            raise InputError(
                f"{self.table.where(-1)}: {quoted(ids[-1])} looks like a summary of the items. "
                "Delete such rows; or, if it is an item, move it up."
            )
        return list(ids)

    def text(self, name: str) -> list[str | None]:
        header = self.take(name)
        cells = [None] * len(self) if header is None else self.table.frame[header].tolist()
        return [cell if isinstance(cell, str) else None for cell in cells]

    def models(self, name: str = "model") -> list[str | None]:
        """Like `text`, with R's NA as a blank; elsewhere it may be a name."""
        return [None if cell == "NA" else cell for cell in self.text(name)]

    def number(self, name: str) -> Floats:
        """NaN where blank, and throughout if there is no such column."""
        if (header := self.take(name)) is None:
            return np.full(len(self), np.nan)
        values = self.table.numbers(header)
        self.refuse(np.abs(values) > _LARGEST_PARAMETER, f"{header} is beyond a million.")
        return values

    def series(self, stem: str, first: int = 1, *, gaps: bool = False) -> Floats:
        """The columns ``stem1``, ``stem2``, ... side by side; only a row's end may be blank."""
        found = (re.fullmatch(rf"{stem}(\d{{1,9}})", header_key(h)) for h in self.table.names)
        numbers = sorted({int(match[1]) for match in found if match and int(match[1]) >= first})
        require_within(self.table.name, len(numbers), MAX_CATEGORIES, f"columns {stem}...")
        if absent := [k for k in range(first, first + len(numbers)) if not self.has(f"{stem}{k}")]:
            raise InputError(self.table.lacks(f"{stem}{absent[0]}"))
        return self.stacked([f"{stem}{k}" for k in numbers], gaps=gaps)

    def stacked(self, names: Sequence[str], *, gaps: bool = False) -> Floats:
        values = np.array([self.number(name) for name in names]).reshape(-1, len(self)).T
        skipped = np.isnan(values[:, :-1]) & ~np.isnan(values[:, 1:]) & (not gaps)
        self.refuse(
            skipped.any(axis=1),
            lambda j: (
                f"{names[skipped[j].argmax()]} is blank, but a later step is not. Fill it in."
            ),
        )
        return values

    def refuse(self, rows: Mask, cause: str | Callable[[int], str]) -> None:
        findings = Findings()
        findings.each(
            np.flatnonzero(rows),
            lambda j: f"{self.table.where(j)}: {cause if isinstance(cause, str) else cause(j)}",
        )
        findings.stop_on_problems()

    def require_no_ceiling(self, upper: Floats, name: str) -> None:
        self.refuse(
            np.abs(upper - 1) > 1e-9,
            lambda j: (
                f"the upper asymptote {name} is {upper[j]:g}. Only 1 can be held: there is no "
                "4PL model here. Refit the item as 3PL, or leave it out."
            ),
        )


def numbered(stem: str, values: Floats, first: int = 1) -> dict[str, Floats]:
    """The inverse of `Columns.series`."""
    return {f"{stem}{k}": column for k, column in enumerate(values.T, first)}
