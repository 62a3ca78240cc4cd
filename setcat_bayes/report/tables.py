"""Tables as the page shows them: worded headings, formatted cells, and a bounded length."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

PAGE = 15  # rows shown at a time
MOST_ROWS = 8000

_HEADINGS = {
    "n": "Answers",
    "n_answers": "Answers",
    "n_items": "Items",
    "n_raters": "Raters",
    "n_ratees": "Ratees",
    "gamma": "Harshness",
    "lower": "2.5%",
    "upper": "97.5%",
    "sd": "SD",
    "rmse": "RMSE",
    "item_rest": "Item–rest r",
    "item_ability": "Item–ability r",
    "curve_rmsd": "Curve RMSD",
    "p_disordered": "P(disordered)",
    "ess_bulk": "ESS",
    "rhat": "R-hat",
    "prior_sd": "Prior SD",
    "se_low": "SE at −2 SD",
    "se_middle": "SE at mean",
    "se_high": "SE at +2 SD",
}
_P_VALUES = {"p", "slope_p", "curve_p"}
_DIGITS = {"ess_bulk": 0, "rhat": 3, "z": 1, "fit_z": 1, "style_z": 1, "strata": 1}


@dataclass(frozen=True)
class Table:
    name: str
    headings: list[str]
    kinds: list[str]  # "text", "number", "spread" (the SD of the column before) or "flags"
    rows: list[tuple[str, ...]]
    total: int  # rows in the file, of which the page may hold fewer


def by_concern(table: pd.DataFrame) -> pd.DataFrame:
    """The flagged rows first, and items that run backwards before all."""
    flags = table["flags"].fillna("")
    concern = (flags != "").astype(int) + flags.str.contains("miskeyed|unreversed")
    return table.iloc[np.argsort(-concern.to_numpy(), kind="stable")]


def tabulate(
    name: str, frame: pd.DataFrame, *, most: int = MOST_ROWS, digits: int = 2, **headings: str
) -> Table:
    """Empty columns are left out, and ``flags`` moves next to the id, where a phone shows it."""
    shown = frame.head(most).dropna(axis="columns", how="all")
    columns = list(shown.columns)
    if "flags" in columns:
        columns.insert(1, columns.pop(columns.index("flags")))
    kinds, titles, cells = [], [], []
    for before, column in zip([None, *columns], columns, strict=False):
        values = shown[column]
        is_spread = column == f"{before}_sd"
        kind = "number" if values.dtype.kind in "iuf" else "flags" if column == "flags" else "text"
        kinds.append("spread" if is_spread else kind)
        titles.append("± SD" if is_spread else headings.get(column) or _heading(column))
        write = _writer(column, values.dtype.kind, digits)
        cells.append([write(value) for value in values.tolist()])
    return Table(name, titles, kinds, list(zip(*cells, strict=True)), len(frame))


def number(value: float | None, digits: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return ""
    return f"{value:z,.{digits}f}".replace("-", "−")


def _heading(column: str) -> str:
    is_symbol = len(column.rstrip("0123456789")) == 1 or column.startswith("a_")
    words = column if is_symbol else column[0].upper() + column[1:].replace("_", " ")
    return _HEADINGS.get(column, words)


def _writer(column: str, kind: str, digits: int) -> Callable[[Any], str]:
    if kind == "b":
        return lambda value: "yes" if value else ""
    if kind not in "iuf":
        return lambda value: "" if pd.isna(value) else str(value)
    if column in _P_VALUES:
        return lambda value: "<0.001" if value < 0.001 else number(value, 3)
    places = _DIGITS.get(column, digits) if kind == "f" else 0
    return lambda value: number(value, places)
