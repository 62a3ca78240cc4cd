"""Find a resolution at which integrating the crowd out leaves the posterior as it is.

The measure of error is the SD, over plausible points, of the difference between the log density
and a more exact one. To first order, no parameter's mean is off by more posterior SDs than that.
"""

from dataclasses import dataclass

import numpy as np

from setcat_bayes.calibration.density import Density, Floats
from setcat_bayes.calibration.gaussian import Gaussian, on_all_cores

TOLERANCE = 0.15
CORRECTABLE = 1.0  # a remainder up to this is added to the density, which leaves its next order
N_POINTS = 16


class InaccurateError(Exception):
    """The crowd cannot be integrated out accurately, and has to be sampled."""


@dataclass
class Quadrature:
    """The resolution in use for a density."""

    density: Density
    level: int = 0
    remainder: bool = False
    error: float = 0.0

    def _values(self, points: Floats, level: int, remainder: bool) -> Floats:
        if not self.density.declaration.set_resolution(level, remainder=remainder):
            raise InaccurateError
        self.density.refresh()
        return on_all_cores(lambda point: np.array(self.density(point)[0]), list(points))

    def refine(self, points: Floats) -> bool:
        """Make the quadrature fine enough at ``points``; say whether anything had to change."""
        before = self.level, self.remainder
        used, finer = (self._values(points, self.level + n, False) for n in (0, 1))
        while not (error := float(np.std(finer - used))) <= TOLERANCE:
            self.level += 1
            used, finer = finer, self._values(points, self.level + 1, False)
        self.error = error
        self._values(points[:0], self.level, self.remainder)
        return before != (self.level, self.remainder)

    def allow_for_remainder(self, points: Floats) -> bool:
        """Add the remainder if it matters at ``points``; say whether that is a change."""
        with_it, without = (self._values(points, self.level, added) for added in (True, False))
        size, before = float(np.std(with_it - without)), self.remainder
        if not size <= CORRECTABLE:
            raise InaccurateError
        self.remainder = before or size > TOLERANCE
        self._values(points[:0], self.level, self.remainder)
        return before != self.remainder

    def adjust_to(self, draws: Floats) -> bool:
        """Check both kinds of error at some of ``draws``; say whether anything had to change."""
        points = draws[:: max(1, len(draws) // N_POINTS)]
        return self.refine(points) | self.allow_for_remainder(points)

    def find_mode(self, rng: np.random.Generator) -> Gaussian:
        """The mode, at a resolution that is fine enough around it, with the model centred on it."""
        density = self.density
        z = rng.standard_normal((N_POINTS, len(density)))
        gaussian = Gaussian.around(density, density.start)
        self.refine(gaussian.point(z))
        while True:
            mode = density.recentre(gaussian.at_mode(density).centre)
            gaussian = Gaussian.around(density, mode)
            if not self.refine(gaussian.point(z)):
                self.allow_for_remainder(gaussian.point(z))
                return gaussian
