"""Shadow tests (van der Linden and Reese, 1998): assemble a whole test, and give its best item."""

from functools import cached_property
from typing import Any

import numpy as np

from setcat_bayes.cat.chance import Chance, Purpose
from setcat_bayes.cat.constraints.conflicts import describe_conflict
from setcat_bayes.cat.constraints.crossing import Crossing
from setcat_bayes.cat.constraints.linear import Constraints
from setcat_bayes.cat.constraints.search import SMALL_POOL, Search
from setcat_bayes.cat.constraints.solver import Relaxation, any_solution, rounded
from setcat_bayes.cat.progress import CLOSED, RESERVED, Mask, Progress, Standing
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

# The objective is scaled up and its ties are broken, both far above the solver's tolerance. The
# optimum is then unique, whichever session's basis the solver starts from.
_SCALE, _TIE_BREAK = 1e3, 1e-6


class ShadowAssembler:
    """Solve the linear relaxation, and search only if its solution is fractional."""

    looks_ahead = True

    def __init__(self, constraints: Constraints) -> None:
        self._constraints, self._matrix = constraints, constraints.matrix
        self._size = size = constraints.n_items
        self._is_small = size <= SMALL_POOL
        self._crossing = Crossing.of(constraints)
        # Counts on a small pool are seldom fractional, and then quickly solved from nothing.
        only_counts = bool((self._matrix.value == 1).all())
        self.remembers = not (self._crossing or (self._is_small and only_counts))
        self._ties = _TIE_BREAK * Chance(0).uniform(0, 0, Purpose.TIES, size)
        self._search = Search(constraints)
        upper = np.ones(self._matrix.n_columns)
        upper[:size] = constraints.usable | constraints.excluded
        first = any_solution(self._matrix, np.zeros_like(upper), upper)
        if first is None:
            raise InputError(describe_conflict(constraints, upper))
        self._first = np.flatnonzero(first[:size])

    @cached_property
    def _relaxation(self) -> Relaxation:
        zeros = np.zeros(self._matrix.n_columns)
        relaxation = Relaxation(self._matrix, zeros, zeros, zeros + 1)
        relaxation.expect_new_objectives()
        return relaxation

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_relaxation"}

    def candidates(self, progress: Progress, objective: Floats, reluctance: Floats) -> Mask:
        penalised = objective + self._ties - (self._constraints.length + 1.0) * reluctance
        chosen = self._assemble(progress, penalised, thorough=True)
        if chosen is None:
            return np.zeros(self._size, dtype=np.bool_)
        return chosen[: self._size] & (progress.standing < RESERVED)

    def admit(self, progress: Progress, item: int, *, thorough: bool = False) -> bool:
        before, progress.standing[item] = progress.standing[item], RESERVED
        lower, upper = self._bounds(progress)
        chosen = self._search.swap_in(self._last(progress), item, lower)
        if chosen is not None and (chosen >= lower).all() and (chosen <= upper).all():
            self._remember(progress, chosen)
            return True
        if (
            self._assemble(progress, self._ties / _TIE_BREAK, thorough or not self.remembers)
            is None
        ):
            progress.standing[item] = before
            return False
        return True

    def allows_exposure(self, cap: float, n_slots: int) -> bool:
        constraints, zeros = self._constraints, np.zeros(self._matrix.n_columns)
        upper = zeros + 1.0
        upper[: self._size] = cap * (~constraints.excluded if n_slots else constraints.usable)
        return Relaxation(self._matrix, zeros, zeros, upper).solve() is not None

    def _assemble(self, progress: Progress, objective: Floats, thorough: bool) -> Mask | None:
        lower, upper = self._bounds(progress)
        cost = upper - lower
        cost[: self._size] *= objective
        cost[self._size :] = 0.0
        chosen = self._crossing.best(cost, lower, upper) if self._crossing else None
        if chosen is None and self._is_small:
            self._relaxation.set_objective(_SCALE * cost)
            self._relaxation.set_bounds(lower, upper)
            if (x := self._relaxation.solve()) is not None:
                chosen = rounded(self._matrix, x)
        if chosen is None:
            known = self._last(progress) if self.remembers else None
            if known is not None and ((known < lower) | (known > upper)).any():
                known = None
            chosen = self._search.best(cost, lower, upper, known)
        if chosen is None and thorough:
            chosen = any_solution(self._matrix, lower, upper)
        if chosen is not None:
            self._remember(progress, chosen)
        return chosen

    def _bounds(self, progress: Progress) -> tuple[Floats, Floats]:
        constraints = self._constraints
        lower, upper = np.empty(self._matrix.n_columns), np.empty(self._matrix.n_columns)
        _fill_bounds(progress.standing, constraints.unit, constraints.max_units, lower, upper)
        return lower, upper

    def _last(self, progress: Progress) -> Mask:
        shadow = self._first if progress.shadow is None else progress.shadow
        return self._constraints.variables(shadow)

    def _remember(self, progress: Progress, chosen: Mask) -> None:
        if self.remembers:
            progress.shadow = np.flatnonzero(chosen[: self._size])


@kernel()
def _fill_bounds(
    standing: Standing, unit: Indices, max_units: int, lower: Floats, upper: Floats
) -> None:
    """Fix what is taken, and rule out what is closed or in a unit beyond the last allowed."""
    size, n_begun = len(standing), 0
    for column in range(len(lower)):
        lower[column] = 0.0
    for j in range(size):
        if RESERVED <= standing[j] < CLOSED:
            lower[j] = 1.0
            if unit[j] >= 0 and lower[size + unit[j]] == 0.0:
                lower[size + unit[j]] = 1.0
                n_begun += 1
    for column in range(size, len(lower)):
        upper[column] = 1.0 if n_begun < max_units else lower[column]
    for j in range(size):
        upper[j] = 0.0 if standing[j] == CLOSED else 1.0 if unit[j] < 0 else upper[size + unit[j]]
