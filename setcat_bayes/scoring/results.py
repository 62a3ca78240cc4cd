"""The tables that scoring gives, and their folder."""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Protocol, cast

import pandas as pd

from setcat_bayes.bank.display import table_html
from setcat_bayes.data import write_csv, write_workbook
from setcat_bayes.files import new_folder

_RECORD, _WORKBOOK = "scores.json", "scores.xlsx"
_TABLES = ("persons", "plausible_values", "groups", "ratees", "raters")
_FILE_NAMES = (*(f"{name}.csv" for name in _TABLES), _RECORD, _WORKBOOK)


class _HasTables(Protocol):
    def _table(self, name: str) -> pd.DataFrame: ...


class NamedTable:
    """An attribute that gives its owner's ``_table`` of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: _HasTables | None, owner: type) -> pd.DataFrame:
        return cast(pd.DataFrame, self) if instance is None else instance._table(self._name)


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Tables by name: ``persons``, ``plausible_values``, ``groups``; or ``ratees``, ``raters``."""

    tables: dict[str, pd.DataFrame]
    notes: tuple[str, ...]
    record: dict[str, Any]  # the bank's checksum, the method and the options

    persons = NamedTable()
    plausible_values = NamedTable()
    groups = NamedTable()
    ratees = NamedTable()
    raters = NamedTable()

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise AttributeError(f"These scores have no {name}, only {', '.join(self.tables)}.")
        return self.tables[name]

    def save(self, folder: str | Path, *, overwrite: bool = False, workbook: bool = False) -> None:
        """Write a CSV file per table and scores.json; with ``workbook``, also scores.xlsx."""
        # Only in a folder of earlier scores are the other files of these names surely ours.
        outdated = _FILE_NAMES if (Path(folder) / _RECORD).exists() else ()
        with new_folder(folder, overwrite=overwrite, outdated=outdated) as draft:
            for name, table in self.tables.items():
                write_csv(table, draft / f"{name}.csv")
            if workbook:
                write_workbook(self.tables, draft / _WORKBOOK)
            record = json.dumps(self.record | {"notes": self.notes}, indent=2)
            (draft / _RECORD).write_text(record + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return "\n".join([*self.notes, repr(next(iter(self.tables.values())))])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        tables = "".join(
            f"<p><strong>{name}</strong> ({len(table):,} rows)</p>{table_html(table)}"
            for name, table in self.tables.items()
        )
        return f"<div>{notes}{tables}</div>"
