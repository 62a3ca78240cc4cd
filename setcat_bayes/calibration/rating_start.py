"""A quick penalised fit of a rating model: it centres the sampler and tests for an interaction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from setcat_bayes.calibration.kernels.ratings import evaluation_terms
from setcat_bayes.calibration.rating_layout import RatingLayout
from setcat_bayes.calibration.steps import Steps

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]

_ITEM_SD = 3.0
_ROUNDS = 3
# An interaction counts once it is this many standard errors above zero and adds this share to the
# variance of an evaluation. Leaving a real one out costs more than including a spurious one.
_EVIDENCE, _INFLATION = 2.0, 0.05


@dataclass
class Block:
    """One kind of effect, in the direction that raises scores."""

    index: Indices  # per evaluation
    size: int
    sd: Any = 1.0  # one for all, or one each
    learnt: bool = True

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.index, values, self.size)


class RatingStart:
    """Posterior modes under spreads that a few rounds of EM estimate."""

    def __init__(
        self, layout: RatingLayout, steps: Steps, fixed_intercepts: Floats, *, free_mean: bool
    ) -> None:
        self.layout, self._fixed = layout, fixed_intercepts
        parts = steps.locations, steps.contrasts
        self._to_intercepts = sparse.hstack([part.matrix for part in parts], format="csr")
        self._item_information = np.concatenate([part.information for part in parts])
        self._n_locations = len(steps.locations.guess)
        factors = {"ratee": layout.ratee, "rater": layout.rater} | {
            f"facet {name}": facet
            for name, facet in layout.facets.items()
            if name not in layout.facet_anchors
        }
        self.blocks = {name: Block(f.index, len(f)) for name, f in factors.items()}
        wave = layout.ratee_wave[layout.ratee.index]
        if free_mean or wave.any():
            # Without anchors the first wave's mean is the origin.
            sd = np.where(free_mean | (np.arange(wave.max() + 1) > 0), _ITEM_SD, 1e-4)
            self.blocks["mean"] = Block(wave, len(sd), sd=sd, learnt=False)
        self._offset = np.zeros(len(layout.pair))
        for name, values in layout.facet_anchors.items():
            self._offset -= values[layout.facets[name].index]
        self.effects = {name: np.zeros(block.size) for name, block in self.blocks.items()}
        self.items = np.concatenate([part.guess for part in parts])
        self.information: Floats = 0.4 * layout.size.astype(float)
        self._fit()

    @property
    def locations(self) -> Floats:
        return self.items[: self._n_locations]

    @property
    def contrasts(self) -> Floats:
        return self.items[self._n_locations :]

    def _fit(self) -> None:
        for _ in range(_ROUNDS):
            self._find_mode()
            for name, block in self.blocks.items():
                if block.learnt and block.size > 1:
                    # The fixed-point form of the EM step, which needs far fewer rounds.
                    known = (1 - 1 / (1 + block.sd**2 * self._own_information(name))).sum()
                    spread = np.sqrt((self.effects[name] ** 2).sum() / max(known, 1e-9))
                    block.sd = float(np.clip(spread, 0.1, 5.0))

    def _find_mode(self) -> None:
        blocks = list(self.blocks.values())
        prior = np.concatenate(
            [np.full(len(self.items), _ITEM_SD**-2), *(np.full(b.size, b.sd**-2) for b in blocks)]
        )
        information = [self._item_information, *(block.total(self.information) for block in blocks)]
        scale = (prior + np.concatenate(information)) ** -0.5
        cuts = np.cumsum([len(values) for values in information])[:-1]

        def loss(scaled: Floats) -> tuple[float, Floats]:
            point = scaled * scale
            self.items, *effects = np.split(point, cuts)
            self.effects = dict(zip(self.blocks, effects, strict=True))
            level = self._offset + sum(e[b.index] for e, b in zip(effects, blocks, strict=True))
            intercepts = self._fixed + self._to_intercepts @ self.items
            value, d_intercepts, self.residual, self.information = evaluation_terms(
                intercepts, level, *self.layout.kernel_data
            )
            slopes = [d_intercepts @ self._to_intercepts, *(b.total(self.residual) for b in blocks)]
            return 0.5 * prior @ point**2 - value, (prior * point - np.concatenate(slopes)) * scale

        start = np.concatenate([self.items, *self.effects.values()]) / scale
        options = {"maxiter": 60, "gtol": 0.05, "ftol": 0.0, "maxcor": 5}
        loss(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)

    def _own_information(self, name: str) -> Floats:
        """What the data say about a block's effects once any interaction has had its share."""
        pairs = self.blocks.get("pair")
        if pairs is None or name not in ("rater", "ratee"):
            return self.blocks[name].total(self.information)
        dilution = 1 + pairs.sd**2 * pairs.total(self.information)
        return self.blocks[name].total(self.information / dilution[pairs.index])

    def evidence(self, name: str) -> tuple[Floats, Floats]:
        """A block's estimates with their shrinkage undone, and their precisions."""
        information = self._own_information(name)
        surplus = self.blocks[name].total(self.residual)
        return self.effects[name] + surplus / np.maximum(information, 1e-3), information

    def add_interaction(self) -> None:
        pair = self.layout.pair
        self.blocks["pair"] = Block(pair, int(pair.max()) + 1, sd=0.6)
        self.effects["pair"] = np.zeros(pair.max() + 1)
        self._fit()

    def shows_interaction(self) -> bool:
        """The score test of the pairs' variance, from the fit without it."""
        pair, telling = self.layout.pair, self.layout.telling_pairs
        if telling.sum() < 10:
            return False
        information, residual = (np.bincount(pair, v) for v in (self.information, self.residual))
        left = information.copy()  # the variance of a pair's residual, net of the fitted effects
        for block in self.blocks.values():
            variance = 1 / (block.total(self.information) + block.sd**-2)
            left *= 1 - np.bincount(pair, self.information * variance[block.index])
        excess, weight = (residual**2 - left)[telling].sum(), (left[telling] ** 2).sum()
        inflation = excess / weight * information[telling].mean()
        return bool(excess > _EVIDENCE * np.sqrt(2 * weight) and inflation > _INFLATION)
