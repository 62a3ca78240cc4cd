"""The methods that work with point estimates: GI, MM, IOM and their hybrid.

Under GI and MM each answer revises the ratee, with harshness ignored or integrated out. Under IOM
each answer revises the rater, and the finished evaluation revises the ratee.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from setcat_bayes.cat.progress import Standing
from setcat_bayes.cat.rating.context import Context
from setcat_bayes.cat.rating.criteria import Criteria, average, best_on_average
from setcat_bayes.cat.rating.profile import ESTIMATORS, blur_weights, revise
from setcat_bayes.cat.rating.session import (
    CLOSED,
    NO_ITEMS,
    Key,
    RatingSession,
    precision_from,
    with_room,
)
from setcat_bayes.irt.curves import Curves
from setcat_bayes.irt.evaluation import posterior_moments
from setcat_bayes.irt.response import Floats, Indices

if TYPE_CHECKING:
    from setcat_bayes.cat.campaign import RatingCampaign

# IOM takes every evaluation at the other side's latest estimate. To keep a step's time constant,
# a rater's evaluations before these many keep the estimates that they had last.
RECENT = 8


class Person:
    """A ratee's proficiency or a rater's leniency, with a profile around the prior's mean."""

    __slots__ = ("centre", "mean", "precision", "profile", "recent", "variance")

    def __init__(self, mean: float, variance: float, n_nodes: int) -> None:
        self.centre, self.precision = mean, 1 / variance
        self.mean, self.variance = mean, variance
        self.profile = np.zeros(n_nodes)
        self.recent: list[ClassicalSession] = []


class Likelihood:
    """Answers follow ``curves``, after a disturbance of variance ``noise`` that they all share."""

    def __init__(self, curves: Curves, noise: float, estimator: str) -> None:
        self.noise, self.blur, self.estimator = noise, blur_weights(noise), ESTIMATORS[estimator]
        self.criteria = Criteria(curves)
        n_nodes, self.width, _ = curves.probability.shape
        self.table = np.ascontiguousarray(curves.log_probability.T).reshape(-1, n_nodes)


class ClassicalMethod:
    def __init__(self, context: Context) -> None:
        self.context, settings = context, context.settings
        self.ratees: dict[str, Person] = {}
        self._raters: dict[str, Person] = {}
        self._ignores_harshness = settings.method == "gi"
        self._follows_raters = settings.method in ("iom", "hybrid")
        self._iterative_below = settings.hybrid_cut**2 if settings.method == "hybrid" else np.inf
        curves = context.curves()

        @cache
        def shared(variance: float) -> Likelihood:
            return Likelihood(curves, variance, settings.estimator)

        @cache
        def per_response(variance: float) -> Likelihood:
            return Likelihood(curves.blurred(variance), 0.0, settings.estimator)

        self._conditional = shared
        self._marginal = shared if settings.marginalise == "evaluation" else per_response

    def open(self, campaign: "RatingCampaign", key: Key) -> RatingSession:
        context, rater_id, ratee_id = self.context, key[0], str(key[1])
        if (ratee := self.ratees.get(ratee_id)) is None:
            ratee = Person(*context.ratee_prior(ratee_id), context.profile_nodes)
            self.ratees[ratee_id] = ratee
        offset, _, spread = context.facet_terms(key)
        if self._ignores_harshness:
            return MarginalSession(campaign, key, offset, ratee, self._conditional(0.0))
        noise = context.interaction_variance + spread
        if rater_id is None or not self._follows_raters:
            marginal = self._marginal(noise + context.rater_variance)
            return MarginalSession(campaign, key, offset, ratee, marginal)

        if (rater := self._raters.get(rater_id)) is None:
            rater = Person(*context.leniency_prior(rater_id), context.profile_nodes)
            self._raters[rater_id] = rater
        conditional = self._conditional(noise)
        if ratee.variance <= self._iterative_below:
            return IterativeSession(campaign, key, offset, ratee, conditional, rater, conditional)
        marginal = self._marginal(noise + context.rater_variance)
        return MarginalSession(campaign, key, offset, ratee, marginal, rater, conditional)

    def provisional(self) -> Iterator[tuple[str, float, float]]:
        return ((name, ratee.mean, ratee.variance) for name, ratee in self.ratees.items())


