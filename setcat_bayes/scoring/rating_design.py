"""Ratings grouped into evaluations, in the terms of a bank."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank import Bank
from setcat_bayes.data import Factor, Responses
from setcat_bayes.irt.evaluation import normaliser_table, table_grid
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.arrays import bank_places
from setcat_bayes.scoring.rating_tallies import anonymous_raters


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluations:
    """One entry per evaluation, whose answers are to ``items[start[v]:start[v + 1]]``."""

    bank: Bank
    items: Indices  # places in the bank
    start: Indices
    total: Indices
    ratee: Factor
    rater: Factor
    anonymous: NDArray[np.bool_]  # per rater
    known_levels: list[Indices]  # per facet: a place in the bank's facet_effects, or -1
    new_levels: dict[str, Indices]  # per facet: a number for a level new to the bank, or -1

    @classmethod
    def of(cls, bank: Bank, responses: Responses) -> Self:
        assert responses.ratee is not None and responses.rater is not None
        order = np.argsort(responses.evaluation.index, kind="stable")
        start = np.append(0, np.cumsum(responses.evaluation.counts))
        first = order[start[:-1]]
        known_levels, new_levels = [], {}
        for name, places in level_places(bank).items():
            if name in responses.facets:
                facet = responses.facets[name]
                place = np.array([places.get(level, -1) for level in facet.ids], dtype=np.int64)
                is_new = (place < 0) & (facet.ids != "")
                known_levels.append(place[facet.index[first]])
                new_levels[name] = np.where(is_new, is_new.cumsum() - 1, -1)[facet.index[first]]
        return cls(
            bank=bank,
            items=bank_places(bank, responses)[responses.item.index[order]],
            start=start,
            total=np.add.reduceat(responses.category[order], start[:-1]),
            ratee=Factor(responses.ratee.ids, responses.ratee.index[first]),
            rater=Factor(responses.rater.ids, responses.rater.index[first]),
            anonymous=anonymous_raters(responses),
            known_levels=known_levels,
            new_levels=new_levels,
        )

    def __len__(self) -> int:
        return len(self.total)

    @cached_property
    def pair(self) -> Indices:
        """A number for each pair of rater and ratee."""
        return pd.factorize(self.rater.index * len(self.ratee) + self.ratee.index)[0]

    @cached_property
    def highest_total(self) -> Indices:
        return np.add.reduceat(self.bank.n_categories[self.items] - 1, self.start[:-1])

    @cached_property
    def table(self) -> Floats:
        intercepts, n_categories = self.bank.values.intercepts, self.bank.n_categories
        return normaliser_table(table_grid(intercepts, n_categories), intercepts, n_categories)

    def facet_offsets(self, effects: Floats | None) -> Floats:
        """What the levels known to the bank add to each ``eta``, given ``(levels, …)`` effects."""
        if effects is None:
            return np.zeros(len(self))
        padded = np.concatenate([effects, np.zeros_like(effects[:1])])
        offsets = np.zeros((len(self), *effects.shape[1:]))
        for level in self.known_levels:
            offsets -= padded[level]
        return offsets


def level_places(bank: Bank) -> dict[str, dict[str, int]]:
    """Per facet, each level's place in the bank's ``facet_effects``."""
    places, first = {}, 0
    for name, levels in bank.facets.items():
        places[name] = {level: first + n for n, level in enumerate(levels)}
        first += len(levels)
    return places
