"""Two tables beside an export, which carry what other programs' formats have no place for.

``NAME.items.csv`` has each item's id, model, answer codes and attributes. ``NAME.population.csv``
has a row per dimension with its mean and covariances, and the further effects.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.columns import Columns, numbered
from setcat_bayes.data import Source, read_table
from setcat_bayes.data.limits import MAX_DIMENSIONS, require_within
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError

_EFFECTS = ("rater_sd", "interaction_sd", "position_effect")


def path_beside(path: Path, part: str) -> Path:
    return path.with_name(f"{Path(path.name.removesuffix('.gz')).stem}.{part}.csv")


def items_table(bank: Bank, extra: dict[str, list[object]]) -> pd.DataFrame:
    def as_json(part: str) -> list[str | None]:
        found = (getattr(scale, part) for scale in bank.scales)
        return [values and json.dumps(values, ensure_ascii=False) for values in found]

    columns: dict[str, Any] = {"item": bank.items, "model": bank.item_models} | extra
    columns["codes"] = as_json("codes")
    recoded = any(scale.categories != tuple(range(len(scale.codes))) for scale in bank.scales)
    if recoded or "key" in bank.attributes:  # on import, these outrank a key
        columns["code_scores"] = as_json("categories")
    if any(scale.labels for scale in bank.scales):
        columns["labels"] = as_json("labels")
    if bank.values.testlet_sd is not None:
        columns["testlet_sd"] = np.append(bank.values.testlet_sd, np.nan)[bank.item_testlet]
    attributes = {str(n): c.array for n, c in bank.attributes.items() if n not in columns}
    return pd.DataFrame(columns | attributes)


def population_table(bank: Bank) -> pd.DataFrame:
    values = bank.values.present()
    columns: dict[str, Any] = {"dimension": bank.dimensions, "mean": values["mean"]}
    columns |= numbered("cov", values["covariance"])
    columns |= {name: float(values[name]) for name in _EFFECTS if name in values}
    if "position_effect" in values:
        columns["position_centre"] = bank.position_centre
    return pd.DataFrame(columns)


def read_population(source: Source, encoding: str) -> dict[str, Any]:
    """Options from a population table, or from a labelled covariance matrix as R writes it."""
    table = read_table(source, optional=["dimension", "mean", "cov1"], encoding=encoding)
    if not len(table):
        raise InputError(f"{table.name} lists no dimensions.")
    require_within(table.name, len(table), MAX_DIMENSIONS, "dimensions")
    if table.names[0] in ("mean", "cov1") and not table.has("dimension"):
        raise InputError(table.lacks("dimension"))
    columns = Columns(table)
    names = columns.text("dimension" if columns.has("dimension") else table.names[0])
    columns.refuse(pd.isna(names) | pd.Index(names).duplicated(), "name each dimension once.")
    options: dict[str, Any] = {}
    if columns.has("mean"):
        mean = columns.number("mean")
        columns.refuse(np.isnan(mean), "the mean is blank. Fill it in.")
        options["mean"] = dict(zip(names, mean, strict=True))
    for name in (*_EFFECTS, "position_centre"):
        if not np.isnan(value := columns.number(name)[0]):
            options[name] = float(value)
    headers = [f"cov{n}" for n in range(1, len(names) + 1)] if columns.has("cov1") else names
    if not all(columns.has(str(header)) for header in headers):
        raise InputError(
            f"{table.name} needs the dimensions' names in its first column, and their "
            f"covariances in the columns {listed(headers)}."
        )
    matrix = columns.stacked(list(map(str, headers)), gaps=True)
    return options | {"covariance": pd.DataFrame(matrix, index=names, columns=names)}
