"""People's scores against a bank. Nobody's score depends on anyone else's answers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from setcat_bayes.bank import Bank
from setcat_bayes.bank.population import one_person
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats
from setcat_bayes.scoring.arrays import (
    Answers,
    Blocks,
    Items,
    centred_positions,
    item_ranks,
)
from setcat_bayes.scoring.moments import TOLERANCE
from setcat_bayes.scoring.posterior import absorb_block, climb_block, lay_out
from setcat_bayes.scoring.priors import Backgrounds, backgrounds_of
from setcat_bayes.scoring.threads import side_by_side
from setcat_bayes.scoring.uncertainty import Lanes, widen_block

ESTIMATORS = ("eap", "map")
_MOST_STRAIN = 0.1  # a bank from 100 answers an item reaches about 0.03


class Scorer:
    """A bank made ready for scoring.

    ``estimator="eap"`` gives posterior means and covariances that allow for the bank's draws.
    ``"map"`` gives the mode at the bank's values, with the inverse of the information there.
    """

    def __init__(self, bank: Bank, estimator: str = "eap") -> None:
        if estimator not in ESTIMATORS:
            raise InputError(f"The estimator for people is 'eap' or 'map', not {estimator!r}.")
        self.bank, self.estimator = bank, estimator
        self._items, self._ranks = Items.of(bank, bank.values), item_ranks(bank)
        self._lanes = Lanes.of(bank, bank.draws) if bank.draws and estimator == "eap" else None

    def moments(
        self,
        item: ArrayLike,
        category: ArrayLike,
        position: ArrayLike | None = None,
        covariates: Mapping[str, Any] | Backgrounds | None = None,
    ) -> tuple[Floats, Floats]:
        """One person's estimate and its covariance, from places in the bank and categories."""
        item, category = np.asarray(item, dtype=np.int64), np.asarray(category, dtype=np.int64)
        sizes = self.bank.n_categories[item]
        if category.shape != item.shape or ((category < 0) | (category >= sizes)).any():
            raise InputError("Each item needs one category, from 0 to its highest.")
        order = self._ranks[item].argsort()
        given = None if position is None else np.asarray(position, dtype=float)
        positions = centred_positions(self.bank, given, order)
        answers = Answers(np.array([0, len(item)]), item[order], category[order], positions)
        known = covariates if isinstance(covariates, Backgrounds) else self.background(covariates)
        mean, covariance = self.block_moments(answers, known)
        return mean[0], covariance[0]

    def background(self, covariates: Mapping[str, Any] | None) -> Backgrounds:
        """One person's covariates in the form that `moments` takes without further work."""
        person = None if self.bank.regression is None else one_person(covariates)
        return Backgrounds.of(self.bank, person, 1)

    def block_moments(self, answers: Answers, backgrounds: Backgrounds) -> tuple[Floats, Floats]:
        items = self._items
        rows = lay_out(items, answers)
        mean, covariance = backgrounds.moments(self.bank.values)
        effects = absorb_block(items, answers, rows, mean, covariance, TOLERANCE)
        if self.estimator == "map":
            # Where guessing makes two modes, the mean lies nearer the weightier.
            prior_mean, covariance = backgrounds.moments(self.bank.values)
            climb_block(items, answers, rows, prior_mean, mean, covariance)
        elif self._lanes is not None:
            parts = items, answers, rows, backgrounds, effects, mean, covariance
            strain = widen_block(self._lanes, *parts)
            usable = (strain < _MOST_STRAIN) & (covariance.diagonal(0, 1, 2) > 0).all(axis=1)
            if not usable.all():
                theirs = Backgrounds(backgrounds.design[~usable], backgrounds.group[~usable])
                redone = self._draw_by_draw(answers.of_people(~usable), theirs)
                mean[~usable], covariance[~usable] = redone
        return mean, covariance

    def _draw_by_draw(self, answers: Answers, backgrounds: Backgrounds) -> tuple[Floats, Floats]:
        """The average of the posteriors given each draw, for items that are very uncertain."""
        means, within = [], np.zeros(())
        for number in range(self.bank.n_draws):
            values = self.bank.draw(number)
            items, (mean, covariance) = Items.of(self.bank, values), backgrounds.moments(values)
            absorb_block(items, answers, lay_out(items, answers), mean, covariance, TOLERANCE)
            means.append(mean)
            within = within + covariance
        centre = sum(means, np.zeros_like(mean)) / len(means)
        between = sum((m - centre)[:, :, None] * (m - centre)[:, None, :] for m in means)
        return centre, np.asarray((within + between) / len(means))


def score_persons(
    bank: Bank,
    responses: Responses,
    *,
    estimator: str = "eap",
    workers: int | None = None,
) -> pd.DataFrame:
    """The table of persons.csv: ``person``, each dimension with its ``_sd``, counts and flags.

    Someone with no answers gets their prior and the flag ``no_answers``.
    """
    blocks, scorer = Blocks(bank, responses), Scorer(bank, estimator)
    assert responses.person is not None
    counts = responses.person.counts
    estimates = np.empty((len(counts), len(bank.dimensions), 2))

    def score(people: slice) -> None:
        answers = blocks.answers(people)
        backgrounds = backgrounds_of(bank, responses.covariates, people)
        estimates[people, :, 0], covariance = scorer.block_moments(answers, backgrounds)
        estimates[people, :, 1] = np.sqrt(covariance.diagonal(axis1=1, axis2=2))

    side_by_side(score, blocks.people, workers)
    names = [f"{dimension}{part}" for dimension in bank.dimensions for part in ("", "_sd")]
    table = pd.DataFrame(estimates.reshape(len(counts), len(names)), columns=names)
    table.insert(0, "person", responses.person.ids)
    table["n_answers"] = counts
    table["flags"] = pd.array(["", "no_answers"], dtype="str").take((counts == 0).astype(int))
    return table
