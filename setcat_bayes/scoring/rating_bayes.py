r"""The joint posterior of ratees and raters given a bank, by expectation propagation.

Each evaluation's likelihood, and each heavy-tailed prior, is replaced by a normal factor that
gives the right posterior mean and variance in the presence of all other factors. The normal
distribution that results is solved as a whole, so shared raters and shared classes count fully.
"""

import math

import numpy as np
import pandas as pd

from setcat_bayes.irt.evaluation import equivalent_shifts, match_evaluations
from setcat_bayes.irt.response import Floats
from setcat_bayes.scoring.rating_design import Evaluations
from setcat_bayes.scoring.rating_gaussian import Covariance
from setcat_bayes.scoring.rating_model import Cohort, RatingModel
from setcat_bayes.scoring.rating_population import Mixture
from setcat_bayes.scoring.rating_priors import RatingPriors
from setcat_bayes.scoring.rating_tables import normal_summary

_TOLERANCE = 2e-3  # logits
_MOST_SWEEPS = 200
_MOST_ROUNDS = 8
_VAGUE = 1e-6  # the precision of knowing nothing
_CELLS_AT_ONCE = 6_400_000  # evaluations times draws of the bank


def posterior_scores(
    evaluations: Evaluations, priors: RatingPriors
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Means, SDs and central 95% intervals of the ratees and of the raters."""
    if not len(evaluations.ratee):
        nobody = np.zeros(0)
        return normal_summary("theta", nobody, nobody), normal_summary("gamma", nobody, nobody)
    fit = _Fit(RatingModel(evaluations, priors))
    return fit.summaries(fit.run())


class _Fit:
    def __init__(self, model: RatingModel) -> None:
        self.model, self.network = model, model.network
        self.mean = np.zeros(self.network.size)
        # Normal factors exp(shift x - precision x² / 2): of the effects, and of the evaluations.
        self.prior_precision, self.prior_shift = 1 / model.variance, np.zeros(self.network.size)
        self.precision, self.shift = np.zeros((2, len(model.evaluations)))
        self.messages = np.zeros(len(self.network.rows))
        self.unshrunk_variance: Floats | None = None  # per effect, without its own prior

    def run(self) -> Covariance:
        """Variances cost far more than means, so they are renewed only between rounds."""
        watched = np.concatenate([cohort.effects for cohort in self.model.heavy_tailed])
        for _ in range(3):
            self._sweep(1.0)
        for round_ in range(_MOST_ROUNDS):
            covariance = None  # frees the last one's memory first
            covariance = Covariance(
                self.network, self.precision, self.prior_precision, self.model.crowds
            )
            self.variance = covariance.diagonal()
            renewed = 1 / np.maximum(1 / self.variance - self.prior_precision, _VAGUE)
            previous, self.unshrunk_variance = self.unshrunk_variance, renewed
            if previous is not None:
                change = np.abs(1 / renewed - 1 / previous) * self.variance
                if change[watched].max() < 0.02 or round_ == _MOST_ROUNDS - 1:
                    break
            self._settle()
        assert covariance is not None
        return covariance

    def _settle(self) -> None:
        rate, previous = 1.0, math.inf
        for _ in range(_MOST_SWEEPS):
            change = self._sweep(rate) / rate
            if change < _TOLERANCE:
                return
            if change > previous:
                rate = max(0.7 * rate, 0.3)
            previous = change

    def _sweep(self, rate: float) -> float:
        """Renew every factor and the means; return the largest move."""
        eta = self.network.matrix @ self.mean
        self._match_evaluations(eta, rate)
        if self.unshrunk_variance is not None:
            for cohort in self.model.heavy_tailed:
                self._match_prior(cohort, rate)
        gradient = self.network.transposed @ (self.shift - self.precision * eta)
        gradient += self.prior_shift - self.prior_precision * self.mean
        step = self.network.solve(self.precision, self.prior_precision, gradient, 3e-3)
        self.mean += step
        return np.abs(step).max()

    def _match_evaluations(self, eta: Floats, rate: float) -> None:
        model, evaluations = self.model, self.model.evaluations
        rows, columns = self.network.rows, self.network.columns
        # What the other evaluations leave unknown about eta, by belief propagation.
        incoming = np.bincount(columns, self.messages, self.network.size) + self.prior_precision
        parts = 1 / (incoming[columns] - self.messages)
        shared = np.bincount(rows, parts, len(eta))
        mean = eta + shared * (self.precision * eta - self.shift)
        variance = shared + model.own_variance
        matched_mean, matched_variance = match_evaluations(
            mean + model.offset,
            variance,
            evaluations.total,
            evaluations.items,
            evaluations.start,
            evaluations.table,
        )
        slope = (matched_mean - model.offset - mean) / variance
        curvature = (variance - matched_variance) / variance**2
        left = 1 - curvature * shared
        self.precision += rate * (curvature / left - self.precision)
        self.shift += rate * ((slope + curvature * mean) / left - self.shift)
        self.messages = self.precision[rows] / (1 + self.precision[rows] * (shared[rows] - parts))

    def _unshrunk(self, cohort: Cohort) -> tuple[Floats, Floats]:
        """The mean and variance of a cohort's effects given all but their own priors."""
        assert self.unshrunk_variance is not None
        effects = cohort.effects
        mean, variance = self.mean[effects], self.unshrunk_variance[effects]
        pull = self.prior_precision[effects] * mean - self.prior_shift[effects]
        return mean + variance * pull, variance

    def _match_prior(self, cohort: Cohort, rate: float) -> None:
        effects = cohort.effects
        mean, variance = self._unshrunk(cohort)
        posterior = cohort.prior.posterior(mean, variance, cohort.known_variance)
        matched_mean, matched_variance = posterior.moments()
        # A heavy tail can widen a posterior, which no normal factor can: then only the mean fits.
        precision = np.maximum(1 / matched_variance - 1 / variance, 1 / cohort.prior.variances[0])
        shift = matched_mean * (precision + 1 / variance) - mean / variance
        self.prior_precision[effects] += rate * (precision - self.prior_precision[effects])
        self.prior_shift[effects] += rate * (shift - self.prior_shift[effects])

    def summaries(self, covariance: Covariance) -> tuple[pd.DataFrame, pd.DataFrame]:
        model = self.model
        ratee_noise, rater_noise = self._bank_variances(covariance)
        ratees = np.empty((len(model.ratees.own), 4))
        for members, cohort, centre in model.ratee_cohorts:
            # A ratee is their own effect plus the cohort's mean, which is normal given that effect.
            own = cohort.prior.posterior(*self._unshrunk(cohort), cohort.known_variance)
            link = self._column(covariance, centre)[cohort.effects]
            slope = link / self.variance[cohort.effects]
            base = (
                model.ratees.base[members] + self.mean[centre] - slope * self.mean[cohort.effects]
            )
            rest = np.maximum(self.variance[centre] - slope * link, 0) + ratee_noise[members]
            theta = Mixture(
                own.weights,
                base[:, None] + (1 + slope[:, None]) * own.means,
                rest[:, None] + (1 + slope[:, None]) ** 2 * own.variances,
            )
            mean, variance = theta.moments()
            ratees[members] = np.c_[
                mean, variance**0.5, theta.quantile(0.025), theta.quantile(0.975)
            ]

        raters = model.raters
        variance = self.variance[raters.own] + rater_noise
        for centre in np.unique(raters.centre[raters.centre >= 0]):
            link = self._column(covariance, centre)[raters.own]
            variance += (raters.centre == centre) * (self.variance[centre] + 2 * link)
        gamma = np.full((2, len(model.evaluations.rater)), np.nan)
        gamma[:, ~model.evaluations.anonymous] = raters.base + raters.sums(self.mean), variance**0.5
        return (
            pd.DataFrame(ratees, columns=["theta", "theta_sd", "lower", "upper"]),
            normal_summary("gamma", *gamma),
        )

    def _column(self, covariance: Covariance, effect: int) -> Floats:
        unit = np.zeros((self.network.size, 1))
        unit[effect] = 1.0
        return covariance.times(unit)[:, 0]

    def _bank_variances(self, covariance: Covariance) -> tuple[Floats, Floats]:
        """How much the ratees' and raters' scores vary over the bank's draws, to first order."""
        model, evaluations = self.model, self.model.evaluations
        bank = evaluations.bank
        ratees, raters = np.zeros(len(model.ratees.own)), np.zeros(len(model.raters.own))
        if bank.draws is None:
            return ratees, raters
        eta = self.network.matrix @ self.mean
        eta += model.offset + model.own_variance * (self.shift - self.precision * eta)
        at_once = max(_CELLS_AT_ONCE // max(len(evaluations), self.network.size), 8)
        for first in range(0, bank.n_draws, at_once):
            batch = slice(first, first + at_once)
            changes = np.moveaxis(bank.draws.intercepts[batch] - bank.values.intercepts, 0, -1)
            shifts = equivalent_shifts(
                eta,
                evaluations.items,
                evaluations.start,
                bank.values.intercepts,
                bank.n_categories,
                np.ascontiguousarray(changes),
            )
            if bank.draws.facet_effects is not None and bank.values.facet_effects is not None:
                effects = bank.draws.facet_effects[batch] - bank.values.facet_effects
                shifts += evaluations.facet_offsets(effects.T)
            shifts *= self.precision[:, None]
            moves = covariance.times(self.network.transposed @ shifts)
            ratees += np.square(model.ratees.sums(moves)).sum(axis=1)
            raters += np.square(model.raters.sums(moves)).sum(axis=1)
        return ratees / bank.n_draws, raters / bank.n_draws
