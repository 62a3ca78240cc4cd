"""Sampling weights and replicate weights, from the persons table."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from setcat_bayes.bank.population import as_levels, as_numbers
from setcat_bayes.data.limits import MAX_CELLS, require_within
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats
from setcat_bayes.scoring.options import Replication, ScoreOptions

_PISA_REPLICATES = re.compile(r"W_FST(URWT|R)\d+", re.IGNORECASE)
_USUAL_FAY = 0.5


@dataclass(frozen=True, eq=False)
class Weights:
    """With replicates, a statistic's sampling variance is ``factor × Σ (replicate - full)²``."""

    full: Floats
    replicates: Floats | None = None  # (people, replicates)
    factor: float = 1.0
    columns: tuple[str, ...] = ()  # of the persons table
    description: str = "Sampling errors take people to be sampled independently."
    freedom: float = math.inf  # the most degrees of freedom that a sampling variance can have

    @classmethod
    def of(cls, covariates: pd.DataFrame, options: ScoreOptions) -> Self:
        columns = named_columns(covariates, [options.weight] if options.weight else [])
        if len(columns) > 1:
            raise InputError(f"weight must name one column, not {listed(columns)}.")
        full = _weights(covariates, columns[0]) if columns else np.ones(len(covariates))
        if options.zones:
            own = named_columns(covariates, options.zones)
            method = options.replication or "jk2-mirrored"
            replicates = full[:, None] * _zone_factors(covariates, own, method == "jk2-mirrored")
        elif options.replicate_weights:
            own = [
                c for c in named_columns(covariates, options.replicate_weights) if c not in columns
            ]
            method = options.replication or ("fay" if options.fay is not None else _evident(own))
            replicates = np.array([_weights(covariates, column) for column in own]).T
        else:
            return cls(full, columns=tuple(columns))
        count = replicates.shape[-1]
        if count < 2:
            raise InputError(f"Sampling errors need at least 2 replicates; found {count}.")
        fay = _USUAL_FAY if options.fay is None else options.fay
        factor = {
            "fay": 1 / (count * (1 - fay) ** 2),
            "brr": 1 / count,
            "jk1": (count - 1) / count,
            "jk2": 1.0,
            "jk2-mirrored": 0.5,
            "bootstrap": 1 / count,
        }[method]
        description = (
            f"Sampling errors come from {count} replicates ({method}): {factor:.6g} times the "
            "sum of their squared differences from the full sample."
        )
        freedom = count / 2 if method == "jk2-mirrored" else count - (method == "jk1")
        return cls(full, replicates, factor, (*columns, *own), description, freedom)


def named_columns(covariates: pd.DataFrame, patterns: list[str] | tuple[str, ...]) -> list[str]:
    """The columns that these names match, in any letter case; ``*`` stands for any text."""
    names, found = Names(list(covariates.columns)), []
    for pattern in patterns:
        if not (matches := names.matching(pattern)):
            has = (
                f"it has {listed(covariates.columns)}" if covariates.shape[1] else "none was given"
            )
            raise InputError(
                f"The persons table has no column {quoted(pattern)}: {has}. Give a table with "
                "that column (--persons)."
            )
        found += matches
    return list(dict.fromkeys(found))


def _evident(columns: list[str]) -> Replication:
    if all(_PISA_REPLICATES.fullmatch(column) for column in columns):
        return "fay"
    raise InputError(
        "The errors depend on how the replicate weights were made. Say how with --replication: "
        "fay (PISA), brr, jk1, jk2, jk2-mirrored or bootstrap."
    )


def _weights(covariates: pd.DataFrame, column: str) -> Floats:
    values = as_numbers(covariates[column], column)
    if (bad := ~((values >= 0) & (values < 1e50))).any():
        raise InputError(
            f"Person {quoted(covariates.index[bad.argmax()])} has a blank, negative or huge "
            f"{column}. Give everyone a weight; 0 leaves a person out of the means."
        )
    if not values.any():
        raise InputError(f"Every {column} is 0. Name a column of weights.")
    return values


def _zone_factors(covariates: pd.DataFrame, columns: list[str], mirrored: bool) -> Floats:
    """Within one zone, a replicate doubles one half and drops the other."""
    if len(columns) != 2:
        raise InputError(f"zones must name two columns, not {listed(columns)}.")
    zone, zones = pd.factorize(as_levels(covariates[columns[0]]), sort=True)
    half = as_numbers(covariates[columns[1]], columns[1])
    if (bad := (zone < 0) | ~np.isin(half, (0, 1))).any():
        raise InputError(
            f"Person {quoted(covariates.index[bad.argmax()])} needs a zone in {columns[0]}, and "
            f"0 or 1 in {columns[1]}."
        )
    require_within(columns[0], 2 * len(zones) * len(zone), MAX_CELLS, "replicate weights")
    factors = np.ones((len(zone), len(zones) * (1 + mirrored)))
    factors[range(len(zone)), zone] = 2 * half
    if mirrored:
        factors[range(len(zone)), len(zones) + zone] = 2 - 2 * half
    return factors
