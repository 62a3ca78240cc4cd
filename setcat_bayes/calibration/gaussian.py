"""The posterior's mode, and the Gaussian that matches its curvature there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.sparse import linalg

from setcat_bayes.calibration.density import Density
from setcat_bayes.scoring.threads import side_by_side

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]

_STEP = 0.05  # of a finite difference, in rough posterior SDs
_FLATTEST = 0.002  # curvature in those units, below which a direction is not to be trusted
_EXTREMES = 16  # directions of least and of greatest curvature that are looked for


def on_all_cores[T](function: Callable[[T], Floats], arguments: Sequence[T]) -> Floats:
    """Stack the results. The compiled density releases the GIL, so threads are enough."""
    return np.array(side_by_side(function, arguments))


@dataclass(frozen=True)
class Gaussian:
    """``centre + scale * (root @ z)`` for standard normal ``z``, with a symmetric ``root``.

    Without one, only a few ``directions`` may be stretched, each by its ``stretch``.
    """

    centre: Floats
    scale: Floats
    root: Singles | None = None
    directions: Singles | None = None
    stretch: Singles | None = None

    @classmethod
    def around(cls, density: Density, point: Floats) -> Self:
        """Unit spread for partly centred effects, and each other coordinate's own curvature."""
        gradient, scale = density(point)[1], np.ones(len(point))

        def curvature(n: int) -> Floats:
            moved = point.copy()
            moved[n] += 0.01
            return np.array((gradient[n] - density(moved)[1][n]) / 0.01)

        chosen = density.unscaled
        scale[chosen] = np.fmax(on_all_cores(curvature, list(chosen)), 1.0) ** -0.5
        return cls(point, scale)

    def _turned(self, z: Floats) -> Floats:
        if self.root is not None:
            return (z.astype(np.float32) @ self.root).astype(float)
        if self.directions is None or self.stretch is None:
            return z
        return z + (z.astype(np.float32) @ self.directions.T * (self.stretch - 1)) @ self.directions

    def point(self, z: Floats) -> Floats:
        return self.centre + self.scale * self._turned(z)

    def whitened(self, density: Density) -> Callable[[Floats], tuple[float, Floats]]:
        """The density as a function of ``z``."""

        @np.errstate(all="ignore")  # a wild proposal may overflow, and is then rejected
        def logp(z: Floats) -> tuple[float, Floats]:
            value, gradient = density(self.point(z))
            return value, self._turned(gradient * self.scale)

        return logp

    def roughness(self, density: Density, rng: np.random.Generator) -> float:
        """The total variance of the whitened gradient around this Gaussian's own."""
        logp, points = self.whitened(density), rng.standard_normal((16, len(self.centre)))
        with np.errstate(all="ignore"):
            return float(on_all_cores(lambda z: logp(z)[1] + z, list(points)).var(0, ddof=1).sum())

    def at_mode(self, density: Density) -> Self:
        logp = self.whitened(density)

        def loss(z: Floats) -> tuple[float, Floats]:
            value, gradient = logp(z)
            usable = np.isfinite(value) and np.isfinite(gradient).all()
            return (-value, -gradient) if usable else (1e12, z)

        options = {"maxiter": 300, "maxcor": 20, "maxls": 10, "gtol": 0.02, "ftol": 0.0}
        start = np.zeros(len(self.centre))
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        return replace(self, centre=self.point(found.x))

    def with_curvature(self, density: Density) -> Self:
        """With the full Hessian, by differences of the gradient."""
        size, gradient = len(self.centre), density(self.centre)[1]

        def row(n: int) -> Floats:
            moved = self.centre.copy()
            moved[n] += _STEP * self.scale[n]
            return (gradient - density(moved)[1]) * self.scale / _STEP

        hessian = np.nan_to_num(on_all_cores(row, range(size)), posinf=0.0, neginf=0.0)
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        # The symmetric root keeps each z close to its own parameter.
        root = vectors * np.maximum(np.abs(values), _FLATTEST) ** -0.25
        return replace(self, root=(root @ root.T).astype(np.float32))

    def with_extremes(self, density: Density, rng: np.random.Generator) -> Self:
        """With the flattest and steepest directions alone, where the whole Hessian is too large.

        The curvature is averaged over two opposite draws, as the centre of a hierarchy is no
        typical point.
        """
        logp, size = self.whitened(density), len(self.centre)
        draw, start = rng.standard_normal((2, size))
        gradient = logp(draw)[1] + logp(-draw)[1]

        def bend(direction: Floats) -> Floats:
            moved = [side * draw + _STEP * direction for side in (1, -1)]
            change = gradient - on_all_cores(lambda z: logp(z)[1], moved).sum(axis=0)
            return np.nan_to_num(change, posinf=0.0, neginf=0.0) / (2 * _STEP)

        hessian = linalg.LinearOperator((size, size), bend, dtype=float)
        wanted = min(_EXTREMES, size - 1)
        try:
            values, vectors = linalg.eigsh(
                hessian, wanted, which="BE", v0=start, tol=0.2, maxiter=8
            )
        except linalg.ArpackNoConvergence as partly:
            values, vectors = partly.eigenvalues, partly.eigenvectors
        except linalg.ArpackError:  # the draws fell where the density is zero
            return self
        stretch = np.maximum(np.abs(values), _FLATTEST) ** -0.5
        extreme = np.abs(np.log(stretch)) > 0.3
        directions = np.ascontiguousarray(vectors.T[extreme], np.float32)
        return replace(self, directions=directions, stretch=stretch[extreme].astype(np.float32))
