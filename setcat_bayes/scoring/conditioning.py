"""The population of the people being scored, learnt from their answers with the items held.

Plausible values are unbiased only for what their prior knows (Mislevy, 1991). The model gives
each group its own mean and covariance, and all groups common slopes on the covariates. It is
sampled by data augmentation, in which each person's likelihood is the normal one that gives
their posterior mean and covariance; a sweep then costs nothing per answer.
"""

from dataclasses import dataclass

import numpy as np

from setcat_bayes.bank import Parameters
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.linear import factorise

_SWEEPS = 25
_MEAN_PRIOR = 0.1  # what the prior of a mean or slope is worth in people


@dataclass(frozen=True, eq=False)
class Cohort:
    """What is known of each person beside their answers."""

    group: Indices  # from 0
    design: Floats  # (people, terms), without a constant
    weight: Floats  # sampling weights; 0 for people who gave no answer


class CohortChain:
    """A Markov chain over the cohort's means, slopes and covariances."""

    def __init__(self, cohort: Cohort, start: Parameters, rng: np.random.Generator) -> None:
        self._group, self._start, self._rng = cohort.group, start, rng
        n_people, n_groups, size = len(cohort.group), int(cohort.group.max()) + 1, len(start.mean)
        # Weights are scaled to add up to each group's effective sample size.
        total, squares = (np.bincount(cohort.group, cohort.weight**power) for power in (1, 2))
        self._weight = cohort.weight * (total / np.where(squares > 0, squares, 1))[cohort.group]
        self._count = np.bincount(cohort.group, self._weight)
        self._design = np.array(cohort.design, dtype=float, order="F")
        for column in self._design.T:
            column -= self._group_means(column)[cohort.group]
            column /= max(np.abs(column).max(), 1e-6)
        gram = self._design.T @ (self._design * self._weight[:, None])
        self._root = np.linalg.cholesky(np.linalg.inv(gram + _MEAN_PRIOR * np.eye(len(gram))))

        self._mean = np.tile(start.mean, (n_people, 1))
        self._covariance = np.tile(start.covariance, (n_groups, 1, 1))
        self._pooled = start.covariance
        self._information = np.zeros((n_people, size, size))
        self._pull = np.zeros((n_people, size))

    def prior(self, people: slice) -> tuple[Floats, Floats]:
        """New arrays of these people's prior means and covariances."""
        return self._mean[people].copy(), self._covariance[self._group[people]]

    def inform(self, people: slice, mean: Floats, covariance: Floats) -> None:
        """Take these people's likelihoods from their posteriors under the present `prior`."""
        before = np.linalg.inv(self._covariance)[self._group[people]]
        after = np.linalg.inv(covariance)
        self._information[people] = after - before
        self._pull[people] = np.matvec(after, mean) - np.matvec(before, self._mean[people])

    def advance(self) -> None:
        """Move on to a nearly independent draw of the population."""
        for _ in range(_SWEEPS):
            theta = self._rng.standard_normal(self._mean.shape)
            precision = np.linalg.inv(self._covariance)
            _impute(self._information, self._pull, self._mean, precision, self._group, theta)
            self._draw_means(theta)
            self._draw_covariances(theta - self._mean)

    def _group_means(self, values: Floats) -> Floats:
        return np.bincount(self._group, self._weight * values) / np.maximum(self._count, 1e-300)

    def _draw_means(self, theta: Floats) -> None:
        centre, size = self._start.mean, theta.shape[1]
        observed = np.column_stack([self._group_means(column) for column in theta.T])
        worth = self._count[:, None] + _MEAN_PRIOR
        noise = self._rng.standard_normal(observed.shape)
        error = np.matvec(np.linalg.cholesky(self._covariance), noise) / np.sqrt(worth)
        means = centre + (observed - centre) * self._count[:, None] / worth
        means += np.where(self._count[:, None] > 0, error, 0.0)
        self._mean = means[self._group]
        if len(self._root):
            whitened = self._root.T @ (self._design.T @ (theta * self._weight[:, None]))
            noise = self._rng.standard_normal((len(self._root), size))
            slopes = self._root @ (whitened + noise @ np.linalg.cholesky(self._pooled).T)
            self._mean += self._design @ slopes

    def _draw_covariances(self, residual: Floats) -> None:
        """Inverse-Wishart draws, by Bartlett's decomposition. Small groups lean on the others."""
        n_groups, size = len(self._count), residual.shape[1]
        scatter = np.zeros((n_groups, size, size))
        _add_scatter(residual, self._weight, self._group, scatter)
        # As many degrees of freedom as the centre is worth people: any more would pull the
        # spreads down, the further the less reliable the test.
        worth = size + 2.0
        total = scatter.sum(axis=0) + worth * self._start.covariance
        self._pooled = total / (self._count.sum() + worth)
        centre = self._pooled if n_groups > 1 else self._start.covariance
        freedom = self._count[:, None] + worth - np.arange(size)
        bartlett = np.tril(self._rng.standard_normal(scatter.shape), -1)
        bartlett[:, range(size), range(size)] = np.sqrt(self._rng.chisquare(freedom))
        scale = np.linalg.cholesky(scatter + worth * centre)
        root = np.linalg.solve(bartlett, scale.swapaxes(1, 2))
        self._covariance = root.swapaxes(1, 2) @ root


@kernel()
def _impute(
    information: Floats, pull: Floats, mean: Floats, precision: Floats, group: Indices, out: Floats
) -> None:
    """Turn standard normal numbers in ``out`` into draws from each person's normal posterior."""
    size = mean.shape[1]
    factor, solved = np.empty((size, size)), np.empty(size)
    for p in range(len(mean)):
        # Guessing can make the information negative; too much so, and less of it is used.
        share = 1.0
        for _ in range(60):
            for d in range(size):
                solved[d] = 0.0
                for e in range(size):
                    factor[d, e] = precision[group[p], d, e] + share * information[p, d, e]
                    solved[d] -= share * information[p, d, e] * mean[p, e]
                solved[d] += share * pull[p, d]
            if factorise(factor):
                break
            share *= 0.25
        for d in range(size):
            for e in range(d):
                solved[d] -= factor[d, e] * solved[e]
            solved[d] /= factor[d, d]
        for d in range(size - 1, -1, -1):
            solved[d] += out[p, d]
            for e in range(d + 1, size):
                solved[d] -= factor[e, d] * solved[e]
            solved[d] /= factor[d, d]
            out[p, d] = mean[p, d] + solved[d]


@kernel()
def _add_scatter(residual: Floats, weight: Floats, group: Indices, scatter: Floats) -> None:
    size = residual.shape[1]
    for p in range(len(residual)):
        for d in range(size):
            for e in range(size):
                scatter[group[p], d, e] += weight[p] * residual[p, d] * residual[p, e]
