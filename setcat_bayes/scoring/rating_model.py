"""The effects behind a set of evaluations, with their priors.

``eta = offset + ratee + cohort mean - rater - new facet levels + rater-by-ratee effect``.
Newcomers are one cohort, around the bank's mean. Ratees with an earlier score are another, around
those scores: its mean and spread are those of the change since then.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.rating_design import Evaluations
from setcat_bayes.scoring.rating_gaussian import Network
from setcat_bayes.scoring.rating_population import HeavyTailedPrior
from setcat_bayes.scoring.rating_priors import (
    DRIFT,
    SMALLEST_VARIANCE,
    EarlierScores,
    Populations,
    RatingPriors,
)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Effects that share a heavy-tailed prior."""

    effects: Indices
    prior: HeavyTailedPrior
    known_variance: Floats


@dataclass(frozen=True, eq=False)
class People:
    """Each score is ``base``, plus the person's own effect, plus a shared one (-1 for none)."""

    base: Floats
    own: Indices
    centre: Indices

    def sums(self, effects: Floats) -> Floats:
        sums = effects[self.own]
        sums[self.centre >= 0] += effects[self.centre[self.centre >= 0]]
        return sums


class RatingModel:
    """Lay out the effects so that the most numerous come first, where they can be eliminated."""

    def __init__(self, evaluations: Evaluations, priors: RatingPriors) -> None:
        self.evaluations = evaluations
        self.network = Network(len(evaluations))
        self.populations = Populations.of(evaluations.bank)
        self.offset = evaluations.facet_offsets(evaluations.bank.values.facet_effects)
        self.crowds: list[int] = []
        self.heavy_tailed: list[Cohort] = []
        self.ratee_cohorts: list[tuple[Indices, Cohort, int]] = []  # members, cohort, its mean
        self._variances: list[Floats] = []

        self._add_pairs()
        n_ratees, n_raters = len(evaluations.ratee), int((~evaluations.anonymous).sum())
        self.crowds.append(max(n_ratees, n_raters))
        ratees, raters = EarlierScores(priors.ratees), EarlierScores(priors.raters)
        if n_ratees >= n_raters:
            self._add_ratees(ratees)
            self._add_raters(raters)
        else:
            self._add_raters(raters)
            self._add_ratees(ratees)
        for name, level in evaluations.new_levels.items():
            self._add(
                level, np.full(level.max(initial=-1) + 1, self.populations.facets[name]), -1.0
            )
        self.network.finish()
        self.variance = np.concatenate(self._variances)  # of normal priors; a start for the others

    def _add(self, effect: Indices, variance: Floats, sign: float) -> Indices:
        self._variances.append(variance)
        return self.network.add(effect, len(variance), sign)

    def _add_pairs(self) -> None:
        """An effect that touches one evaluation only is integrated out with it."""
        evaluations, interaction = self.evaluations, self.populations.interaction
        anonymous = evaluations.anonymous[evaluations.rater.index]
        repeated = (np.bincount(evaluations.pair) > 1) & (interaction > 0)
        self.own_variance = anonymous * self.populations.rater
        self.own_variance += ~repeated[evaluations.pair] * interaction
        if repeated.any():
            self.crowds.append(int(repeated.sum()))
            self._add(
                _numbered(repeated)[evaluations.pair], np.full(repeated.sum(), interaction), 1
            )

    def _add_ratees(self, earlier: EarlierScores) -> None:
        ratee, populations = self.evaluations.ratee, self.populations
        returning, base, known_variance = _earlier(ratee.ids, earlier, populations.ratee_mean)
        sd = math.sqrt(populations.ratee)
        widest = 6 * max(sd, 1.0)
        start = known_variance + populations.ratee * np.where(returning, DRIFT**2, 1.0)
        own = self._add(ratee.index, start, 1.0)
        self.ratees = People(base, own, np.empty_like(own))
        self.offset += base[ratee.index]
        # The bank has measured the newcomers' spread; that of the change is a guess.
        for belongs, spread, trust in ((~returning, sd, 0.75), (returning, DRIFT * sd, 0.0)):
            members = np.flatnonzero(belongs)
            if len(members):
                centre = self._add(np.where(belongs[ratee.index], 0, -1), np.array([sd**2]), 1.0)
                prior = HeavyTailedPrior.of_ratees(spread, trust, widest)
                cohort = Cohort(own[members], prior, known_variance[members])
                of_mean = Cohort(centre, HeavyTailedPrior.of_mean(sd, widest), np.zeros(1))
                self.heavy_tailed += [cohort, of_mean]
                self.ratee_cohorts.append((members, cohort, int(centre[0])))
                self.ratees.centre[members] = centre

    def _add_raters(self, earlier: EarlierScores) -> None:
        named, population = ~self.evaluations.anonymous, self.populations.rater
        rater = _numbered(named)[self.evaluations.rater.index]
        returning, base, known_variance = _earlier(self.evaluations.rater.ids[named], earlier, 0.0)
        # Earlier scores were set around their own mean, and all share that mean's error.
        shared = population / max(len(earlier), 1)
        unshared = np.maximum(known_variance - shared, SMALLEST_VARIANCE) + DRIFT**2 * population
        own = self._add(rater, np.where(returning, unshared, population), -1.0)
        self.raters = People(base, own, np.full_like(own, -1))
        if returning.any():
            applies = np.append(returning, False)[rater]
            centre = self._add(np.where(applies, 0, -1), np.array([shared]), -1.0)
            self.raters.centre[returning] = centre
            self.offset -= np.append(base, 0.0)[rater]


def _numbered(chosen: NDArray[np.bool_]) -> Indices:
    """Number the chosen entries from 0; the others get -1."""
    return np.where(chosen, chosen.cumsum() - 1, -1)


def _earlier(
    ids: pd.Index, scores: EarlierScores, otherwise: float
) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Who has an earlier score, that score, and its variance."""
    found = [scores.get(name) for name in ids.tolist()]
    mean, sd = np.array([score or (otherwise, 0.0) for score in found]).reshape(-1, 2).T
    return np.array([score is not None for score in found], dtype=bool), mean, sd**2
