"""One replication of a rating study: a campus is drawn, and every method runs a campaign on it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from setcat_bayes.bank import Bank
from setcat_bayes.cat import RatingCampaign
from setcat_bayes.cat.respondents import answer_categories, code_table, draw_abilities
from setcat_bayes.settings import Settings
from setcat_bayes.simulation.measures import Given, Outcome
from setcat_bayes.simulation.trials import Campus, draw_campus

SCORINGS = ("bayes", "jml")
ANSWERS_AT_ONCE = 100_000


class Classes(Settings):
    """The ``[people]`` of a rating study."""

    ratees: int = Field(default=50, ge=1)
    classes: int = Field(default=4, ge=1)  # per ratee
    class_size: int = Field(default=20, ge=1)
    ratees_per_rater: int = Field(default=4, ge=1)
    anonymous: float = Field(default=0.0, ge=0, le=1)  # the share of raters
    proficiency: float | Literal["population"] = "population"  # a number holds for every ratee
    outlier: float | None = None  # the proficiency of one ratee, who is also reported alone
    centre_harshness: bool = False  # make the true harshness sum to zero

    @property
    def sessions(self) -> int:
        return self.ratees * self.classes * self.class_size

    @model_validator(mode="after")
    def _enough_ratees(self) -> Self:
        if self.ratees_per_rater > self.ratees:
            raise ValueError(f"ratees_per_rater is more than the {self.ratees} ratees")
        return self


class RatingWorld:
    """A campus, and the answer that each of its evaluations would give to each item."""

    def __init__(self, bank: Bank, truth: Bank, people: Classes, rng: np.random.Generator) -> None:
        theta = draw_abilities(truth, people.ratees, rng)[:, 0]
        if people.proficiency != "population":
            theta[:] = people.proficiency
        if people.outlier is not None:
            theta[0] = people.outlier
        self._bank, self._people = bank, people
        self._campus = draw_campus(
            truth,
            theta,
            people.sessions,
            people.ratees_per_rater,
            people.anonymous,
            rng,
            centre_harshness=people.centre_harshness,
        )
        self._ratees, self._raters = self._campus.truth()
        self._categories = _answers_to_every_item(truth, self._campus, rng)
        self._codes = code_table(bank).tolist()

    def administer(self, settings: Mapping[str, Any]) -> tuple[RatingCampaign, Given]:
        """Run a campaign, one rater after another."""
        campaign, campus, codes = RatingCampaign(self._bank, **settings), self._campus, self._codes
        place = {item: j for j, item in enumerate(self._bank.items)}
        ratees = self._ratees["ratee"].to_numpy(object)[campus.ratee]
        raters = np.where(campus.anonymous, None, self._raters["rater"].to_numpy(object))
        # Python indexes bytes several times faster than it does arrays.
        categories, given = self._categories.tobytes(), bytearray(self._categories.size)
        rows = range(0, len(given), len(place))
        for row, ratee, rater in zip(rows, ratees, raters[campus.rater], strict=True):
            session = campaign.start(ratee=ratee, rater=rater)
            while (item := session.next_item()) is not None:
                if (j := place.get(item)) is None:
                    session.skip(item)  # a new item, of which no truth is known
                else:
                    session.answer(item, codes[j][categories[row + j]])
                    given[row + j] = 1
        return campaign, np.frombuffer(given, dtype=bool).reshape(self._categories.shape)

    def score(self, campaign: RatingCampaign, given: Given, scoring: str) -> list[Outcome]:
        """The final scores beside the truth: proficiency, harshness and the outlier."""
        scores = campaign.scores(method=scoring)
        outcomes = [Outcome.of("theta", self._ratees, scores.ratees)]
        if len(named := self._raters[~self._campus.anonymous]):
            outcomes.append(Outcome.of("gamma", named, scores.raters))
        if self._people.outlier is not None:
            outlier = Outcome.of("theta", self._ratees[:1], scores.ratees)
            outcomes.append(replace(outlier, parameter="outlier"))
        return outcomes


def _answers_to_every_item(
    truth: Bank, campus: Campus, rng: np.random.Generator
) -> NDArray[np.uint8]:
    n_items = len(truth.items)
    categories = np.empty(len(campus.eta) * n_items, dtype=np.uint8)
    for start in range(0, len(categories), ANSWERS_AT_ONCE):
        cells = np.arange(start, min(start + ANSWERS_AT_ONCE, len(categories)))
        evaluation, item = np.divmod(cells, n_items)
        uniform = rng.random(len(cells))
        categories[cells] = answer_categories(truth, campus.eta[evaluation], item, uniform)
    return categories.reshape(-1, n_items)
