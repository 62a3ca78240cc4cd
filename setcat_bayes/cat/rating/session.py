"""One evaluation: one rater's answers about one ratee."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from setcat_bayes.cat.rating.criteria import Criteria, average
from setcat_bayes.cat.session import Estimate, Session
from setcat_bayes.irt.response import Floats, Indices

if TYPE_CHECKING:
    from setcat_bayes.cat.campaign import RatingCampaign

type Key = tuple[str | None, ...]  # rater, ratee, then a level of each of the campaign's facets

# The campaign's history has three numbers per event: the session, then an item and its category,
# or one of these and 0.
OPENED, CLOSED = -1, -2
NO_ITEMS = np.zeros(0, dtype=np.int64)


class RatingSession(Session):
    """Choosing an item changes no belief; only answers and the evaluation's end do."""

    __slots__ = ("_criteria", "_key", "_number")
    _criteria: Criteria

    def __init__(self, campaign: "RatingCampaign", key: Key) -> None:
        Session.__init__(self, campaign)
        self._key, self._number = key, len(campaign.sessions)

    @property
    def rater(self) -> str | None:
        return self._key[0]

    @property
    def ratee(self) -> str:
        return str(self._key[1])

    @property
    def estimate(self) -> Estimate:
        """The ratee's provisional score, from all raters so far."""
        mean, variance = self._proficiency()
        variance += self._engine.context.location_variance
        return Estimate(np.array([mean]), np.array([math.sqrt(variance)]), np.array([[variance]]))

    @abstractmethod
    def _proficiency(self) -> tuple[float, float]:
        """The ratee's provisional mean and variance."""

    @abstractmethod
    def _level(self) -> tuple[float, float]:
        """The mean and variance of this evaluation's ``eta``."""

    @abstractmethod
    def _evidence(self) -> tuple[float, float]:
        """The answers' information about ``eta``, and the variance of ``eta`` given the ratee."""

    @abstractmethod
    def _fisher(self) -> Floats:
        """Each item's Fisher information, as the method defines it."""

    def _item_scores(self) -> Floats:
        criterion = self._engine.criterion
        if criterion == "fisher":
            return self._fisher()
        if criterion == "random":
            return self._random_scores()
        if criterion == "kl":
            return self._criteria.kullback_leibler(*self._level())
        return self._criteria.mutual_information(*self._level())

    def _variance(self) -> float:
        return self._proficiency()[1]

    def _sd(self) -> float:
        return math.sqrt(self._variance() + self._engine.context.location_variance)

    def _gain(self, item: int) -> float:
        before, noise = self._evidence()
        after = before + average(self._criteria.information, *self._level())[item]
        added = precision_from(after, noise) - precision_from(before, noise)
        variance = 1 / (1 / self._variance() + added)
        return self._sd() - math.sqrt(variance + self._engine.context.location_variance)

    def _prior_mean(self) -> Floats:
        return np.array(self._level()[:1])

    def _ids(self) -> Key:
        return (str(self._number + 1), *self._key)

    def _state(self) -> int:
        return self._number


def precision_from(information: float, noise: float) -> float:
    """About the ratee. One rater's answers are worth less and less, as they share one bias."""
    return information / (1 + noise * information)


def with_room(answers: Indices, more: int) -> Indices:
    """A longer copy of a full array."""
    longer = np.empty(len(answers) + more, dtype=np.int64)
    if len(answers):
        longer[: len(answers)] = answers
    return longer
