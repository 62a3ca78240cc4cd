"""The numbers that a bank holds: one set of values, or a stack of posterior draws."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False, kw_only=True)
class Parameters:
    """Item and population values. In a stack of draws every array gains a leading axis.

    Category ``k`` of item ``j`` has probability proportional to ``exp(k eta + intercepts[j, k])``.

    In a test, ``eta = slopes[j]·theta + sum(slopes[j]) u - position_effect (position - centre)``,
    where ``u ~ N(0, testlet_sd²)`` is the person's effect on the item's unit.

    In a rating, ``eta = theta - gamma - sum(facet effects) + e``, with ``gamma ~ N(0, rater_sd²)``
    and one ``e ~ N(0, interaction_sd²)`` per pair of rater and ratee. Slopes are 1,
    ``intercepts[j, k] = -k delta_j - (tau_1 + ... + tau_k)``, and ``mean`` and ``covariance``
    describe the ratees.

    A part that the model lacks is ``None``.
    """

    slopes: Floats  # (items, dimensions)
    intercepts: Floats  # (items, most categories); 0 in column 0 and past an item's last category
    guessing: Floats  # (items,); 0 except for 3PL items
    mean: Floats  # (dimensions,): the prior of someone about whom nothing is known
    covariance: Floats  # (dimensions, dimensions)
    testlet_sd: Floats | None = None  # (len(bank.testlets),)
    position_effect: Floats | None = None  # (): logits of difficulty per position
    coefficients: Floats | None = None  # (len(bank.regression.terms), dimensions)
    group_covariance: Floats | None = None  # (groups, dimensions, dimensions): residual
    rater_sd: Floats | None = None  # ()
    interaction_sd: Floats | None = None  # ()
    facet_effects: Floats | None = None  # (levels of all bank.facets, in order,)
    facet_sd: Floats | None = None  # (len(bank.facets),)

    def present(self) -> dict[str, Floats]:
        """The parts that the model has, by name."""
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def map(self, function: Callable[[Floats], Floats]) -> Self:
        """Apply ``function`` to every part: ``draws.map(lambda part: part[3])`` is one draw."""
        return type(self)(**{name: np.asarray(function(v)) for name, v in self.present().items()})
