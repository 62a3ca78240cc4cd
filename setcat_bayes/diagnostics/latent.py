"""The normal posterior of everyone's latent values, given one normal factor per answer.

An answer's factor is ``exp(shift x - precision x² / 2)``, where ``x`` is the latent part of its
linear predictor. `Persons` and `Ratings` know how the answers' ``x`` hang together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.irt.response import Floats, Indices

_PRIOR_WEIGHT = 10.0  # people's worth of belief in the spread that a group started with
_PASSES = 5  # of messages between raters and ratees, in one solve


@dataclass(frozen=True, eq=False)
class Solution:
    """Each answer's ``x``. Two answers of one sitting have the covariance ``shared · shared``,
    plus ``private × private`` if they are in the same testlet."""

    mean: Floats
    variance: Floats
    shared: Floats
    private: Floats
    effects: tuple[Floats, ...]  # whatever the structure needs in order to go on from here


@dataclass(frozen=True, eq=False, kw_only=True)
class Persons:
    """``x = loadings · theta + sum(loadings) u``, with one ``u`` per person and testlet."""

    sitting: Indices  # per answer: the person
    loadings: Floats  # (answers, dimensions)
    mean: Floats  # (persons, dimensions)
    covariance: Floats  # (persons, dimensions, dimensions)
    group: Indices  # per person
    cluster: Indices  # per answer: the person's testlet. Items outside testlets form one more.
    cluster_person: Indices
    cluster_variance: Floats

    @cached_property
    def start(self) -> Floats:
        return np.einsum("nd,nd->n", self.loadings, self.mean[self.sitting])

    @cached_property
    def _precision(self) -> Floats:
        return np.linalg.inv(self.covariance)

    @cached_property
    def _testlet_loading(self) -> Floats:
        return self.loadings.sum(axis=1)

    @cached_property
    def _shared_dimensions(self) -> list[tuple[int, int]]:
        loads = (self.loadings != 0).astype(float)
        return [(d, e) for d, e in np.argwhere(loads.T @ loads) if d <= e]

    def solve(self, precision: Floats, shift: Floats, previous: Solution | None) -> Solution:
        hessian, gradient, _, (link, pull, spread) = self._reduce(precision, shift)
        covariance = np.linalg.inv(hessian)
        move = np.einsum("pde,pe->pd", covariance, gradient)
        loadings, mean, private = self.loadings, self.start, np.zeros(len(shift))
        if spread.any():
            loading = self._testlet_loading
            loadings = loadings - loading[:, None] * (link * spread[:, None])[self.cluster]
            mean = mean + loading * (pull * spread)[self.cluster]
            private = loading * np.sqrt(spread)[self.cluster]
        mean = mean + np.einsum("nd,nd->n", loadings, move.take(self.sitting, axis=0))
        root, shared = np.linalg.cholesky(covariance), np.zeros(loadings.shape)
        for d in range(loadings.shape[1]):
            shared += loadings[:, d, None] * root[:, d].take(self.sitting, axis=0)
        variance = np.einsum("nd,nd->n", shared, shared) + private**2
        return Solution(mean, variance, shared, private, (move, covariance))

    def log_evidence(self, precision: Floats, shift: Floats, solution: Solution) -> Floats:
        """Per person, the log of the prior mean of the product of their factors."""
        hessian, gradient, from_testlets, _ = self._reduce(precision, shift)
        at_prior = self.start * (shift - 0.5 * precision * self.start)
        move = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        gain = (move * gradient).sum(axis=1) - np.linalg.slogdet(self.covariance @ hessian)[1]
        return totals(self.sitting, at_prior, len(self.mean)) + from_testlets + 0.5 * gain

    def adapted(self, solution: Solution) -> Self:
        """Move each group's mean and covariance towards what its members show."""
        move, covariance = solution.effects
        group, size, prior = self.group, int(self.group.max()) + 1, self._precision
        count = np.bincount(group, minlength=size)[:, None]
        information = totals(group, prior - prior @ covariance @ prior, size)
        gradient = totals(group, np.einsum("pde,pe->pd", prior, move), size)
        step = np.linalg.solve(information + np.eye(move.shape[1]), gradient[..., None])[..., 0]
        apart = move - ratio(totals(group, move, size), count)[group]
        scatter = totals(group, covariance + apart[:, :, None] * apart[:, None, :], size)
        weight = count[..., None] + _PRIOR_WEIGHT
        spread = (scatter + _PRIOR_WEIGHT * self.covariance.mean(axis=0)) / weight
        return replace(self, mean=self.mean + step[group], covariance=spread[group])

    def _reduce(
        self, precision: Floats, shift: Floats
    ) -> tuple[Floats, Floats, Floats, tuple[Floats, Floats, Floats]]:
        """Each person's Hessian and gradient at the prior mean, with testlets integrated out."""
        size, loadings, slope = len(self.mean), self.loadings, shift - precision * self.start
        hessian = self._precision.copy()
        for d, e in self._shared_dimensions:
            hessian[:, d, e] += totals(
                self.sitting, precision * loadings[:, d] * loadings[:, e], size
            )
            hessian[:, e, d] = hessian[:, d, e]
        gradient = totals(self.sitting, loadings * slope[:, None], size)
        variance, owner = self.cluster_variance, self.cluster_person
        if not variance.any():
            return hessian, gradient, np.zeros(size), (variance, variance, variance)
        weighted = precision * self._testlet_loading
        link = totals(self.cluster, loadings * weighted[:, None], len(owner))
        pull = totals(self.cluster, slope * self._testlet_loading, len(owner))
        growth = 1 + variance * link.sum(axis=1)
        spread = variance / growth
        hessian -= totals(owner, spread[:, None, None] * link[:, :, None] * link[:, None, :], size)
        gradient -= totals(owner, link * (pull * spread)[:, None], size)
        evidence = 0.5 * totals(owner, pull**2 * spread - np.log(growth), size)
        return hessian, gradient, evidence, (link, pull, spread)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratings:
    """``x = theta - gamma + e``, the same for all answers of one rater about one ratee.

    Belief propagation over those pairs keeps time and memory in step with the ratings.
    """

    sitting: Indices  # per answer: the pair
    ratee: Indices  # per pair
    rater: Indices
    ratee_group: Indices
    rater_group: Indices
    ratee_mean: Floats  # per group
    ratee_variance: Floats
    rater_variance: Floats
    interaction_variance: float

    @property
    def cluster(self) -> Indices:
        return self.sitting

    @cached_property
    def start(self) -> Floats:
        return self.ratee_mean[self.ratee_group[self.ratee]][self.sitting]

    def solve(self, precision: Floats, shift: Floats, previous: Solution | None) -> Solution:
        weight, pull = self._by_pair(precision, shift)
        softened = 1 / (1 + self.interaction_variance * weight)
        evidence = weight * softened, pull * softened
        ratee_prior = self.ratee_mean[self.ratee_group], self.ratee_variance[self.ratee_group]
        rater_prior = np.zeros(len(self.rater_group)), self.rater_variance[self.rater_group]
        # `theta` and `leniency` (minus gamma) are per pair, and leave that pair's answers out.
        theta = previous.effects[:2] if previous else tuple(v[self.ratee] for v in ratee_prior)
        for _ in range(_PASSES):
            leniency, raters = _pass_messages(self.rater, rater_prior, theta, evidence)
            theta, ratees = _pass_messages(self.ratee, ratee_prior, leniency, evidence)
            lift = self._common_lift(ratees[0], raters[0])[self.ratee_group[self.ratee]]
            theta, leniency = (theta[0] + lift, theta[1]), (leniency[0] - lift, leniency[1])
        prior_variance = theta[1] + leniency[1] + self.interaction_variance
        variance = prior_variance / (1 + prior_variance * weight)
        mean = theta[0] + leniency[0]
        mean += variance * (pull - weight * mean)
        shared = np.sqrt(variance)[self.sitting, None]
        effects = (*theta, *ratees, *raters)
        return Solution(
            mean[self.sitting], variance[self.sitting], shared, np.zeros(len(shift)), effects
        )

    def ratees_seen_by_others(self, solution: Solution) -> tuple[Floats, Floats]:
        """Per pair, the mean and variance of ``theta + e`` before that pair's answers."""
        return solution.effects[0], solution.effects[1] + self.interaction_variance

    def log_evidence(self, precision: Floats, shift: Floats, solution: Solution) -> Floats:
        """Per rater, the log mean of the product of their factors, given the other raters."""
        weight, pull = self._by_pair(precision, shift)
        mean, variance = self.ratees_seen_by_others(solution)
        slope, growth, size = pull - weight * mean, 1 + variance * weight, len(self.rater_group)
        at_prior = mean * (pull - 0.5 * weight * mean)
        pairs = at_prior + 0.5 * (variance * slope**2 / growth - np.log(growth))
        spread = self.rater_variance[self.rater_group]
        rater_growth = 1 + spread * totals(self.rater, weight / growth, size)
        gain = spread * totals(self.rater, slope / growth, size) ** 2 / rater_growth
        return totals(self.rater, pairs, size) + 0.5 * (gain - np.log(rater_growth))

    def adapted(self, solution: Solution) -> Self:
        """Move each group's mean and variances towards what its members show."""
        theta, theta_variance, leniency, leniency_variance = solution.effects[2:]
        size = len(self.ratee_mean)
        mean = np.nan_to_num(means(self.ratee_group, theta, size))

        def spread(group: Indices, squares: Floats, before: Floats) -> Floats:
            weight = np.bincount(group, minlength=size) + _PRIOR_WEIGHT
            return (totals(group, squares, size) + _PRIOR_WEIGHT * before.mean()) / weight

        ratee_squares = (theta - mean[self.ratee_group]) ** 2 + theta_variance
        rater_squares = leniency**2 + leniency_variance
        return replace(
            self,
            ratee_mean=mean,
            ratee_variance=spread(self.ratee_group, ratee_squares, self.ratee_variance),
            rater_variance=spread(self.rater_group, rater_squares, self.rater_variance),
        )

    def _by_pair(self, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
        size = len(self.ratee)
        return totals(self.sitting, precision, size), totals(self.sitting, shift, size)

    def _common_lift(self, theta: Floats, leniency: Floats) -> Floats:
        """Only the priors tell able ratees from lenient raters, and messages find that slowly."""
        size, ratees, raters = len(self.ratee_mean), self.ratee_group, self.rater_group
        excess = totals(ratees, theta - self.ratee_mean[ratees], size) / self.ratee_variance
        kindness = totals(raters, leniency, size) / self.rater_variance
        weight = np.bincount(ratees, minlength=size) / self.ratee_variance
        weight += np.bincount(raters, minlength=size) / self.rater_variance
        return np.nan_to_num(ratio(kindness - excess, weight))


def _pass_messages(
    member: Indices,
    prior: tuple[Floats, ...],
    partner: tuple[Floats, ...],
    evidence: tuple[Floats, Floats],
) -> tuple[tuple[Floats, ...], tuple[Floats, ...]]:
    """One side's means and variances: per pair without that pair, and per member with all."""
    softened = 1 / (1 + partner[1] * evidence[0])
    weight, pull = evidence[0] * softened, (evidence[1] - evidence[0] * partner[0]) * softened
    precision = 1 / prior[1] + totals(member, weight, len(prior[0]))
    shift = prior[0] / prior[1] + totals(member, pull, len(prior[0]))
    without = 1 / (precision[member] - weight)
    return ((shift[member] - pull) * without, without), (shift / precision, 1 / precision)


type Structure = Persons | Ratings
