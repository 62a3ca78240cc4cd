"""Each person's prior, from the bank's population and their covariates."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.irt.response import Floats, Indices


class Backgrounds(NamedTuple):
    """People's rows in `prior_coefficients` and `prior_covariances`.

    The general population comes first in both, so a bank without a regression needs no case of
    its own.
    """

    design: Floats  # (people, 1 + terms)
    group: Indices

    @classmethod
    def of(cls, bank: Bank, covariates: pd.DataFrame | None, n_people: int) -> Self:
        regression = bank.regression
        if regression is None or covariates is None:
            return cls(np.ones((n_people, 1)), np.zeros(n_people, dtype=np.int64))
        blank = regression.is_blank(covariates)
        design = np.column_stack([blank, regression.design(covariates) * ~blank[:, None]])
        return cls(design, np.where(blank, 0, 1 + regression.group_index(covariates)))

    def moments(self, values: Parameters) -> tuple[Floats, Floats]:
        """New arrays of each person's prior mean and covariance."""
        coefficients = prior_coefficients(values)[: self.design.shape[1]]
        return self.design @ coefficients, prior_covariances(values)[self.group]


def prior_coefficients(values: Parameters) -> Floats:
    """``(..., 1 + terms, dimensions)``: the population mean, then the regression's."""
    terms = [] if values.coefficients is None else [values.coefficients]
    return np.concatenate([values.mean[..., None, :], *terms], axis=-2)


def prior_covariances(values: Parameters) -> Floats:
    """``(..., 1 + groups, dimensions, dimensions)``: the population's, then the groups'."""
    groups = [] if values.group_covariance is None else [values.group_covariance]
    return np.ascontiguousarray(np.concatenate([values.covariance[..., None, :, :], *groups], -3))


def backgrounds_of(bank: Bank, covariates: pd.DataFrame | None, people: slice) -> Backgrounds:
    """The backgrounds of one block of people."""
    needed = bank.regression is not None and covariates is not None and len(covariates.columns)
    block = covariates.iloc[people] if needed and covariates is not None else None
    return Backgrounds.of(bank, block, people.stop - people.start)
