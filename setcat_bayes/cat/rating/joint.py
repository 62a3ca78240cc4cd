"""The joint method: a normal belief about every ratee's proficiency and every rater's leniency.

An evaluation measures ``eta``, the sum of the two. After each answer it withdraws what it
has told each of them, matches the posterior moments of ``eta``, and shares the news out again by
their variances. Evaluations can therefore interleave freely, and none is counted twice.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from setcat_bayes.cat.progress import Standing
from setcat_bayes.cat.rating.beliefs import Belief, Posting
from setcat_bayes.cat.rating.context import Context
from setcat_bayes.cat.rating.criteria import Criteria, average, best_on_average
from setcat_bayes.cat.rating.session import CLOSED, NO_ITEMS, Key, RatingSession, with_room
from setcat_bayes.irt.evaluation import posterior_moments
from setcat_bayes.irt.response import Floats

if TYPE_CHECKING:
    from setcat_bayes.cat.campaign import RatingCampaign


class _Link:
    """What one evaluation has told a belief, and the belief's moments without that."""

    __slots__ = ("belief", "mean", "precision", "shift", "variance")

    def __init__(self, belief: Belief) -> None:
        self.belief = belief
        self.precision = self.shift = self.mean = self.variance = 0.0


class JointMethod:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.criteria = Criteria(context.curves(uncertain=True))
        self.ratees: dict[str, Belief] = {}
        self._leniencies: dict[str, Belief] = {}
        self._postings: dict[tuple[object, ...], Posting] = {}

    def open(self, campaign: "RatingCampaign", key: Key) -> RatingSession:
        context, rater_id, ratee_id = self.context, key[0], str(key[1])
        if (ratee := self.ratees.get(ratee_id)) is None:
            ratee = self.ratees[ratee_id] = Belief(*context.ratee_prior(ratee_id))
        offset, new_levels, spread = context.facet_terms(key)
        beliefs, noise = [ratee], context.interaction_variance
        if new_levels:
            beliefs = [self._postings.setdefault((ratee_id, *new_levels), Posting(ratee, spread))]
        if rater_id is None:
            noise += context.rater_variance
        else:
            if rater_id not in self._leniencies:
                self._leniencies[rater_id] = Belief(*context.leniency_prior(rater_id))
            beliefs.append(self._leniencies[rater_id])
        return JointSession(campaign, key, self.criteria, ratee, tuple(beliefs), offset, noise)

    def provisional(self) -> Iterator[tuple[str, float, float]]:
        return ((ratee, *belief.without(0.0, 0.0)) for ratee, belief in self.ratees.items())


class JointSession(RatingSession):
    __slots__ = (
        "_answered",
        "_beliefs",
        "_count",
        "_links",
        "_moments",
        "_noise",
        "_offset",
        "_ratee",
        "_total",
    )

    def __init__(
        self,
        campaign: "RatingCampaign",
        key: Key,
        criteria: Criteria,
        ratee: Belief,
        beliefs: tuple[Belief, ...],
        offset: float,
        noise: float,
    ) -> None:
        """``eta`` is ``offset``, plus the ``beliefs`` (the ratee's first), plus ``noise``."""
        RatingSession.__init__(self, campaign, key)
        self._criteria, self._ratee, self._beliefs = criteria, ratee, beliefs
        self._offset, self._noise = offset, noise
        self._forget()

    def _forget(self) -> None:
        self._links: Sequence[_Link] = ()
        self._answered = NO_ITEMS
        self._count = self._total = 0
        self._moments: tuple[float, float] | None = None  # of eta, as of the last answer

    def _close(self) -> None:
        """Halve a finished session's memory, unless a late code may yet need its workings."""
        if not self._engine.human_coded:
            self._engine.history.extend((self._number, CLOSED, 0))
            self._forget()

    def _learn(self, item: int, category: int, position: int) -> None:
        engine, count = self._engine, self._count
        engine.history.extend((self._number, item, category))
        if count == len(self._answered):
            self._answered = with_room(self._answered, engine.length)
        self._answered[count] = item
        self._count, self._total = count + 1, self._total + category
        mean, variance = self._without_own_answers()
        self._moments = matched_mean, matched_variance = posterior_moments(
            mean, variance, self._total, self._answered, 0, count + 1, engine.context.normalisers
        )
        slope = (matched_mean - mean) / variance
        curvature = (variance - matched_variance) / (variance * variance)
        for link in self._links:
            left = 1.0 - curvature * link.variance
            precision, shift = curvature / left, (slope + curvature * link.mean) / left
            link.belief.add(precision - link.precision, shift - link.shift)
            link.precision, link.shift = precision, shift

    def _without_own_answers(self) -> tuple[float, float]:
        if not self._links:
            self._links = [_Link(belief) for belief in self._beliefs]
        mean, variance = self._offset, self._noise
        for link in self._links:
            link.mean, link.variance = link.belief.without(link.precision, link.shift)
            mean += link.mean
            variance += link.variance
        return mean, variance

    def _level(self) -> tuple[float, float]:
        return self._moments or self._without_own_answers()

    def _proficiency(self) -> tuple[float, float]:
        return self._ratee.without(0.0, 0.0)

    def _evidence(self) -> tuple[float, float]:
        variance, ratee = self._without_own_answers()[1], self._links[0]
        noise = variance - ratee.variance
        return ratee.precision / max(1 - ratee.precision * noise, 1e-6), noise

    def _gain(self, item: int) -> float:
        return super()._gain(item) * self._beliefs[0].share() ** 2

    def _fisher(self) -> Floats:
        return average(self._criteria.information, *self._level())

    def _best_item(self, standing: Standing) -> int:
        if self._engine.criterion != "fisher":
            return super()._best_item(standing)
        mean, variance = self._moments or self._without_own_answers()
        return best_on_average(self._criteria.information, mean, variance, standing)
