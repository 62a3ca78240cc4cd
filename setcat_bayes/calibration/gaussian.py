"""The posterior's mode, and the Gaussian that matches its curvature there."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from setcat_bayes.calibration.density import Density

type Floats = NDArray[np.float64]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_STEP = 0.05  # of a finite difference, in rough posterior SDs
_FLATTEST = 0.002  # curvature in those units, below which a direction is not to be trusted


def on_all_cores[T](function: Callable[[T], Floats], arguments: list[T] | range) -> Floats:
    """Stack the results. The compiled density releases the GIL, so threads are enough."""
    with ThreadPoolExecutor(CORES) as pool:
        return np.array(list(pool.map(function, arguments)))


@dataclass(frozen=True)
class Gaussian:
    """``centre + scale * (root @ z)`` for standard normal ``z``; without a root it is diagonal."""

    centre: Floats
    scale: Floats
    root: NDArray[np.float32] | None = None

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

    def point(self, z: Floats) -> Floats:
        turned = z if self.root is None else z.astype(np.float32) @ self.root.T
        return self.centre + self.scale * turned

    def whitened(self, density: Density) -> Callable[[Floats], tuple[float, Floats]]:
        """The density as a function of ``z``."""

        @np.errstate(all="ignore")  # a wild proposal may overflow, and is then rejected
        def logp(z: Floats) -> tuple[float, Floats]:
            value, gradient = density(self.point(z))
            gradient *= self.scale
            if self.root is None:
                return value, gradient
            return value, (gradient.astype(np.float32) @ self.root).astype(float)

        return logp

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
