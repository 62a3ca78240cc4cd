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
        """``free`` items get a location, and those with a ``free_shape`` contrasts too."""
        counts, sizes = category_counts(responses), responses.n_categories
        width = counts.shape[1]
        estimated = np.where(free_shape, sizes - 1, 1) * free
        item, order = np.nonzero(np.arange(width - 1) < estimated[:, None])
        # What one unit of each parameter adds to its item's steps, and so to its intercepts.
        steps = _basis(order, sizes[item] - 1, width - 1)
        present = np.arange(width) < sizes[item, None]
        scores = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0))) * present
        rows = (item[:, None] * width + np.arange(width)).ravel()
        places = rows, np.arange(len(item)).repeat(width)
        matrix = sparse.csc_array((scores.ravel(), places), shape=(counts.size, len(item)))
        matrix.eliminate_zeros()

        smoothed = counts[item] + 0.5
        guess = (np.diff(np.log(smoothed)) * steps).sum(axis=1) / (steps**2).sum(axis=1)
        share = smoothed * present / (smoothed * present).sum(axis=1, keepdims=True)
        variance = (share * scores**2).sum(axis=1) - (share * scores).sum(axis=1) ** 2
        information = _UNEXPLAINED * counts[item].sum(axis=1) * variance
        locations, contrasts = (
            Part(matrix[:, chosen], guess[chosen], information[chosen], item[chosen], order[chosen])
            for chosen in (np.flatnonzero(order == 0), np.flatnonzero(order > 0))
        )
        kind = sizes[contrasts.item] * width + contrasts.order
        kinds, pattern = np.unique(kind, return_inverse=True)
        labels = [f"{kind % width} of {kind // width} categories" for kind in kinds]
        return cls(locations, contrasts, pattern, labels)


def _basis(order: Indices, n_steps: Indices, width: int) -> Floats:
    """One row for each parameter: ones for order 0, else a cosine; zero past the item's steps."""
    order, n_steps, step = order[:, None], n_steps[:, None], np.arange(width)
    cosine = np.sqrt(2 / n_steps) * np.cos(np.pi * order * (step + 0.5) / n_steps)
    return np.asarray(np.where(order == 0, 1.0, cosine) * (step < n_steps))
