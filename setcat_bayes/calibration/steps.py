"""Item intercepts as a location an item plus contrasts among its steps.

Step ``k`` of an item is ``d_k - d_(k-1)``. The steps' mean is the item's location, and what is left
sums to zero, so it is written in an orthonormal cosine basis whose first member is the spacing.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from setcat_bayes.data import Responses, category_counts

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]

# About this share of a score's variance is left once the person is known.
_UNEXPLAINED = 0.6


@dataclass(frozen=True)
class Part:
    """Parameters with their map to the flat intercepts, and what the counts alone say of them."""

    matrix: Any
    guess: Floats
    information: Floats
    item: Indices
    order: Indices  # 0 for a location, then 1, 2, ... for contrasts


@dataclass(frozen=True)
class Steps:
    """The free items' locations and contrasts. Items of one length share a ``pattern``."""

    locations: Part
    contrasts: Part
    pattern: Indices  # each contrast's place in `pattern_labels`
    pattern_labels: list[str]

    @classmethod
    def of(cls, responses: Responses, free: Mask, free_shape: Mask) -> Self:
        counts, n_categories = category_counts(responses), responses.n_categories
        width = counts.shape[1]
        rows, columns, weights, guess, information, item, order = ([] for _ in range(7))  # type: ignore[var-annotated]
        for j in np.flatnonzero(free):
            seen = counts[j, : n_categories[j]]
            basis = _basis(len(seen) - 1)[:, : None if free_shape[j] else 1]
            scores = np.vstack([np.zeros(basis.shape[1]), basis.cumsum(axis=0)])
            share = (seen + 0.5) / (seen + 0.5).sum()
            category, m = np.indices(scores.shape).reshape(2, -1)
            rows.append(j * width + category)
            columns.append(len(item) + m)
            weights.append(scores.ravel())
            guess += list(np.diff(np.log(share)) @ basis / (basis**2).sum(axis=0))
            spread = share @ scores**2 - (share @ scores) ** 2
            information += list(_UNEXPLAINED * seen.sum() * spread)
            item += [j] * basis.shape[1]
            order += range(basis.shape[1])
        entries = [np.concatenate([[], *pieces]) for pieces in (weights, rows, columns)]
        matrix = sparse.csc_array(
            (entries[0], (entries[1].astype(int), entries[2].astype(int))),
            shape=(counts.size, len(item)),
        )
        arrays = (
            np.array(guess),
            np.array(information),
            np.array(item, np.int64),
            np.array(order, np.int64),
        )
        locations, contrasts = (
            Part(matrix[:, np.flatnonzero(chosen)], *(values[chosen] for values in arrays))
            for chosen in (arrays[3] == 0, arrays[3] > 0)
        )
        kinds, pattern = np.unique(
            n_categories[contrasts.item] * width + contrasts.order, return_inverse=True
        )
        labels = [f"{kind % width} of {kind // width} categories" for kind in kinds]
        return cls(locations, contrasts, pattern, labels)


def _basis(n_steps: int) -> Floats:
    """(step, parameter): a column of ones, then the contrasts."""
    angles = np.pi * np.outer(np.arange(n_steps) + 0.5, np.arange(n_steps)) / n_steps
    return np.where(np.arange(n_steps) == 0, 1.0, np.sqrt(2 / n_steps) * np.cos(angles))
