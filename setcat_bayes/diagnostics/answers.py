"""Responses laid against a bank: which parameters and latent values each answer rests on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.data import Factor, Responses
from setcat_bayes.diagnostics.latent import Persons, Ratings, Structure
from setcat_bayes.diagnostics.sums import crossed
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.arrays import bank_places, own
from setcat_bayes.scoring.priors import Backgrounds

_LEAST_VARIANCE = 1e-8  # a bank may say that raters do not differ


def signed_lengths(slopes: Floats) -> Floats:
    """Per item, the length of its slopes, negative if they point down the dimensions."""
    return np.copysign(np.linalg.norm(slopes, axis=1), slopes.sum(axis=1))


@dataclass(frozen=True, eq=False)
class Answers:
    """With a ``group`` per answer, someone who is in two groups counts as two people."""

    bank: Bank
    responses: Responses
    group: Indices | None = None

    def __post_init__(self) -> None:
        if self.bank.is_rating != self.responses.is_rating:
            kinds = ["answers to a test", "ratings"]
            raise InputError(
                f"The bank is for {kinds[self.bank.is_rating]}, but these are "
                f"{kinds[self.responses.is_rating]}. Use the bank that was calibrated for them."
            )

    @cached_property
    def item(self) -> Indices:
        """Each answer's place in the bank."""
        return bank_places(self.bank, self.responses)[self.responses.item.index]

    @cached_property
    def category(self) -> Indices:
        return np.array(self.responses.category, dtype=np.int64)

    @property
    def n_items(self) -> int:
        return len(self.bank.items)

    @cached_property
    def item_counts(self) -> Indices:
        return np.bincount(self.item, minlength=self.n_items)

    @property
    def respondent(self) -> Factor:
        """Who gave each answer: the person or the rater."""
        factor = self.responses.rater if self.bank.is_rating else self.responses.person
        assert factor is not None
        return factor

    @property
    def respondent_name(self) -> str:
        return "rater" if self.bank.is_rating else "person"

    @cached_property
    def slope(self) -> Floats:
        return signed_lengths(self.bank.values.slopes)

    @cached_property
    def main_dimension(self) -> Indices:
        return np.abs(self.bank.values.slopes).argmax(axis=1)

    def item_arguments(
        self, values: Parameters
    ) -> tuple[Indices, Indices, Floats, Indices, Floats]:
        """The arguments that the kernels of `quadrature` take after the belief."""
        intercepts, guessing = own(values.intercepts), own(values.guessing)
        return self.item, self.category, intercepts, self.bank.n_categories, guessing

    def offset(self, values: Parameters) -> Floats:
        """The known part of each linear predictor: position and facet effects."""
        offset = np.zeros(len(self.item))
        if values.position_effect is not None and self.responses.position is not None:
            late = np.nan_to_num(self.responses.position - self.bank.position_centre)
            offset -= values.position_effect * late
        if values.facet_effects is not None:
            for level in self._facet_levels:
                offset -= np.append(values.facet_effects, 0.0)[level]
        return offset

    def structure(self, values: Parameters) -> Structure:
        return self._ratings(values) if self.bank.is_rating else self._persons(values)

    @cached_property
    def _facet_levels(self) -> list[Indices]:
        """Per facet, each answer's place in ``facet_effects``; -1 for a level the bank lacks."""
        first, places = 0, []
        for name, levels in self.bank.facets.items():
            if (factor := self.responses.facets.get(name)) is not None:
                level = pd.Index(levels).get_indexer(factor.ids)
                places.append(np.where(level < 0, -1, first + level)[factor.index])
            first += len(levels)
        return places

    def _split(self, factor: Factor) -> tuple[Indices, Indices, Indices]:
        """Each answer's unit, then each unit's place in ``factor`` and its group."""
        if self.group is None:
            return factor.index, np.arange(len(factor)), np.zeros(len(factor), dtype=np.int64)
        return crossed(factor.index, self.group)

    @cached_property
    def _respondents(self) -> tuple[Indices, Indices, Indices]:
        return self._split(self.respondent)

    @cached_property
    def _testlets(self) -> tuple[Indices, Indices, Indices]:
        sitting, person, _ = self._respondents
        if not self.bank.testlets:
            return sitting, np.arange(len(person)), np.zeros(len(person), dtype=np.int64)
        return crossed(sitting, self.bank.item_testlet[self.item] + 1)

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices, Indices, Indices]:
        assert self.responses.ratee is not None
        ratee, _, ratee_group = self._split(self.responses.ratee)
        return *crossed(self._respondents[0], ratee), ratee_group

    @cached_property
    def _backgrounds(self) -> Backgrounds:
        return Backgrounds.of(self.bank, self.responses.covariates, len(self.respondent))

    def _persons(self, values: Parameters) -> Persons:
        sitting, person, group = self._respondents
        mean, covariance = self._backgrounds.moments(values)
        cluster, owner, testlet = self._testlets
        testlet_sd = np.append(0.0, [] if values.testlet_sd is None else values.testlet_sd)
        return Persons(
            sitting=sitting,
            loadings=values.slopes.take(self.item, axis=0),
            mean=mean[person],
            covariance=covariance[person],
            group=group,
            cluster=cluster,
            cluster_person=owner,
            cluster_variance=testlet_sd[testlet] ** 2,
        )

    def _ratings(self, values: Parameters) -> Ratings:
        assert values.rater_sd is not None
        sitting, rater, ratee, ratee_group = self._pairs
        size = ratee_group.max(initial=0) + 1
        return Ratings(
            sitting=sitting,
            ratee=ratee,
            rater=rater,
            ratee_group=ratee_group,
            rater_group=self._respondents[2],
            ratee_mean=np.full(size, values.mean[0]),
            ratee_variance=np.full(size, max(values.covariance[0, 0], _LEAST_VARIANCE)),
            rater_variance=np.full(size, max(float(values.rater_sd) ** 2, _LEAST_VARIANCE)),
            interaction_variance=float(values.interaction_sd or 0.0) ** 2,
        )
