"""The bank that users get from joined waves: today's items, and no term for the wave."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank, Parameters, Regression
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import WAVE, Responses

RETIRED = "answered_before_wave"  # an attribute of the copy that a drifted item leaves behind


def retired_items(bank: Bank) -> list[str]:
    return list(bank.attributes[RETIRED].dropna().index) if RETIRED in bank.attributes else []


def item_table(table: pd.DataFrame, fitted: Bank, record: Mapping[str, Any]) -> pd.DataFrame:
    table = table[~table["item"].isin(retired_items(fitted))].reset_index(drop=True)
    if "drifted" in record:
        table["drifted"] = table["item"].isin(record["drifted"])
    return table


def for_use(fitted: Bank, responses: Responses, spec: ModelSpec) -> Bank:
    bank = fitted
    if retired := retired_items(fitted):
        bank = bank.without(retired)
        bank = replace(bank, attributes=bank.attributes.drop(columns=RETIRED))
    if responses.covariates is None or WAVE not in responses.covariates:
        return bank
    return _over_all_waves(bank, responses.covariates, spec)


def _over_all_waves(bank: Bank, people: pd.DataFrame, spec: ModelSpec) -> Bank:
    """A future respondent is in no past wave, so the regression is averaged over them."""
    assert bank.regression is not None and bank.draws is not None
    if not spec.covariates and spec.group is None:
        values, draws = (
            replace(part, coefficients=None, group_covariance=None)
            for part in (bank.values, bank.draws)
        )
        return replace(bank, regression=None, values=values, draws=draws)
    plain = Regression.from_covariates(
        people, spec.covariates, spec.group, reference=spec.reference_group
    )
    fine, coarse = bank.regression.design(people), plain.design(people)
    projection = np.linalg.lstsq(coarse, fine)[0]
    lost = fine - coarse @ projection
    cell, group = bank.regression.group_index(people), plain.group_index(people)
    members = [group == g for g in range(group.max() + 1)]
    shares = [np.bincount(cell[m], minlength=cell.max() + 1) / m.sum() for m in members]
    spreads = [lost[m].T @ lost[m] / m.sum() for m in members]

    def average(part: Parameters) -> Parameters:
        beta = part.coefficients
        assert beta is not None and part.group_covariance is not None
        within = np.einsum("gc,...cde->...gde", shares, part.group_covariance)
        between = np.einsum("...td,gtu,...ue->...gde", beta, spreads, beta, optimize=True)
        return replace(part, coefficients=projection @ beta, group_covariance=within + between)

    return replace(bank, regression=plain, values=average(bank.values), draws=average(bank.draws))
