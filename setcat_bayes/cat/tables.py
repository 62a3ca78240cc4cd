"""The small tables that a test's settings can point to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes import data
from setcat_bayes.cat.labels import as_text
from setcat_bayes.errors import InputError

type Source = str | Path | pd.DataFrame


def read_rows(
    source: Source,
    name: str,
    required: tuple[str, ...],
    optional: tuple[str, ...] = (),
    numeric: tuple[str, ...] = (),
    limit: int = 10_000,
) -> list[tuple[str, dict[str, Any]]]:
    """Each row's cells that are not blank, after the words that say where the row is."""
    table = data.read_table(source, required=required, optional=optional, name=name)
    if not 0 < len(table) <= limit:
        raise InputError(f"{table.name} has {len(table):,} rows; it must have 1 to {limit:,}.")
    numbers = {header: table.numbers(header) for header in numeric if header in table.names}
    frame = table.frame.assign(**numbers)
    # Messages are stored with the rules and exported by audits, so they leave the folder out.
    short = Path(source).name if isinstance(source, str | Path) else name
    return [
        (f"{short}, row {row}", {key: cell for key, cell in cells.items() if not pd.isna(cell)})
        for row, cells in zip(table.rows, frame.to_dict("records"), strict=True)
    ]


def read_probabilities(source: Source) -> dict[str, float]:
    """Sympson–Hetter probabilities from the columns ``item`` and ``probability``."""
    columns, probabilities = ("item", "probability"), {}
    for place, row in read_rows(source, "exposure_probabilities", columns, numeric=columns[1:]):
        if "item" not in row or not 0 <= row.get("probability", np.nan) <= 1:
            raise InputError(f"{place}: give an item and a probability from 0 to 1.")
        if row["item"] in probabilities:
            raise InputError(f"{place}: item {row['item']!r} is listed twice. Remove one row.")
        probabilities[row["item"]] = row["probability"]
    return probabilities


def read_new_items(source: Any) -> tuple[dict[str, str], ...]:
    """Items without parameters: an items table, a list of its rows, or just their ids."""
    if isinstance(source, str | Path | pd.DataFrame):
        optional = ("codes", "labels", "dimension", "unit", "text")
        rows = read_rows(source, "new_items", ("item",), optional, numeric=("expected_seconds",))
    elif isinstance(source, list | tuple):
        rows = [
            (f"entry {n}", dict(row) if isinstance(row, Mapping) else {"item": row})
            for n, row in enumerate(source, 1)
        ]
    else:
        raise InputError("give the path of an items table, a DataFrame, or a list of items.")
    for place, row in rows:
        if not as_text(row.get("item")):
            raise InputError(f"{place}: the item has no id.")
    return tuple({str(key): _cell(value) for key, value in row.items()} for _, row in rows)


def _cell(value: Any) -> str:
    return "|".join(map(as_text, value)) if isinstance(value, list | tuple) else as_text(value)
