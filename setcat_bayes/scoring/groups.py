"""Means and SDs of groups from plausible values, with errors by Rubin's rules."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from setcat_bayes.bank.population import as_levels
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.draws import PersonDraws
from setcat_bayes.scoring.weights import Weights

BLANK, EVERYONE = "(blank)", "(all)"


@dataclass(frozen=True, eq=False)
class Groups:
    """The combinations of some columns' values that occur, and each person's place among them."""

    labels: pd.DataFrame
    index: Indices

    @classmethod
    def of(cls, covariates: pd.DataFrame, columns: list[str]) -> Self:
        if not columns:
            return cls(pd.DataFrame(index=[0]), np.zeros(len(covariates), dtype=np.int64))
        levels = pd.DataFrame({name: as_levels(covariates[name]).fillna(BLANK) for name in columns})
        index = np.array(levels.groupby(columns).ngroup(), dtype=np.int64)
        first = np.unique(index, return_index=True)[1]
        return cls(levels.iloc[first].reset_index(drop=True), index)


def group_statistics(
    draws: PersonDraws, groups: Groups, weights: Weights, measured: NDArray[np.bool_]
) -> pd.DataFrame:
    """A row per group and dimension, and last the same for everyone.

    ``measured`` is ``(people, dimensions)``: who answered an item on what. A group in which
    nobody did has no mean on that dimension.
    """
    order = np.argsort(groups.index, kind="stable")
    members = np.split(order, np.bincount(groups.index).cumsum()[:-1])
    labels = groups.labels
    if labels.shape[1]:
        members.append(np.arange(len(order)))
        labels = pd.concat([labels, pd.DataFrame(EVERYONE, [0], labels.columns)], ignore_index=True)
    members = [people[weights.full[people] > 0] for people in members]

    with np.errstate(divide="ignore", invalid="ignore"):  # a lone person has no SD
        parts = [_estimates(draws.theta[:, people], weights, people) for people in members]
    # Axes: group, (estimate, sampling variance), (mean, sd), plausible value, dimension.
    estimate, sampling = np.array(parts).swapaxes(0, 1)
    n_measured = np.array([measured[people].sum(axis=0) for people in members])
    estimate = np.where(n_measured[:, None, None] > 0, estimate, np.nan)
    within = np.where(n_measured[:, None] > 0, sampling.mean(axis=2), np.nan)
    between = (1 + 1 / len(draws.theta)) * estimate.var(axis=2, ddof=1)
    value, error = estimate.mean(axis=2), np.sqrt(within + between)
    # Few plausible values or few people leave the error itself uncertain (Satterthwaite, 1946).
    of_sample = np.array([[_sampling_freedom(weights, people)] for people in members])
    doubt = between[:, 0] ** 2 / (len(draws.theta) - 1) + within[:, 0] ** 2 / of_sample
    margin = stdtrit(error[:, 0] ** 4 / doubt, 0.975) * error[:, 0]

    size = len(draws.dimensions)
    statistics = {
        "dimension": np.tile(draws.dimensions, len(members)),
        "n": np.repeat([len(people) for people in members], size),
        "n_measured": n_measured,
        "weight": np.repeat([weights.full[people].sum() for people in members], size),
        "mean": value[:, 0],
        "mean_se": error[:, 0],
        "lower": value[:, 0] - margin,
        "upper": value[:, 0] + margin,
        "sampling_se": np.sqrt(within[:, 0]),
        "measurement_se": np.sqrt(between[:, 0]),
        "sd": value[:, 1],
        "sd_se": error[:, 1],
    }
    table = labels.loc[labels.index.repeat(size)].reset_index(drop=True)
    table = table.rename(columns=lambda name: f"group_{name}" if name in statistics else name)
    return table.assign(**{name: np.ravel(values) for name, values in statistics.items()})


def _sampling_freedom(weights: Weights, people: Indices) -> float:
    """The degrees of freedom of a group's sampling variance: by its effective size, less one."""
    weight = weights.full[people]
    effective = float(weight.sum() ** 2 / (weight @ weight)) if len(people) else 0.0
    return min(max(effective - 1, 1.0), weights.freedom)


def _estimates(theta: Floats, weights: Weights, people: Indices) -> Floats:
    """One group's mean and SD under each plausible value, and their sampling variances."""
    share = weights.full[people] / weights.full[people].sum()
    unbiased = 1 / (1 - share @ share)
    mean = share @ theta
    deviation = theta - mean[:, None]
    squares = deviation**2
    variance = share @ squares
    sd = np.sqrt(unbiased * variance)
    if weights.replicates is None:
        # By linearisation, for people sampled independently.
        squared_share = share**2 * len(people) / np.float64(len(people) - 1)
        of_sd = squared_share @ (squares - variance[:, None]) ** 2 * (unbiased / (2 * sd)) ** 2
        return np.array([[mean, sd], [squared_share @ squares, of_sd]])
    replicates = weights.replicates[people].T
    shares = replicates / replicates.sum(axis=1, keepdims=True)
    moved = shares @ deviation
    replicate_sd = np.sqrt(unbiased * np.maximum(shares @ squares - moved**2, 0))
    differences = np.array([moved, replicate_sd - sd[:, None]])
    return np.array([[mean, sd], weights.factor * (differences**2).sum(axis=2)])
