"""A user's table as named columns of text, with the row numbers that a spreadsheet shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from setcat_bayes.data.cells import Column, header_key, is_missing_word, point_form, tidy
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError

type Cells = pa.Array | pa.ChunkedArray

_MANY_ROWS = 500_000  # so many that a column's text is worth handing back to the system


@dataclass(frozen=True)
class Variable:
    """What SPSS, Stata, SAS, a survey export or a pandas dtype says about one column."""

    question: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # by the value's text
    missing: frozenset[str] = frozenset()  # user-missing values
    order: tuple[str, ...] = ()  # the levels of an ordered categorical


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by header. One without a header is called ``Unnamed: 0``, as in pandas."""

    name: str  # starts every message about the table
    cells: dict[str, Cells]
    rows: NDArray[np.int64]  # a header on the first line is row 1
    variables: dict[str, Variable] = field(default_factory=dict)
    repeated: dict[str, str] = field(default_factory=dict)  # "Q (2)" to "Q"
    decimal_comma: bool = False
    _columns: dict[str, Column] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def build(
        cls,
        name: str,
        headers: Sequence[str],
        columns: Sequence[Cells],
        rows: NDArray[np.int64],
        variables: Sequence[Variable] = (),
        *,
        decimal_comma: bool = False,
    ) -> Self:
        """Name the columns, and drop blank rows and blank columns that have no header."""
        cells: dict[str, Cells] = {}
        described, repeated = {}, {}
        copies: dict[str, int] = {}
        for place, (raw, column) in enumerate(zip(headers, columns, strict=True)):
            header = unique = tidy(raw) or f"Unnamed: {place}"
            if not tidy(raw) and _blank(column).all():
                continue
            while unique in cells:
                copies[header] = copies.get(header, 1) + 1
                unique = f"{header} ({copies[header]})"
                repeated[unique] = header
            cells[unique] = column
            if variables:
                described[unique] = variables[place]
        table = cls(name, cells, rows, described, repeated, decimal_comma)
        return table.without_rows(_blank_rows(cells.values(), len(rows)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def _headers_by_key(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for header in self.cells:
            headers.setdefault(header_key(self.repeated.get(header, header)), []).append(header)
        return headers

    def has(self, name: str) -> bool:
        return header_key(name) in self._headers_by_key

    def find(self, name: str) -> str | None:
        """The header that spells ``name``, in any letter case or spacing."""
        if name in self.repeated:
            return name
        headers = self._headers_by_key.get(header_key(name), [])
        if len(headers) > 1:
            raise InputError(
                f"{self.name} has {len(headers)} columns called {quoted(name)}. "
                "Rename or remove all but one."
            )
        return headers[0] if headers else None

    def lacks(self, name: str) -> str:
        return (
            f"{self.name} has no column {quoted(name)}. Its columns are {listed(self.cells, 12)}."
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(
            self,
            cells={names.get(header, header): cells for header, cells in self.cells.items()},
            variables={names.get(header, header): v for header, v in self.variables.items()},
        )

    def without_rows(self, places: NDArray[np.intp]) -> Self:
        if not len(places):
            return self
        keep = np.ones(len(self), dtype=bool)
        keep[places] = False
        mask = pa.array(keep)
        cells = {header: cells.filter(mask) for header, cells in self.cells.items()}
        return replace(self, cells=cells, rows=self.rows[keep])

    def variable(self, header: str) -> Variable:
        return self.variables.get(header, Variable())

    def column(self, header: str) -> Column:
        """The values as they are stored."""
        if header not in self._columns:
            column = self._columns[header] = Column.of(self.cells[header])
            self.cells[header] = column.to_arrow()  # the same values, in a third of the memory
            if len(self) > _MANY_ROWS:
                pa.default_memory_pool().release_unused()
        return self._columns[header]

    def labelled(self, header: str) -> Column:
        """User-missing values made blank; labels in place of codes if each code has its own."""
        column, variable = self.column(header), self.variable(header)
        if variable.missing:
            column = column.mapped(lambda text: "" if text in variable.missing else text)
        if variable.labels:
            labels = {variable.labels.get(text, "") for text in column.values}
            if "" not in labels and len(labels) == len(column.values):
                column = column.mapped(variable.labels.__getitem__)
        return column

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every cell as text, blanks missing, indexed by row number."""
        columns = {header: self.labelled(header).to_pandas() for header in self.cells}
        return pd.DataFrame(columns, index=pd.Index(self.rows, name="row"))

    def numbers(self, header: str, findings: Findings | None = None) -> NDArray[np.float64]:
        """A column as finite numbers, NaN where missing. Other text is raised, or recorded."""
        if (
            self.variable(header) == Variable()
            and (plain := _plain(self.cells[header])) is not None
        ):
            return plain
        column = self.labelled(header)
        texts, clear = point_form(column.texts, decimal_comma=self.decimal_comma)
        values = np.append(pc.if_else(clear, texts, "nan").cast(pa.float64()), np.nan)
        values[np.isinf(values)] = np.nan
        found = findings or Findings()
        found.each(
            column.rows_where(np.isnan(values[:-1]) & ~is_missing_word(column.texts)),
            lambda place: (
                f"{self.where(place, header)}: {quoted(column.at(place))} is not a plain number. "
                "Write it without units or thousands separators, as in 1234.5."
            ),
        )
        if findings is None:
            found.stop_on_problems()
        return values[column.index]

    def where(self, place: Any, header: str | None = None) -> str:
        """The start of a message about the row at ``place``, counted from 0."""
        row = f"{self.name}, row {self.rows[place]}"
        return row if header is None else f"{row}, column {quoted(header)}"

    def error(self, row: int, message: str) -> InputError:
        """An error about the row with this number, which is its label in ``frame``."""
        return InputError(f"{self.name}, row {row}: {message}")


def _plain(cells: Cells) -> NDArray[np.float64] | None:
    """Cells that are all finite numbers or empty, without listing millions of distinct texts."""
    if cells.type in (pa.string(), pa.large_string()):
        if pc.any(empty := pc.equal(cells, "")).as_py():
            cells = pc.if_else(empty, None, cells)
    elif cells.type not in (pa.int64(), pa.float64()):
        return None
    try:
        values = np.array(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def _blank(cells: Cells) -> NDArray[np.bool_]:
    if cells.type in (pa.string(), pa.large_string()):
        return np.asarray(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True))
    if pa.types.is_dictionary(cells.type):
        return Column.of(cells).index < 0
    return np.asarray(pc.is_null(cells, nan_is_null=True))


def _blank_rows(columns: Iterable[Cells], n_rows: int) -> NDArray[np.intp]:
    places = np.arange(n_rows)
    for cells in columns:
        places = places[_blank(cells if len(places) == n_rows else cells.take(places))]
        if not len(places):
            break
    return places
