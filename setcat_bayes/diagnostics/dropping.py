"""Which of the flagged items a bank is better without."""

import numpy as np
import pandas as pd

from setcat_bayes.data.connectivity import lowest_linked
from setcat_bayes.diagnostics.significance import Mask

_MOST_FOR_DIF = 0.25  # of the items; without more than that, the test would measure something else


def to_drop(
    ids: pd.Index, faulty: Mask, quality: np.ndarray, pairs: pd.DataFrame, dif: pd.DataFrame | None
) -> Mask:
    """The ``faulty`` items, those with serious DIF, and all but the best of each dependent set."""
    dropped = faulty.copy()
    if dif is not None and not is_widespread(dif):
        dropped |= ids.isin(_with_serious_dif(dif))
    first, second = (ids.get_indexer(pairs[name]) for name in ("item", "partner"))
    cluster = lowest_linked(first, second, len(ids))
    best_first = np.lexsort([-np.nan_to_num(quality), dropped])
    dropped[best_first[pd.Index(cluster[best_first]).duplicated()]] = True
    return dropped


def is_widespread(dif: pd.DataFrame) -> bool:
    """Whether so many items have serious DIF that leaving them out is no cure."""
    return len(_with_serious_dif(dif)) > _MOST_FOR_DIF * dif["item"].nunique()


def _with_serious_dif(dif: pd.DataFrame) -> np.ndarray:
    return dif.loc[(dif["size"] == "large") | dif["nonuniform"], "item"].unique()
