"""Partial centring of hierarchical effects, as a PyMC transform.

Let effects have the prior mean ``mu`` and spread ``sigma``, and let their data say roughly
``guess`` with precision ``information``. Were everything Gaussian, the effects given ``mu`` and
``sigma`` would be ``N(m, s²)``, so the sampler works with ``z = (effect - m) / s``. That is the
non-centred form where data are few and the centred form where they are many. It removes the funnel,
and its Jacobian keeps the mode of ``sigma`` from collapsing to zero.

The guesses affect speed only: the posterior is the same for any values.
"""

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.logprob.transforms import Transform

type Tensor = Any
type Floats = NDArray[np.float64]


class PartlyCentred(Transform):
    """With ``unseen_mean`` the likelihood uses only deviations from the effects' own mean, which
    therefore keeps the spread of its prior."""

    name = "centred"
    ndim_supp = 0

    def __init__(self, guess: Floats, information: Floats, *, unseen_mean: bool = False) -> None:
        self.guess = pytensor.shared(np.array(guess, dtype=float))
        self.information = pytensor.shared(np.array(information, dtype=float))
        self.unseen_mean = unseen_mean

    def attach(self, mu: Tensor) -> Tensor:
        """``mu`` unchanged. PyMC lets a transform use only inputs that the variable has too."""
        return mu + 0.0 * (self.guess + self.information)

    def scale(self, sigma: Tensor) -> Tensor:
        return sigma / pt.sqrt(1.0 + sigma**2 * self.information)

    def _conditional(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        mu, sigma = inputs[-2:]
        scale = self.scale(sigma)
        return mu + scale**2 * self.information * (self.guess - mu), scale, mu, sigma

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        centre, scale, mu, sigma = self._conditional(inputs)
        effects = centre + scale * value
        if not self.unseen_mean:
            return effects
        size = value.shape[0].astype("float64")
        mean = sigma * (scale * value).sum() / pt.sqrt(size * (scale**2).sum())
        return effects - effects.sum() / size + mu + mean

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        centre, scale, mu, sigma = self._conditional(inputs)
        if not self.unseen_mean:
            return (value - centre) / scale
        mean = ((value - mu) / sigma).mean() * pt.sqrt((scale**2).mean())
        return (value - value.mean() - centre + centre.mean() + mean) / scale

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        _, scale, _, sigma = self._conditional(inputs)
        if not self.unseen_mean:
            return pt.log(scale)
        size = value.shape[0].astype("float64")
        return pt.log(scale) + (pt.log(sigma) - 0.5 * pt.log((scale**2).sum() / size)) / size

    def recentre(self, position: Floats, scale: Floats) -> Floats:
        """Move the guesses to the effects now at ``position``; return the same effects' new one."""
        information = self.information.get_value()
        informed = scale**2 * information > 0.02
        step = np.where(informed, position, 0.0)
        self.guess.set_value(
            self.guess.get_value() + step / np.where(informed, scale * information, 1.0)
        )
        return position - step
