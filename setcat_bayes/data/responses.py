"""Checked responses, as integer arrays with one entry per answer."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data.scale import Scale


@dataclass(frozen=True, eq=False)
class Factor:
    """One id column: its distinct ids, and each answer's place among them. An id may be unused."""

    ids: pd.Index
    index: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.index, minlength=len(self.ids))


@dataclass(frozen=True, eq=False, kw_only=True)
class Responses:
    """Answers to a test (``person`` is set) or ratings (``ratee`` and ``rater`` are).

    A missing answer has no entry. The order of ids and entries does not depend on the order of
    the file's rows, so neither does any result.
    """

    item: Factor
    category: NDArray[np.int64]  # from 0, after keys and reversals
    scales: tuple[Scale, ...]  # one per item
    attributes: pd.DataFrame  # the items table, indexed by item.ids; blanks are missing
    person: Factor | None = None
    covariates: pd.DataFrame | None = None  # the persons table, indexed by person.ids
    ratee: Factor | None = None
    rater: Factor | None = None
    anonymous: NDArray[np.bool_] | None = None  # per rater: a made-up id for one evaluation
    facets: dict[str, Factor] = field(default_factory=dict)  # class, course, occasion...
    position: NDArray[np.float64] | None = None  # from 1; NaN where unknown
    seconds: NDArray[np.float64] | None = None  # NaN where unknown
    notes: tuple[str, ...] = ()  # what the user should know about how the data were read

    def __len__(self) -> int:
        return len(self.category)

    @property
    def is_rating(self) -> bool:
        return self.ratee is not None

    @cached_property
    def n_categories(self) -> NDArray[np.int64]:
        return np.array([scale.n_categories for scale in self.scales], dtype=np.int64)
