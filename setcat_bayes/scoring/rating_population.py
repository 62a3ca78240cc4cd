"""Heavy-tailed priors for ratees and their mean, with a spread learnt from the ratings.

A Student t is a mixture of normals with a common centre. Against a normal likelihood the
posterior is then a mixture of normals too, and needs no quadrature.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from setcat_bayes.irt.response import Floats

_RATEE_DEGREES = 4.0  # an outstanding ratee keeps their distance; ordinary ones lose little
_T_SCALE_PER_SD = 0.85  # of the t that is closest to a normal
_STRANGERS = 0.01  # the share who may be anywhere, however alike all others are
_SPREAD_SAMPLE = 10_000  # more ratees would not change the spread learnt


@dataclass(frozen=True, eq=False)
class Mixture:
    """One mixture of normals per row: arrays ``(rows, components)``."""

    weights: Floats
    means: Floats
    variances: Floats

    def moments(self) -> tuple[Floats, Floats]:
        mean = np.vecdot(self.weights, self.means)
        return mean, np.vecdot(self.weights, self.variances + (self.means - mean[:, None]) ** 2)

    def quantile(self, probability: float) -> Floats:
        """By Newton's method, kept inside a shrinking bracket."""
        mean, variance = self.moments()
        sd, sds = np.sqrt(variance), np.sqrt(self.variances)
        reach = sd / math.sqrt(min(probability, 1 - probability))  # Chebyshev's bound
        low, high, point = (
            mean - reach,
            mean + reach,
            mean + math.copysign(2, probability - 0.5) * sd,
        )
        for _ in range(60):
            z = (point[:, None] - self.means) / sds
            excess = np.vecdot(self.weights, ndtr(z)) - probability
            if np.abs(excess).max() < 1e-7:
                break
            density = np.vecdot(self.weights, np.exp(-z * z / 2) / sds) / math.sqrt(2 * math.pi)
            low, high = np.where(excess < 0, point, low), np.where(excess < 0, high, point)
            newton = point - excess / (density + 1e-300)
            point = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        return point


@dataclass(frozen=True, eq=False)
class HeavyTailedPrior:
    """A t distribution centred on zero, with one or several candidates for its scale."""

    variances: Floats  # (components,)
    weights: Floats  # (candidates, components)
    log_prior: Floats  # (candidates,)

    @classmethod
    def of_ratees(cls, expected_sd: float, trust: float, widest_sd: float) -> Self:
        """With the chance ``trust`` the spread is near ``expected_sd``; else it is hardly known."""
        log_ratio = np.arange(-4.0, 4.0, 0.04)
        scales = _T_SCALE_PER_SD * expected_sd * np.exp(log_ratio)
        close, vague = (np.exp(-0.5 * (log_ratio / sd) ** 2) / sd for sd in (0.2, 0.8))
        log_prior = np.log(trust * close + (1 - trust) * vague)
        return cls._build(scales, _RATEE_DEGREES, log_prior, widest_sd)

    @classmethod
    def of_mean(cls, ratee_sd: float, widest_sd: float) -> Self:
        """A Cauchy: most campaigns resemble the calibration, and one that does not is let be."""
        return cls._build(np.array([ratee_sd / 3]), 1.0, np.zeros(1), widest_sd)

    @classmethod
    def _build(cls, scales: Floats, degrees: float, log_prior: Floats, widest_sd: float) -> Self:
        variances = np.exp(2 * np.arange(math.log(widest_sd), math.log(scales[0] / 3), -0.3))
        ratio = scales[:, None] ** 2 / variances
        log_weights = degrees / 2 * (np.log(ratio) - ratio)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        weights *= (1 - _STRANGERS) / weights.sum(axis=1, keepdims=True)
        weights[:, :5] += _STRANGERS / 5
        return cls(variances, weights, log_prior)

    def posterior(self, mean: Floats, variance: Floats, known_variance: Floats) -> Mixture:
        """Of effects observed as ``N(mean, variance)``; ``known_variance`` widens their priors."""
        prior = self.variances + known_variance[:, None]
        total = prior + variance[:, None]
        log_evidence = -0.5 * (np.log(total) + mean[:, None] ** 2 / total)
        evidence = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
        sample = evidence[:: math.ceil(len(mean) / _SPREAD_SAMPLE)]
        log_posterior = self.log_prior + np.log(sample @ self.weights.T + 1e-300).sum(axis=0)
        chance = np.exp(log_posterior - log_posterior.max())
        chance, candidates = chance[chance > 1e-6], self.weights[chance > 1e-6]
        weights = evidence * (chance / (evidence @ candidates.T + 1e-300) @ candidates)
        kept = prior / total
        return Mixture(
            weights / weights.sum(axis=1, keepdims=True),
            kept * mean[:, None],
            kept * variance[:, None],
        )
