"""Adaptive ratings: many raters evaluate many ratees, and harshness is told from proficiency."""

from array import array
from collections.abc import Callable
from itertools import batched
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.engine import Engine
from setcat_bayes.cat.labels import as_text
from setcat_bayes.cat.rating.classical import ClassicalMethod
from setcat_bayes.cat.rating.context import Context
from setcat_bayes.cat.rating.history import as_responses
from setcat_bayes.cat.rating.joint import JointMethod
from setcat_bayes.cat.rating.session import CLOSED, OPENED, Key, RatingSession
from setcat_bayes.cat.rating.settings import CampaignSettings
from setcat_bayes.cat.respondents import Respondent
from setcat_bayes.errors import InputError
from setcat_bayes.scoring.rating_tables import RatingScores

__all__ = ["CampaignSettings", "RatingCampaign", "RatingSession"]


class RatingCampaign(Engine[RatingSession]):
    """A round of adaptive evaluations from a rating bank.

    Parameters
    ----------
    method
        ``"joint"`` keeps a belief about every ratee and rater. ``"gi"`` ignores harshness,
        ``"mm"`` integrates it out, ``"iom"`` estimates it by turns with proficiency, and
        ``"hybrid"`` goes from MM to IOM once the ratee's standard error is below ``hybrid_cut``.
    length
        The most items in one evaluation; 10 by default.
    priors
        Earlier scores: a `RatingScores`, a folder of scores, or a table of ratees or raters.

    docs/campaigns.md lists all settings, among them the criterion, stopping, content and exposure.

    Examples
    --------
    ::

        campaign = RatingCampaign(bank, length=10, seed=1)
        session = campaign.start(ratee="t1", rater="s1")
        while (item := session.next_item()) is not None:
            session.answer(item, ask(item))
        campaign.scores().ratees
    """

    kind = "rating campaign"
    default_length = 10

    def __init__(
        self, bank: Bank, method: str = "joint", length: int | None = None, **settings: Any
    ) -> None:
        if not bank.is_rating:
            raise InputError("RatingCampaign needs a rating bank. For this bank use AdaptiveTest.")
        given = {"method": method, "length": length} | settings
        checked = CampaignSettings.checked(given, "RatingCampaign")
        super().__init__(bank, checked)
        self.criterion = checked.criterion
        self.facets = tuple(dict.fromkeys([*bank.facets, *checked.facets]))
        self.id_columns = ("evaluation", "rater", "ratee", *self.facets)
        self.context = Context(bank, checked)
        self.history = array("i")  # all that has moved a belief, in order
        self._method = (JointMethod if method == "joint" else ClassicalMethod)(self.context)
        self._keys: list[Key] = []
        self._named: dict[Key, RatingSession] = {}

    def start(self, ratee: str, rater: str | None = None, **levels: str | None) -> RatingSession:
        """Begin an evaluation. Without a ``rater`` it is anonymous.

        Further keywords give its level of each facet. If this rater has begun this evaluation
        before, that session is returned as it stands, open or finished.
        """
        key: Key = (_id(rater, "rater"), _id(ratee, "ratee"))
        if key[1] is None:
            raise InputError("The ratee is blank. Give their id.")
        if levels or self.facets:
            if unknown := [name for name in levels if name not in self.facets]:
                raise InputError(
                    f"start() takes {', '.join(['ratee', 'rater', *self.facets])}, not "
                    f"{unknown[0]!r}. To record a further facet, list it in the setting facets."
                )
            key += tuple(_id(levels.get(name), name) for name in self.facets)
        return self._named.get(key) or self._begin(key)

    def scores(self, method: str = "bayes") -> RatingScores:
        """Final scores from all answers so far, those of unfinished evaluations included.

        ``"bayes"`` gives the joint posterior, and ``"jml"`` joint maximum likelihood.
        """
        return self.scorer(method)()

    def scorer(self, method: str = "bayes") -> Callable[[], RatingScores]:
        """Copy the answers, and return a function that scores them. It may run in any thread."""
        keys, history = self._keys.copy(), np.array(self.history)
        priors = self.settings.priors if method == "bayes" else None

        def score() -> RatingScores:
            from setcat_bayes.scoring.ratings import score_ratings

            bank, facets = self.bank, self.facets
            return score_ratings(bank, as_responses(bank, facets, keys, history), method, priors)

        return score

    def provisional(self) -> pd.DataFrame:
        """The running estimates that steer the choice of items: ``ratee, theta, theta_sd``."""
        table = pd.DataFrame(self._method.provisional(), columns=["ratee", "theta", "theta_sd"])
        return table.assign(theta_sd=(table["theta_sd"] + self.context.location_variance) ** 0.5)

    def responses(self, *, unscored: bool = False) -> pd.DataFrame:
        """The answers in the long form that calibration and scoring read.

        An anonymous rater is blank, and ``evaluation`` keeps that rater's answers together.
        ``unscored=True`` adds the skipped answers and those that await a code.
        """
        table = super().responses(unscored=unscored)
        return table.drop(columns=[name for name in self.facets if table[name].isna().all()])

    def _begin(self, key: Key) -> RatingSession:
        session = self._method.open(self, key)
        self.history.extend((len(self._keys), OPENED, 0))
        self._keys.append(key)
        if key[0] is not None:
            self._named[key] = session
        return self._open(session)

    def _state(self) -> Any:
        """Beliefs are not stored: they follow from the history, in any release."""
        return {"evaluations": self._keys, "history": self.history.tolist()}

    def _restore(self, state: Any) -> None:
        for number, item, category in batched(state["history"], 3):
            if item == OPENED:
                self._begin(tuple(state["evaluations"][number]))
            elif item == CLOSED:
                self.sessions[number]._close()
            else:
                self.sessions[number]._learn(item, category, 0)
        self._replayed, self.sessions = self.sessions, []

    def _restore_session(self, state: Any) -> RatingSession:
        return self._replayed[state]

    def _rehearse(self, rng: np.random.Generator) -> None:
        """Raters evaluate four ratees each, and a ratee meets 20 raters."""
        populations, (rater, turn) = self.context.populations, divmod(len(self.sessions), 4)
        ratee = 40 * (rater // 200) + 10 * turn + int(rng.integers(10))
        theta, gamma = (
            np.random.default_rng([self.seed, *who]).normal() for who in enumerate((ratee, rater))
        )
        eta = (
            populations.ratee_mean + populations.ratee**0.5 * theta - populations.rater**0.5 * gamma
        )
        eta += populations.interaction**0.5 * rng.normal()
        Respondent(self.bank, eta, rng).take(self.start(str(ratee), str(rater)))


def _id(value: object, role: str) -> str | None:
    """An id as text; None if it is blank."""
    if isinstance(value, str):
        return str(value).strip() or None
    if value is None or value is pd.NA or isinstance(value, Real):
        return as_text(value) or None
    raise InputError(f"The {role} must be text or a number, got {value!r:.60}.")
