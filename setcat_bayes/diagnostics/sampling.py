"""How well the sampler did, and how much the data added to the prior."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from setcat_bayes.diagnostics.uncertainty import ONE_SD
from setcat_bayes.irt.response import Floats

MOST_PER_VARIABLE = 200


def sampling_table(tree: Any) -> pd.DataFrame:
    """One row per sampled number of an ArviZ tree: ESS, R-hat, and prior against posterior.

    ``contraction`` is the share of the prior's variance that the data removed; both spreads come
    from quantiles, because a prior may have heavy tails. Of a long variable, only the entries
    whose chains mix worst by a quick measure are listed.
    """
    prior = tree["prior"].data_vars if "prior" in tree.children else {}
    frames = []
    for name, variable in tree["posterior"].data_vars.items():
        variable = variable.transpose("chain", "draw", ...)
        draws = variable.to_numpy().reshape(*variable.shape[:2], -1).astype(float)
        kept = _least_settled(draws)
        if not len(kept):
            continue
        labels = entry_names(variable)
        draws = draws[..., kept].transpose(2, 0, 1)
        columns = {
            "parameter": [labels[k] for k in kept],
            "variable": name,
            "mean": draws.mean(axis=(1, 2)),
            "sd": draws.std(axis=(1, 2), ddof=1),
            "ess_bulk": array_stats.ess(draws, method="bulk"),
            "rhat": array_stats.rhat(draws) if draws.shape[1] > 1 else np.nan,
        }
        if name in prior and prior[name].shape[2:] == variable.shape[2:]:
            median, spread = _centre_and_spread(
                prior[name].to_numpy().reshape(-1, len(labels))[:, kept]
            )
            left = _centre_and_spread(draws.reshape(len(kept), -1).T)[1] / spread
            columns |= {"prior_median": median, "prior_sd": spread, "contraction": 1 - left**2}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def entry_names(variable: Any) -> list[str]:
    """``a[item]`` and the like, in the order of the flattened dimensions after chain and draw."""
    entries = product(*(variable[dim].to_numpy() for dim in variable.dims[2:]))
    return [f"{variable.name}[{','.join(map(str, e))}]" if e else variable.name for e in entries]


def _least_settled(draws: Floats) -> np.ndarray:
    """The entries that vary; of many, those whose batches of draws disagree most."""
    pooled = draws.reshape(-1, draws.shape[-1])
    varying = np.flatnonzero(np.ptp(pooled, axis=0) > 1e-10)
    if len(varying) <= MOST_PER_VARIABLE:
        return varying
    batches = [batch.mean(axis=0) for batch in np.array_split(pooled, min(40, len(pooled)))]
    wander = np.std(batches, axis=0)[varying] / pooled.std(axis=0)[varying]
    return np.sort(varying[np.argsort(-wander)[:MOST_PER_VARIABLE]])


def _centre_and_spread(draws: Floats) -> tuple[Floats, Floats]:
    low, median, high = np.quantile(draws, ONE_SD, axis=0)
    return median, np.where(high > low, (high - low) / 2, np.nan)
