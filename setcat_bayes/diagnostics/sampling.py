"""How well the sampler did, and how much the data added to the prior."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank.summary import median_and_spread
from setcat_bayes.diagnostics.convergence import ess_and_rhat
from setcat_bayes.diagnostics.sums import ratio
from setcat_bayes.irt.response import Floats


def sampling_table(tree: Any) -> pd.DataFrame:
    """One row per sampled number of an ArviZ tree: ESS, R-hat, and prior against posterior.

    ``contraction`` is the share of the prior's variance that the data removed. Both spreads come
    from quantiles, because a prior may have heavy tails.
    """
    prior = tree["prior"].data_vars if "prior" in tree.children else {}
    frames = []
    for name, variable in tree["posterior"].data_vars.items():
        draws = by_entry(variable)
        pooled = draws.reshape(-1, draws.shape[-1])
        ess, rhat = ess_and_rhat(draws)
        columns = {
            "parameter": entry_names(variable),
            "variable": name,
            "mean": pooled.mean(axis=0),
            "sd": pooled.std(axis=0, ddof=1),
            "ess_bulk": ess,
            "rhat": rhat,
        }
        if name in prior and prior[name].shape[2:] == variable.shape[2:]:
            median, spread = median_and_spread(by_entry(prior[name]).reshape(-1, len(ess)))
            left = ratio(median_and_spread(pooled)[1], spread)
            columns |= {"prior_median": median, "prior_sd": spread, "contraction": 1 - left**2}
        frames.append(pd.DataFrame(columns).dropna(subset="ess_bulk"))
    return pd.concat(frames, ignore_index=True)


def by_entry(variable: Any) -> Floats:
    """``(chains, draws, entries)``."""
    return np.asarray(variable, dtype=float).reshape(*variable.shape[:2], -1)


def entry_names(variable: Any) -> list[str]:
    """``a[item]`` and the like, in the order of `by_entry`."""
    entries = product(*(variable[dim].to_numpy() for dim in variable.dims[2:]))
    return [f"{variable.name}[{','.join(map(str, e))}]" if e else variable.name for e in entries]
