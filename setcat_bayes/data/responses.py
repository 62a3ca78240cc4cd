"""Checked responses, as integer arrays with one entry per answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from setcat_bayes.data.cells import Column
from setcat_bayes.data.ids import combine, sorted_ids
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError


@dataclass(frozen=True, eq=False)
class Factor:
    """One id column: its distinct ids, and each answer's place among them. An id may be unused."""

    ids: pd.Index
    index: NDArray[np.int64]

    @classmethod
    def of(cls, values: Any) -> Self:
        """From one id per answer. The ids are sorted as the readers sort them."""
        return cls(*sorted_ids(Column.of(pa.array(values))))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, entries: NDArray[Any]) -> Self:
        return replace(self, index=self.index[entries])

    def keeping(self, kept: NDArray[np.bool_]) -> Self:
        """Only the chosen ids, which must include all that are used."""
        return replace(self, ids=self.ids[kept], index=(np.cumsum(kept) - 1)[self.index])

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
    layout: str = ""  # the shape of the file and the columns used, in words
    notes: tuple[str, ...] = ()  # what the user should know about how the data were read

    def __len__(self) -> int:
        return len(self.category)

    @property
    def is_rating(self) -> bool:
        return self.ratee is not None

    @cached_property
    def n_categories(self) -> NDArray[np.int64]:
        return np.array([scale.n_categories for scale in self.scales], dtype=np.int64)

    @cached_property
    def evaluation(self) -> Factor:
        """Who rated whom, at which level of each facet. In a test, the person."""
        if self.ratee is None or self.rater is None:
            assert self.person is not None
            return self.person
        index = combine(*(f.index for f in (self.rater, self.ratee, *self.facets.values())))
        return Factor(pd.RangeIndex(int(index.max(initial=-1)) + 1), index)

    def select(self, entries: NDArray[Any]) -> Self:
        """The answers that a mask or a list of places chooses. Every id stays, used or not."""
        changes: dict[str, Any] = {
            name: value.take(entries) if isinstance(value, Factor) else value[entries]
            for name in ("item", "category", "person", "ratee", "rater", "position", "seconds")
            if (value := getattr(self, name)) is not None
        }
        facets = {name: facet.take(entries) for name, facet in self.facets.items()}
        return replace(self, facets=facets, **changes)

    def without(self, items: Iterable[str]) -> Self:
        """The responses to all other items."""
        items = [items] if isinstance(items, str) else list(items)
        if unknown := [item for item in items if item not in self.item.ids]:
            raise InputError(f"There is no item {listed(unknown)} to leave out.")
        kept = ~self.item.ids.isin(items)
        return self.select(kept[self.item.index])._keeping_items(kept)

    def compact(self) -> Self:
        """The same answers, without the ids that have none."""
        changes: dict[str, Any] = {
            role: factor.keeping(factor.counts > 0)
            for role in ("person", "ratee", "rater")
            if (factor := getattr(self, role)) is not None
        }
        if self.person is not None and self.covariates is not None:
            changes["covariates"] = self.covariates[self.person.counts > 0]
        if self.rater is not None and self.anonymous is not None:
            changes["anonymous"] = self.anonymous[self.rater.counts > 0]
        facets = {name: facet.keeping(facet.counts > 0) for name, facet in self.facets.items()}
        return replace(self, facets=facets, **changes)._keeping_items(self.item.counts > 0)

    def _keeping_items(self, kept: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            item=self.item.keeping(kept),
            scales=tuple(scale for scale, keep in zip(self.scales, kept, strict=True) if keep),
            attributes=self.attributes[kept],
        )
