"""Assemblers say which items can come next without making the blueprint impossible."""

from typing import Protocol

import numpy as np

from setcat_bayes.cat.constraints.linear import Constraints
from setcat_bayes.cat.progress import CLOSED, OPEN, RESERVED, Mask, Progress, Standing
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel


class Assembler(Protocol):
    looks_ahead: bool  # the candidates are the rest of one best test, so the objective matters
    remembers: bool  # the candidates depend on `Progress.shadow`

    def candidates(self, progress: Progress, objective: Floats, reluctance: Floats) -> Mask:
        """Items of which any one can be next. Reluctance outweighs the objective, in 0 to 1."""

    def admit(self, progress: Progress, item: int, *, thorough: bool = False) -> bool:
        """Reserve ``item`` if the test can still be completed with it."""

    def allows_exposure(self, cap: float, n_slots: int) -> bool:
        """False if no way of mixing tests keeps every item under the cap."""


class QuotaAssembler:
    """Counts of sets that share no item, or no rules at all.

    Such tests are the bases of a matroid, so the best admissible item is the one that a shadow
    test would give, and no solver is needed.
    """

    looks_ahead = remembers = False

    def __init__(self, constraints: Constraints) -> None:
        self._constraints, self._length = constraints, constraints.length
        self._area = constraints.areas[1]
        self._lower, self._upper = constraints.area_bounds()

    def is_possible(self, supply: Floats | Mask) -> bool:
        stock = np.minimum(np.bincount(self._area, supply, len(self._upper)) + 1e-9, self._upper)
        return bool((stock >= self._lower).all() and stock.sum() >= self._length)

    def candidates(self, progress: Progress, objective: Floats, reluctance: Floats) -> Mask:
        return self._admissible(progress.standing)

    def admit(self, progress: Progress, item: int, *, thorough: bool = False) -> bool:
        standing = progress.standing.copy()
        standing[item] = OPEN
        if admitted := bool(self._admissible(standing)[item]):
            progress.standing[item] = RESERVED
        return admitted

    def allows_exposure(self, cap: float, n_slots: int) -> bool:
        constraints = self._constraints
        givable = ~constraints.excluded if n_slots else constraints.usable
        return self.is_possible(np.where(givable, cap, 0.0))

    def _admissible(self, standing: Standing) -> Mask:
        out = np.empty(len(standing), dtype=np.bool_)
        _fill_admissible(
            self._area, self._lower.copy(), self._upper.copy(), self._length, standing, out
        )
        return out


@kernel()
def _fill_admissible(
    area: Indices, needed: Indices, room: Indices, free: int, standing: Standing, out: Mask
) -> None:
    for j in range(len(area)):
        if RESERVED <= standing[j] < CLOSED:
            needed[area[j]] -= 1
            room[area[j]] -= 1
            free -= 1
    spare = free
    for still in needed:
        spare -= max(still, 0)
    for j in range(len(area)):
        wanted = needed[area[j]] > 0 or (spare > 0 and room[area[j]] > 0)
        out[j] = wanted and free > 0 and standing[j] < RESERVED


def assembler_for(constraints: Constraints) -> Assembler:
    """The simplest assembler that can keep the constraints. Impossible ones are refused."""
    if len(constraints.areas[0]) == len(constraints.labels):
        simple = QuotaAssembler(constraints)
        fits = constraints.area_bounds()[0].sum() <= constraints.length
        if fits and simple.is_possible(constraints.usable):
            return simple
    # Tests without such rules start without loading the solver.
    from setcat_bayes.cat.constraints.shadow import ShadowAssembler

    return ShadowAssembler(constraints)
