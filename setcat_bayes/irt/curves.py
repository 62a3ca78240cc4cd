"""Rating items' response curves on a grid, for scanning a pool in well under a microsecond."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from setcat_bayes.irt.evaluation import STEP
from setcat_bayes.irt.normal import normal_rule
from setcat_bayes.irt.response import Floats, Indices, probabilities

_TINY = 1e-300  # the probability of a category that an item lacks


@dataclass(frozen=True, eq=False)
class Curves:
    """Category probabilities and their slopes in ``eta``, as ``(nodes, categories, items)``."""

    probability: Floats
    slope: Floats

    @classmethod
    def of(
        cls, grid: Floats, intercepts: Floats, n_categories: Indices, item_sd: Floats | None = None
    ) -> Self:
        """``item_sd`` averages each item over the uncertainty of its location."""
        n_items, width = intercepts.shape
        item, category = np.tile(np.arange(n_items), len(grid)), np.arange(width)
        shifts = [(np.zeros(n_items), 1.0)]
        if item_sd is not None:
            shifts = [(z * item_sd, weight) for z, weight in zip(*normal_rule(3), strict=True)]
        probability, slope = np.zeros((2, len(grid), width, n_items))
        for shift, weight in shifts:
            eta = (grid[:, None] + shift).ravel()
            p = probabilities(eta, item, intercepts, n_categories, np.zeros(n_items))
            for total, part in ((probability, p), (slope, p * (category - p @ category[:, None]))):
                total += weight * part.reshape(len(grid), n_items, width).swapaxes(1, 2)
        return cls(probability + _TINY, slope)

    def blurred(self, variance: float) -> Self:
        """The curves of answers that each meet a fresh normal disturbance of ``eta``."""
        nodes = STEP * np.arange(len(self.probability))
        weights = np.exp(-0.5 * (nodes[:, None] - nodes) ** 2 / variance)
        weights /= weights.sum(axis=1, keepdims=True)
        return type(self)(
            *(np.tensordot(weights, part, 1) for part in (self.probability, self.slope))
        )

    @cached_property
    def information(self) -> Floats:
        """Fisher information, ``(nodes, items)``."""
        return (self.slope**2 / self.probability).sum(axis=1)

    @cached_property
    def log_probability(self) -> Floats:
        return np.log(self.probability)

    @cached_property
    def entropy(self) -> Floats:
        """``(nodes, items)``."""
        return -(self.probability * self.log_probability).sum(axis=1)
