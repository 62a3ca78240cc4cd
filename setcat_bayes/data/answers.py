"""The filled answer cells of a long or a wide table, in one form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data.cells import Column
from setcat_bayes.data.ids import id_column
from setcat_bayes.data.layout import Layout
from setcat_bayes.data.limits import MAX_CODES, MAX_ITEMS, MAX_ROWS, require_within
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError

_MAX_DIFFERENT = 20 * MAX_CODES  # values in one column of answers


@dataclass(frozen=True, eq=False)
class Answers:
    """Each cell is of a *kind*: one text given to one item. Codes are worked out kind by kind."""

    table: Table
    items: list[str]  # also those that nobody answered
    headers: list[str]  # per item: the column that holds its answers
    kind_item: NDArray[np.int64]
    kind_text: list[str]
    row: NDArray[np.int64]  # per cell: its place in the table
    kind: NDArray[np.int64]  # per cell

    @cached_property
    def kind_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.kind, minlength=len(self.kind_text))

    def cells_of(self, kinds: Sequence[int]) -> NDArray[np.intp]:
        """The cells of these kinds, from the top of the table."""
        cells = np.flatnonzero(np.isin(self.kind, kinds))
        return cells[np.argsort(self.row[cells], kind="stable")]

    def where(self, cell: int) -> str:
        item = self.kind_item[self.kind[cell]]
        return self.table.where(self.row[cell], self.headers[item])

    def where_item(self, item: int) -> str:
        cells = self.cells_of(np.flatnonzero(self.kind_item == item).tolist())
        return self.table.where(self.row[cells[0]]) if len(cells) else self.table.name

    def without(self, items: Collection[str]) -> Self:
        """Drop the cells of these items."""
        dropped = np.array([item in items for item in self.items], dtype=bool)
        if not dropped.any():
            return self
        keep = ~dropped[self.kind_item][self.kind]
        return replace(self, row=self.row[keep], kind=self.kind[keep])


def long_answers(table: Table, layout: Layout, spec: DataSpec, findings: Findings) -> Answers:
    header = layout.roles["score"]
    scores = _answer_column(table, header)
    items = id_column(table, layout.roles["item"], findings, needed=scores.index >= 0)
    require_within(table.name, len(items.texts), MAX_ITEMS, "items")
    row = np.flatnonzero((scores.index >= 0) & (items.index >= 0))
    n_texts = max(len(scores.texts), 1)
    kind, pairs = pd.factorize(items.index[row].astype(np.int64) * n_texts + scores.index[row])
    require_within(table.name, len(pairs), MAX_ITEMS * MAX_CODES, "pairs of item and score")
    texts = [scores.values[place] for place in pairs % n_texts]
    headers = [header] * len(items.values)
    answers = Answers(table, items.values, headers, pairs // n_texts, texts, row, kind)

    names = Names(items.values)
    unwanted = names.matching_any(spec.ignore)
    if spec.item_columns:
        wanted = {pattern: names.matching(pattern) for pattern in spec.item_columns}
        if absent := [pattern for pattern, found in wanted.items() if not found]:
            findings.problem(f"{table.name} has no item {listed(absent)}. Correct --item-columns.")
        unwanted.update(set(items.values).difference(*wanted.values()))
    return answers.without(unwanted)


def wide_answers(table: Table, items: dict[str, str]) -> Answers:
    """``items`` maps each header to its item's id."""
    require_within(table.name, len(items), MAX_ITEMS, "items")
    rows, kinds, kind_item = [], [], []
    texts: list[str] = []
    total = 0
    for item, header in enumerate(items):
        column = _answer_column(table, header)
        rows.append(np.flatnonzero(column.index >= 0))
        total += len(rows[-1])
        require_within(table.name, total, MAX_ROWS, "or more answers")
        kinds.append(column.index[rows[-1]].astype(np.int64) + len(texts))
        texts += column.values
        kind_item += [item] * len(column.values)
    return Answers(
        table,
        list(items.values()),
        list(items),
        np.array(kind_item, dtype=np.int64),
        texts,
        np.concatenate(rows),
        np.concatenate(kinds),
    )


def _answer_column(table: Table, header: str) -> Column:
    column = table.column(header)
    if len(column.texts) > _MAX_DIFFERENT:
        raise InputError(
            f"{table.name}: the column {quoted(header)} holds {len(column.texts):,} different "
            f"values, such as {listed(column.texts[:3].to_pylist())}, so these are not answer "
            "codes. Name the right column, or leave this one out with --ignore."
        )
    return column
