"""The classical content-balancing heuristics.

Each gives an item's priority and whether its content area is the favoured one. They only state a
preference: the assembler still rules out any item that would make the blueprint impossible.
"""

from collections.abc import Callable

import numpy as np

from setcat_bayes.cat.chance import Chance, Purpose
from setcat_bayes.cat.constraints.linear import Constraints
from setcat_bayes.cat.progress import Mask, Progress
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices

type Preference = tuple[Floats, Floats | Mask]
type Balancer = Callable[[Progress, Floats], Preference]


class _ByArea:
    """Content areas are the first counts or shares that do not overlap."""

    def __init__(self, constraints: Constraints, chance: Chance) -> None:
        self._chance = chance
        rows, self._area = constraints.areas
        lower, upper = constraints.area_bounds()
        upper = np.minimum(upper, np.bincount(self._area[constraints.usable], minlength=len(upper)))
        # Every range is filled to the same fraction.
        fraction = (constraints.length - lower.sum()) / max((upper - lower).sum(), 1)
        counts = lower + fraction * (upper - lower)
        exact = np.flatnonzero(constraints.shares[0, rows] == constraints.shares[1, rows])
        counts[exact] = constraints.shares[0, rows[exact]] * constraints.length
        self._quota, self._share, self._upper = counts, counts / constraints.length, upper

    def _counts(self, progress: Progress) -> Indices:
        return np.bincount(self._area[progress.given], minlength=len(self._quota))


class ConstrainedCat(_ByArea):
    """Kingsbury and Zara (1989): the area furthest below its share comes next."""

    def __call__(self, progress: Progress, merit: Floats) -> Preference:
        shortfall = self._share - self._counts(progress) / max(len(progress.given), 1)
        shortfall[self._share == 0] = -np.inf
        return merit, (shortfall >= shortfall.max() - 1e-12)[self._area]


class ModifiedConstrainedCat(_ByArea):
    """Leung, Chang and Hau (2000): the best item of any area whose quota is not full."""

    def __call__(self, progress: Progress, merit: Floats) -> Preference:
        return merit, (self._counts(progress) < self._upper)[self._area]


class ModifiedMultinomial(_ByArea):
    """Chen and Ankenman (2004): the area is drawn by its share, among those not yet full."""

    def __call__(self, progress: Progress, merit: Floats) -> Preference:
        cumulative = (self._share * (self._counts(progress) < self._quota - 1e-9)).cumsum()
        lot = self._chance.uniform(progress.number, len(progress.given), Purpose.AREA, 1)[0]
        drawn = np.searchsorted(cumulative, lot * cumulative[-1], side="right")
        return merit, self._area == drawn


class MaximumPriorityIndex:
    """Cheng and Chang (2009): the score times the part left of every quota that the item is in.

    Minimums are served first, and then maximums.
    """

    def __init__(self, constraints: Constraints, chance: Chance) -> None:
        self._constraints = constraints
        self._counted = np.append(constraints.is_count, False)
        self._lower = np.where(self._counted, np.maximum(constraints.matrix.lower, 0), 0)
        self._upper = np.clip(constraints.matrix.upper, 1, constraints.length)

    def __call__(self, progress: Progress, merit: Floats) -> Preference:
        matrix, size = self._constraints.matrix, len(merit)
        count = matrix.times(self._constraints.variables(progress.given))
        short = self._counted & (count < self._lower)
        quota = np.where(short, self._lower, self._upper)
        left = np.where(self._counted, np.maximum(1 - count / quota, 1e-9), 1.0)
        priority = merit * np.exp(matrix.transposed_times(np.log(left))[:size])
        served = matrix.transposed_times(short)[:size]
        return priority / max(priority.max(), 1e-300), served / max(served.max(), 1.0)


_METHODS: dict[str, Callable[[Constraints, Chance], Balancer]] = {
    "ccat": ConstrainedCat,
    "mccat": ModifiedConstrainedCat,
    "mmm": ModifiedMultinomial,
    "mpi": MaximumPriorityIndex,
}


def balancer_for(method: str, constraints: Constraints, chance: Chance) -> Balancer | None:
    if method == "shadow":
        return None
    if not constraints.is_count.any():
        raise InputError(f"balancing={method!r} has nothing to balance. Give quotas or shares.")
    return _METHODS[method](constraints, chance)
