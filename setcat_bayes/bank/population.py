"""The latent regression: what a person's covariates and group say before any answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank.parameters import Floats
from setcat_bayes.errors import InputError

MAX_TERMS = 1000


@dataclass(frozen=True)
class Term:
    """One column of the regression's design matrix.

    No ``column``: the constant 1. With a ``level``: 1 for people whose ``column`` has that text.
    Otherwise the number in ``column``, less ``centre``. A blank covariate takes the value
    ``if_blank``, which is the term's mean in the calibration.
    """

    column: str | None = None
    level: str | None = None
    centre: float = 0.0
    if_blank: float = 0.0

    @property
    def name(self) -> str:
        if self.column is None:
            return "intercept"
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Regression:
    """``theta ~ N(design @ coefficients, group_covariance[group])``.

    Without a ``group`` column there is one residual covariance. With one, ``groups`` names the
    rows of ``group_covariance``, and the groups' means are among the ``terms``.
    """

    terms: tuple[Term, ...]
    levels: dict[str, tuple[str, ...]]  # all levels of each text covariate, the reference first
    group: str | None = None
    groups: tuple[str, ...] = ()

    @classmethod
    def from_covariates(
        cls,
        frame: pd.DataFrame,
        covariates: Sequence[str] = (),
        group: str | None = None,
        *,
        reference: str | None = None,
    ) -> Self:
        """The intercept, the group's levels but the first, then each covariate's terms.

        Levels are sorted, and the first is the reference unless ``reference`` names a group.
        A covariate whose values are all numbers is one centred term.
        """
        columns = list(dict.fromkeys([*([] if group is None else [group]), *covariates]))
        require_columns(frame, columns)
        terms, levels = [Term()], {}
        for column in columns:
            text = as_levels(frame[column])
            shares = text.value_counts(normalize=True).sort_index()
            if len(shares) < 2:
                raise InputError(
                    f"The covariate {column!r} has fewer than two different values, "
                    "so it explains nothing. Leave it out."
                )
            numbers = pd.to_numeric(shares.index, errors="coerce").to_numpy(dtype=float)
            if column != group and np.isfinite(numbers).all():
                terms.append(Term(column, centre=float(numbers @ shares.to_numpy())))
                continue
            if column != group and shares[np.isfinite(numbers)].sum() > 0.5 and len(shares) > 10:
                as_numbers(frame[column], column)  # a stray word must not make numbers levels
            names = list(shares.index)
            if column == group and reference is not None:
                if reference not in names:
                    raise InputError(f"The reference {reference!r} is none of the groups {names}.")
                names.insert(0, names.pop(names.index(reference)))
            levels[column] = tuple(names)
            terms += [Term(column, name, if_blank=float(shares[name])) for name in names[1:]]
            if len(terms) > MAX_TERMS:
                raise InputError(
                    f"With the {len(names):,} levels of {column!r}, the regression passes the "
                    f"limit of {MAX_TERMS:,} terms. Leave it out or merge its levels."
                )
        return cls(tuple(terms), levels, group, () if group is None else levels[group])

    @property
    def columns(self) -> list[str]:
        """The covariates that the regression reads."""
        named = [self.group, *(term.column for term in self.terms)]
        return [column for column in dict.fromkeys(named) if column is not None]

    def design(self, frame: pd.DataFrame) -> Floats:
        """The design matrix ``(people, terms)``. An unknown level is refused."""
        require_columns(frame, self.columns)
        places = {column: self._places(frame, column) for column in self.levels}
        matrix = np.ones((len(frame), len(self.terms)))
        for t, term in enumerate(self.terms):
            if term.column is None:
                continue
            if term.level is None:
                numbers = as_numbers(frame[term.column], term.column)
                matrix[:, t] = np.where(np.isnan(numbers), term.if_blank, numbers - term.centre)
            else:
                place = places[term.column]
                wanted = self.levels[term.column].index(term.level)
                matrix[:, t] = np.where(place < 0, term.if_blank, place == wanted)
        return matrix

    def group_index(self, frame: pd.DataFrame) -> NDArray[np.int64]:
        """Each person's row of ``group_covariance``: 0 without groups, -1 for a blank group."""
        if self.group is None:
            return np.zeros(len(frame), dtype=np.int64)
        require_columns(frame, [self.group])
        rows = pd.Index(self.groups).get_indexer(self.levels[self.group])
        return np.append(rows, -1).astype(np.int64)[self._places(frame, self.group)]

    def is_blank(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Whether nothing at all is known about each person."""
        require_columns(frame, self.columns)
        return np.all([as_levels(frame[name]).isna().to_numpy() for name in self.columns], axis=0)

    def _places(self, frame: pd.DataFrame, column: str) -> NDArray[np.int64]:
        text = as_levels(frame[column])
        places = pd.Index(self.levels[column]).get_indexer(text)
        unknown = text[(places < 0) & text.notna()]
        if len(unknown):
            raise InputError(
                f"Person {unknown.index[0]!r} has {column} {unknown.iloc[0]!r}, which the bank's "
                f"regression does not know. Use one of {list(self.levels[column][:20])}, or "
                "leave the value blank."
            )
        return places


def one_person(covariates: Mapping[str, Any] | None) -> pd.DataFrame | None:
    """A persons table of one row; None if nothing is given."""
    if covariates is None or len(covariates) == 0:
        return None
    return pd.DataFrame([dict(covariates)], index=["given"])


def require_columns(frame: pd.DataFrame | None, columns: Sequence[str]) -> None:
    """Refuse a persons table that lacks one of ``columns``."""
    present = [] if frame is None else list(frame.columns)
    if absent := [column for column in columns if column not in present]:
        raise InputError(
            f"The persons table has no column {absent[0]!r}; it has {present[:20]}. "
            "Give a persons table with that column, blank where the value is unknown."
        )


def as_levels(column: pd.Series) -> pd.Series:
    """Values as text, so that 1, 1.0 and "1" are one level. Blanks are missing."""
    places, values = pd.factorize(column)
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist()]
    names = pd.array([str(value).strip() or None for value in whole], dtype="str")
    return pd.Series(names.take(places, allow_fill=True), index=column.index, name=column.name)


def as_numbers(column: pd.Series, name: str) -> Floats:
    """A covariate as numbers, NaN where blank. Other text is refused."""
    text = column if column.dtype.kind in "iuf" else as_levels(column)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    stray = text[~np.isfinite(numbers) & text.notna()]
    if len(stray):
        raise InputError(
            f"Person {stray.index[0]!r} has {name} {str(stray.iloc[0])!r}, which is not a number. "
            "Correct it, or leave it blank."
        )
    return numbers
