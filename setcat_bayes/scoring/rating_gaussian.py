"""Means and variances of the large, sparse normal distribution that links ratees and raters.

Its precision is ``Aᵀ diag(weights) A + diag(prior)``, where row ``v`` of ``A`` holds ±1 for the
effects in evaluation ``v``. No rater-by-ratee matrix is ever dense.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

DENSE_LIMIT = 6500  # effects left after the crowd is eliminated; more get simulated variances
_SIMULATIONS = 512
_BATCH = 32


class Network:
    """The matrix ``A``, built one group of effects at a time."""

    def __init__(self, n_evaluations: int) -> None:
        self.size = 0
        self._shape = n_evaluations
        self._entries: list[tuple[Indices, Indices, Floats]] = []

    def add(self, effect: Indices, n_effects: int, sign: float) -> Indices:
        """Add effects, and return their columns. ``effect[v]`` is -1 where none applies."""
        rows = np.flatnonzero(effect >= 0)
        self._entries.append((rows, self.size + effect[rows], np.full(len(rows), sign)))
        self.size += n_effects
        return np.arange(self.size - n_effects, self.size)

    def finish(self) -> None:
        self.rows, self.columns, signs = map(np.concatenate, zip(*self._entries, strict=True))
        self.matrix = sparse.csr_array((signs, (self.rows, self.columns)), (self._shape, self.size))
        self.transposed = self.matrix.T

    def solve(self, weights: Floats, prior: Floats, right: Floats, tolerance: float) -> Floats:
        """The precision's inverse times a vector."""
        diagonal = np.bincount(self.columns, weights[self.rows], self.size) + prior
        return conjugate_gradients(
            lambda x: self.transposed @ (weights * (self.matrix @ x)) + prior * x,
            diagonal,
            right,
            tolerance,
        )


def conjugate_gradients(
    apply: Callable[[Floats], Floats], diagonal: Floats, right: Floats, tolerance: float
) -> Floats:
    """Solve for one or several right-hand sides, until the residuals shrink by ``tolerance``."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = residual / diagonal
    energy = np.vecdot(residual.T, direction.T)
    goal = tolerance**2 * energy + 1e-30
    for _ in range(10 * len(right) + 100):
        if (energy <= goal).all():
            break
        image = apply(direction)
        step = energy / (np.vecdot(direction.T, image.T) + 1e-300)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        previous, energy = energy, np.vecdot(residual.T, scaled.T)
        direction = scaled + energy / (previous + 1e-300) * direction
    return solution


class Covariance:
    """The inverse of the precision, never formed in full.

    ``crowds`` gives the sizes of the leading groups of effects. No evaluation holds two effects of
    one group, so each can be eliminated exactly, which leaves a small core.
    """

    def __init__(self, network: Network, weights: Floats, prior: Floats, crowds: list[int]) -> None:
        self._network, self._weights, self._prior = network, weights, prior
        weighted = sparse.diags_array(weights) @ network.matrix
        core = (network.transposed.tocsr() @ weighted + sparse.diags_array(prior)).tocsr()
        self._stages = []
        for size in crowds:
            pivot, links = core.diagonal()[:size], core[:size, size:]
            reach = (sparse.diags_array(1 / pivot) @ links).tocsr()
            core = core[size:, size:] - links.T.tocsr() @ reach
            self._stages.append((pivot, reach))
        self._core = core
        self._inverse = None
        if core.shape[0] <= DENSE_LIMIT:
            factor, failed = lapack.dpotrf(core.toarray().T, lower=True, overwrite_a=True)
            if failed:
                raise np.linalg.LinAlgError("The ratings' precision is not positive definite.")
            self._inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]

    def times(self, right: Floats) -> Floats:
        """The covariance times ``(effects, columns)``."""
        right, parts = self._reduce(right)
        solution = self._solve_core(right, 1e-6)
        for (_, reach), part in zip(self._stages[::-1], parts[::-1], strict=True):
            solution = np.concatenate([part - reach @ solution, solution])
        return solution

    def diagonal(self) -> Floats:
        """The variances; NaN for all crowds but the last."""
        pivot, reach = self._stages[-1]
        if self._inverse is None:
            through_core, core = self._simulate(reach)
        else:
            core = self._inverse.diagonal()
            pointers, columns = reach.indptr.astype(np.int64), reach.indices.astype(np.int64)
            through_core = _quadratic_forms(pointers, columns, reach.data, self._inverse.T)
        skipped = np.full(self._network.size - len(pivot) - len(core), np.nan)
        return np.concatenate([skipped, 1 / pivot + through_core, core])

    def _reduce(self, right: Floats) -> tuple[Floats, list[Floats]]:
        parts = []
        for pivot, reach in self._stages:
            own = right[: len(pivot)]
            parts.append(own / pivot[:, None])
            right = right[len(pivot) :] - reach.T @ own
        return right, parts

    def _solve_core(self, right: Floats, tolerance: float) -> Floats:
        if self._inverse is not None:
            return blas.dsymm(1.0, self._inverse, right, lower=True)
        return conjugate_gradients(self._core.dot, self._core.diagonal()[:, None], right, tolerance)

    def _simulate(self, reach: sparse.csr_array) -> tuple[Floats, Floats]:
        """Variances from joint draws. The part that is left given all neighbours is exact."""
        rng = np.random.default_rng(0)
        pivot = self._core.diagonal()
        through_core, core = np.zeros(reach.shape[0]), np.zeros(len(pivot))
        for _ in range(_SIMULATIONS // _BATCH):
            from_answers, from_prior = (
                np.sqrt(precision)[:, None] * rng.choice([-1.0, 1.0], (len(precision), _BATCH))
                for precision in (self._weights, self._prior)
            )
            right, _ = self._reduce(self._network.transposed @ from_answers + from_prior)
            draws = self._solve_core(right, 1e-3)
            through_core += np.square(reach @ draws).sum(axis=1)
            core += np.square(draws - right / pivot[:, None]).sum(axis=1)
        return through_core / _SIMULATIONS, 1 / pivot + core / _SIMULATIONS


@kernel()
def _quadratic_forms(pointers: Indices, columns: Indices, values: Floats, upper: Floats) -> Floats:
    """``b Σ bᵀ`` for each sparse row ``b``, from the upper triangle of ``Σ``."""
    out = np.zeros(len(pointers) - 1)
    for row in range(len(out)):
        for a in range(pointers[row], pointers[row + 1]):
            i = columns[a]
            others = 0.0
            for b in range(pointers[row], a):
                others += values[b] * upper[min(i, columns[b]), max(i, columns[b])]
            out[row] += values[a] * (values[a] * upper[i, i] + 2.0 * others)
    return out
