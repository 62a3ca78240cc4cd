"""One replication of a test study: a field trial if asked for, then every method on one sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.booklets import balanced_booklets, linked_forms
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.cat.respondents import Respondent, draw_abilities
from setcat_bayes.data import read_responses
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, informations
from setcat_bayes.scoring import score_persons
from setcat_bayes.settings import Settings
from setcat_bayes.simulation.banks import numbered
from setcat_bayes.simulation.measures import Given, Outcome
from setcat_bayes.simulation.trials import items_table, simulate_answers
from setcat_bayes.workflow.calibrate import calibrate

SCORINGS = ("joint", "separate")


class Sample(Settings):
    """The ``[people]`` of a test study."""

    persons: int = Field(1000, ge=1)
    proficiency: float | Literal["population"] = "population"  # a number holds for everyone

    @property
    def sessions(self) -> int:
        return self.persons


class Trial(Settings):
    """The ``[field_trial]`` of a test study, from which the tests' bank is calibrated."""

    persons: int = Field(500, ge=20)
    length: int = Field(30, ge=2)
    design: Literal["linked", "balanced", "random"] = "linked"
    method: Literal["laplace", "nuts"] = "laplace"
    recalibrate: bool = False  # score from one calibration of the trial and the main study


@dataclass(frozen=True, eq=False)
class Sittings:
    """What a test's sessions left: the answers in long form, and the mean time in all."""

    responses: pd.DataFrame
    seconds: float


class SurveyWorld:
    """A sample of people, and the bank as their testers know it."""

    def __init__(
        self,
        bank: Bank,
        truth: Bank,
        people: Sample,
        trial: Trial | None,
        rng: np.random.Generator,
    ) -> None:
        self._truth, self._trial, self._bank = truth, trial, bank
        self._seed = int(rng.integers(2**31))
        self._ids = numbered("p", people.persons)
        self._theta = draw_abilities(truth, people.persons, rng)
        if people.proficiency != "population":
            self._theta[:] = people.proficiency
        if trial is not None:
            self._trial_responses = _field_trial(truth, trial, rng)
            self._bank = self._calibrate(self._trial_responses, truth)

    def administer(self, settings: Mapping[str, Any]) -> tuple[Sittings, Given]:
        """Give everyone the test, one after another."""
        test = AdaptiveTest(self._bank, **settings)
        for number, (person, theta) in enumerate(zip(self._ids, self._theta, strict=True)):
            Respondent(self._truth, theta, [self._seed, number]).take(test.start(person))
        responses = test.responses()
        given = np.zeros((len(self._ids), len(self._truth.items)), dtype=bool)
        rows = pd.Index(self._ids).get_indexer(responses["person"])
        given[rows, self._truth.index_of(responses["item"])] = True
        seconds = responses["seconds"].sum(min_count=1) / len(self._ids)
        return Sittings(responses, seconds), given

    def score(self, sittings: Sittings, given: Given, scoring: str) -> list[Outcome]:
        """The final scores beside the truth, by dimension."""
        truth = self._truth
        abilities = pd.DataFrame(self._theta, self._ids, truth.dimensions).reset_index(
            names="person"
        )
        scores = self._scores(sittings.responses, scoring)
        times = {} if truth.timing is None else {"mean_seconds": sittings.seconds}
        informed = _test_information(truth, self._theta, given)
        return [
            replace(Outcome.of(name, abilities, table), further={"information": value} | times)
            for name, table, value in zip(truth.dimensions, scores, informed, strict=True)
        ]

    def _scores(self, responses: pd.DataFrame, scoring: str) -> list[pd.DataFrame]:
        """For each dimension, a table of persons that holds its scores."""
        truth, apart = self._truth, scoring == "separate"
        if self._trial is None or not self._trial.recalibrate:
            banks = [_uncorrelated(self._bank) if apart else self._bank]
        else:
            both = pd.concat([self._trial_responses, responses[self._trial_responses.columns]])
            banks = [
                self._calibrate(_answers_to(part, both), part)
                for part in (_dimensions_apart(truth) if apart else [truth])
            ]
        tables = [
            score_persons(bank, read_responses(_answers_to(bank, responses), scales=bank.scale_of))
            for bank in banks
        ]
        return tables * (len(truth.dimensions) // len(tables))

    def _calibrate(self, responses: pd.DataFrame, truth: Bank) -> Bank:
        """Fit the model that is true, to the items that were answered."""
        assert self._trial is not None
        checked = read_responses(responses, items=items_table(truth), scales=truth.scale_of)
        models = dict(zip(truth.items, truth.item_models, strict=True))
        return calibrate(
            checked,
            item_models={item: models[item] for item in checked.item.ids},
            testlets=bool((truth.item_testlet >= 0).any()),
            position=truth.values.position_effect is not None,
            method=self._trial.method,
            seed=self._seed,
            progress=False,
        ).bank


def _answers_to(bank: Bank, responses: pd.DataFrame) -> pd.DataFrame:
    return responses[responses["item"].isin(bank.items)]


def _field_trial(truth: Bank, trial: Trial, rng: np.random.Generator) -> pd.DataFrame:
    booklets = None
    if trial.design != "random":
        design = linked_forms if trial.design == "linked" else balanced_booklets
        booklets = design(items_table(truth), trial.length, seed=int(rng.integers(2**31))).table
    return simulate_answers(
        truth, trial.persons, length=trial.length, booklets=booklets, prefix="f", seed=rng
    ).responses


def _uncorrelated(bank: Bank) -> Bank:
    def diagonal(values: Parameters) -> Parameters:
        return replace(values, covariance=values.covariance * np.eye(len(bank.dimensions)))

    return replace(bank, values=diagonal(bank.values), draws=bank.draws and diagonal(bank.draws))


def _dimensions_apart(bank: Bank) -> list[Bank]:
    loads = bank.values.slopes != 0
    if (loads.sum(axis=1) > 1).any():
        raise InputError(
            "Dimensions cannot be calibrated apart when an item loads on several. "
            'Use scoring = "joint".'
        )
    return [bank.without(np.compress(~own, bank.items).tolist()) for own in loads.T]


def _test_information(truth: Bank, theta: Floats, given: Given) -> Floats:
    """The diagonal of the test information at people's true abilities, averaged over them."""
    person, item = (np.ascontiguousarray(places) for places in np.nonzero(given))
    values = truth.values
    eta = np.einsum("nd,nd->n", values.slopes[item], theta[person])
    each = informations(eta, item, values.intercepts, truth.n_categories, values.guessing)
    return each @ values.slopes[item] ** 2 / len(theta)