class ClassicalSession(RatingSession):
    __slots__ = (
        "_count",
        "_for_ratee",
        "_for_rater",
        "_offset",
        "_ratee",
        "_rater",
        "_rows",
        "_told_ratee",
        "_told_rater",
        "_total",
    )

    def __init__(
        self,
        campaign: "RatingCampaign",
        key: Key,
        offset: float,
        ratee: Person,
        for_ratee: Likelihood,
        rater: Person | None = None,
        for_rater: Likelihood | None = None,
    ) -> None:
        RatingSession.__init__(self, campaign, key)
        self._offset, self._criteria = offset, for_ratee.criteria
        self._ratee, self._for_ratee = ratee, for_ratee
        self._rater, self._for_rater = rater, for_rater
        self._rows = NO_ITEMS
        self._count = self._total = 0
        # How many answers each profile holds, and the eta at its middle when they were added.
        self._told_ratee = self._told_rater = (0, 0.0)

    @abstractmethod
    def _estimated_level(self) -> tuple[float, float]:
        """``eta`` at the current estimates, and the variance of the one that answers revise."""

    def _record_answer(self, item: int, category: int) -> None:
        self._engine.history.extend((self._number, item, category))
        count = self._count
        if count == len(self._rows):
            self._rows = with_room(self._rows, self._engine.length)
        self._rows[count] = item * self._for_ratee.width + category
        self._count = count + 1
        self._total += category
        if count == 0 and self._rater is not None:
            self._rater.recent.append(self)
            if len(self._rater.recent) > RECENT:
                self._rater.recent.pop(0)._tell_rater()

    def _tell_ratee(self, leniency: float) -> tuple[float, float]:
        """Update this evaluation's part of the ratee's profile, and return their new estimate."""
        ratee, seen, (count, centre) = self._ratee, self._for_ratee, self._told_ratee
        self._told_ratee = now = (self._count, ratee.centre + leniency + self._offset)
        mean, variance = revise(
            ratee.profile, seen.table, self._rows, seen.blur, count, centre,
            now[0], now[1], ratee.precision, seen.estimator,
        )  # fmt: skip
        return ratee.centre + mean, variance

    def _tell_rater(self) -> None:
        rater, seen, (count, centre) = self._rater, self._for_rater, self._told_rater
        assert rater is not None and seen is not None
        self._told_rater = now = (self._count, rater.centre + self._ratee.mean + self._offset)
        mean, rater.variance = revise(
            rater.profile, seen.table, self._rows, seen.blur, count, centre,
            now[0], now[1], rater.precision, seen.estimator,
        )  # fmt: skip
        rater.mean = rater.centre + mean

    def _answered(self) -> Indices:
        return self._rows[: self._count] // self._for_ratee.width

    def _given_estimates(self, level: float) -> tuple[float, float]:
        """The moments of ``eta`` when it may stray from ``level``, given the answers so far."""
        noise, normalisers = self._for_ratee.noise, self._engine.context.normalisers
        if not (noise and self._count):
            return level, noise
        items = self._answered()
        return posterior_moments(level, noise, self._total, items, 0, len(items), normalisers)

    def _level(self) -> tuple[float, float]:
        level, variance = self._estimated_level()
        mean, left = self._given_estimates(level)
        noise = self._for_ratee.noise
        return mean, left + (variance * (left / noise) ** 2 if noise else variance)

    def _proficiency(self) -> tuple[float, float]:
        return self._ratee.mean, self._ratee.variance

    def _evidence(self) -> tuple[float, float]:
        information = average(self._criteria.information, *self._level())
        return information[self._answered()].sum(), self._for_ratee.noise

    def _fisher(self) -> Floats:
        mean, variance = self._given_estimates(self._estimated_level()[0])
        return self._criteria.marginal_information(mean, variance)

    def _best_item(self, standing: Standing) -> int:
        if self._for_ratee.noise or self._engine.criterion != "fisher":
            return super()._best_item(standing)
        level = self._estimated_level()[0]
        return best_on_average(self._criteria.information, level, 0.0, standing)


class MarginalSession(ClassicalSession):
    """MM; or GI, which is MM for raters who do not differ."""

    __slots__ = ()

    def _estimated_level(self) -> tuple[float, float]:
        return self._ratee.mean + self._offset, self._ratee.variance

    def _learn(self, item: int, category: int, position: int) -> None:
        self._record_answer(item, category)
        self._ratee.mean, self._ratee.variance = self._tell_ratee(0.0)


class IterativeSession(ClassicalSession):
    __slots__ = ()
    _rater: Person

    def _estimated_level(self) -> tuple[float, float]:
        return self._ratee.mean + self._rater.mean + self._offset, self._rater.variance

    def _learn(self, item: int, category: int, position: int) -> None:
        self._record_answer(item, category)
        if self._count == 1:
            for earlier in self._rater.recent[:-1]:
                earlier._tell_rater()
        self._tell_rater()
        if self.stop_reason is not None:  # a late code
            self._close()

    def _close(self) -> None:
        if not self._count:
            return
        self._engine.history.extend((self._number, CLOSED, 0))
        ratee, rater = self._ratee, self._rater
        for other in rater.recent:
            if other is not self and isinstance(other, IterativeSession) and other._told_ratee[0]:
                other._tell_ratee(rater.mean)
        ratee.mean, ratee.variance = self._tell_ratee(rater.mean)

    def _variance(self) -> float:
        """As it will be once this evaluation has revised the ratee."""
        if self._told_ratee[0] == self._count:
            return self._ratee.variance
        return 1 / (1 / self._ratee.variance + precision_from(*self._evidence()))
