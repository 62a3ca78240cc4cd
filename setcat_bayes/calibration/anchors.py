"""Items whose parameters are held at another bank's values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank import Bank
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError


def anchor_bank(spec: ModelSpec) -> Bank | None:
    """The spec's anchors, less the items that it leaves free."""
    if spec.anchors is None:
        if spec.anchor_items is not None:
            raise InputError("anchor_items needs anchors: the bank that holds their values.")
        return None
    if spec.anchor_items is None:
        return spec.anchors
    spec.anchors.index_of(spec.anchor_items)
    return spec.anchors.without(set(spec.anchors.items) - set(spec.anchor_items))


@dataclass(frozen=True)
class Anchors:
    """For each item of the responses, its ``place`` in ``bank``, or -1 if it is free."""

    bank: Bank | None
    place: NDArray[np.int64]
    intercepts: NDArray[np.float64]  # (items, categories); 0 for free items

    @classmethod
    def of(cls, responses: Responses, spec: ModelSpec) -> Self:
        bank, items = anchor_bank(spec), responses.item.ids
        intercepts = np.zeros((len(items), responses.n_categories.max()))
        if bank is None:
            return cls(None, np.full(len(items), -1), intercepts)
        if bank.is_rating != responses.is_rating:
            kinds = ["test", "rating"]
            raise InputError(
                f"The anchors are a {kinds[bank.is_rating]} bank, but these are "
                f"{kinds[responses.is_rating]} data. Anchor to a bank of the same kind."
            )
        place = pd.Index(bank.items).get_indexer(items)
        if not responses.item.counts[place >= 0].any():
            raise InputError(
                f"None of the anchors ({', '.join(bank.items[:5])}, ...) has an answer in the "
                "responses, so they cannot fix the scale. Check the items' ids."
            )
        for j in np.flatnonzero(place >= 0):
            size = bank.n_categories[place[j]]
            if size != responses.n_categories[j]:
                raise InputError(
                    f"Anchor {items[j]!r} has {size} categories in its bank, but "
                    f"{responses.n_categories[j]} in the responses. Declare the same scale."
                )
            intercepts[j, :size] = bank.values.intercepts[place[j], :size]
        return cls(bank, place, intercepts)

    @property
    def held(self) -> NDArray[np.bool_]:
        return self.place >= 0
