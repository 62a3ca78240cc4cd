"""What a table of items does not say itself: the population, further effects and conventions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from setcat_bayes.bank.checks import is_covariance
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data.scale import Code
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError

# The lowest value of each number, and whether that value itself is allowed.
_BOUNDS = {
    "rater_sd": (0.0, False),
    "ratee_sd": (0.0, False),
    "interaction_sd": (0.0, True),
    "metric": (0.0, False),
    "position_effect": (-math.inf, False),
    "position_centre": (-math.inf, False),
}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keywords of `Bank.from_table`, which explains them. ``None`` means not given."""

    covariance: pd.DataFrame | ArrayLike | None = None
    mean: Mapping[str, float] | ArrayLike | None = None
    thresholds: Sequence[float] | None = None
    rater_sd: float | None = None
    ratee_sd: float | None = None
    interaction_sd: float | None = None
    testlet_sd: Mapping[str, float] | float | None = None
    position_effect: float | None = None
    position_centre: float | None = None
    codes: Sequence[Code] | str | None = None
    first_code: int | None = None
    model: str | None = None
    metric: float = 1.0
    item_facet: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for name, (lowest, inclusive) in _BOUNDS.items():
            if (value := getattr(self, name)) is None:
                continue
            number = float(value) if isinstance(value, Real) else math.nan
            if not abs(number) < 1e6 or number < lowest or (number == lowest and not inclusive):
                kind = "a number" if lowest < 0 else "0 or more" if inclusive else "above 0"
                raise InputError(f"{name} must be {kind} and below a million, got {value!r}.")
        if not isinstance(self.first_code, int | np.integer | None):
            raise InputError(f"first_code must be a whole number, got {self.first_code!r}.")
        if self.codes is not None and self.first_code is not None:
            raise InputError("Give either codes or first_code, not both.")

    def filled_from(self, others: Mapping[str, Any]) -> Self:
        """These options, with ``others`` for those that were not given."""
        unset = {part.name for part in fields(self) if getattr(self, part.name) is None}
        return replace(self, **{name: value for name, value in others.items() if name in unset})

    @property
    def dimensions(self) -> tuple[str, ...] | None:
        """The labels of ``covariance``, if it has any."""
        frame = self.covariance
        if not isinstance(frame, pd.DataFrame) or isinstance(frame.columns, pd.RangeIndex):
            return None
        return tuple(str(label).strip() for label in frame.columns)

    def covariance_of(self, dimensions: tuple[str, ...]) -> Floats:
        if self.ratee_sd is not None:
            return np.array([[float(self.ratee_sd) ** 2]])
        given = np.eye(len(dimensions)) if self.covariance is None else self.covariance
        if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex):
            rows = [str(label).strip() for label in given.index]
            if self.dimensions is not None:
                given = given.iloc[_places(rows, dimensions, "The rows of covariance")]
        matrix = np.atleast_2d(as_floats(given, "covariance"))
        if matrix.shape != (len(dimensions),) * 2:
            raise InputError(
                f"covariance has the shape {matrix.shape}, but it needs a row and a column for "
                f"each of the dimensions {listed(dimensions)}."
            )
        if np.isnan(matrix[np.triu_indices(len(matrix), 1)]).all():  # as mirt prints it
            matrix = np.where(np.isnan(matrix), matrix.T, matrix)
        if not is_covariance(matrix):
            raise InputError(
                "covariance must be complete, symmetric and positive definite. Check it for "
                "slips, and for correlations of 1 or that contradict each other."
            )
        return (matrix + matrix.T) / 2

    def mean_of(self, dimensions: tuple[str, ...]) -> Floats:
        given: Any = np.zeros(len(dimensions)) if self.mean is None else self.mean
        if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
            given = given.to_dict()
        if isinstance(given, Mapping):
            places = _places(list(map(str, given)), dimensions, "The keys of mean")
            given = [list(given.values())[place] for place in places]
        mean = np.atleast_1d(as_floats(given, "mean"))
        if mean.shape != (len(dimensions),) or not np.isfinite(mean).all():
            raise InputError(f"mean needs one number for each of {listed(dimensions)}.")
        return mean


def as_floats(values: Any, name: str) -> Floats:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold only numbers, got {values!r:.80}.") from None


def _places(labels: list[str], dimensions: tuple[str, ...], what: str) -> list[int]:
    if sorted(labels) != sorted(dimensions):
        raise InputError(f"{what} are {listed(labels)}, but must be {listed(dimensions)}.")
    return [labels.index(dimension) for dimension in dimensions]
