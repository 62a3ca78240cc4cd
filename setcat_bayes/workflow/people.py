"""The group ``people`` of a posterior tree, whose size does not grow with the number of draws."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.scoring import draw_persons

if TYPE_CHECKING:
    import xarray as xr

N_DRAWS = 5
_ROLES = {"theta": "ratee", "gamma": "rater"}
_STATISTICS = ["mean", "sd", "lower", "upper"]


def as_group(
    bank: Bank, responses: Responses, estimates: dict[str, pd.DataFrame], seed: int
) -> "xr.Dataset":
    """Every ratee's and rater's estimate, or a few draws of every person's abilities."""
    import xarray as xr

    if responses.person is None:
        coords = {role: np.array(getattr(responses, role).ids, str) for role in _ROLES.values()}
        variables = {
            name: ((role, "statistic"), estimates[name].to_numpy()) for name, role in _ROLES.items()
        }
        return xr.Dataset(variables, coords | {"statistic": _STATISTICS})
    theta = draw_persons(bank, responses, N_DRAWS, seed).theta.astype(np.float32)
    return xr.Dataset(
        {"theta": (("draw", "person", "dimension"), theta)},
        {"person": np.array(responses.person.ids, str), "dimension": list(bank.dimensions)},
    )


def estimates_in(group: "xr.DataTree") -> dict[str, pd.DataFrame]:
    """The inverse of `as_group`, for ratings."""
    return {
        name: pd.DataFrame(group[name].values, columns=[name, f"{name}_sd", "lower", "upper"])
        for name in _ROLES
        if "statistic" in group.dims
    }
