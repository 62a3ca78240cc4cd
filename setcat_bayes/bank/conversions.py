"""Between a bank's cumulative intercepts and the difficulties that people read.

Items lie on the last axis but one, so every function also takes a stack of draws.
"""

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.bank.parameters import Floats


def steps_from_intercepts(
    slope: Floats, intercepts: Floats, n_categories: NDArray[np.int64]
) -> Floats:
    """``b_k = (d_(k-1) - d_k) / a``; NaN past an item's last step, and for a slope of zero."""
    divisor = np.where(slope == 0, np.nan, slope)[..., None]
    steps = (intercepts[..., :-1] - intercepts[..., 1:]) / divisor
    return np.where(has_step(n_categories, steps.shape[-1]), steps, np.nan)


def locations_and_thresholds(
    intercepts: Floats, n_categories: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """A rating item's ``delta``, and its thresholds ``tau``, which sum to zero."""
    steps = steps_from_intercepts(np.ones(intercepts.shape[:-1]), intercepts, n_categories)
    delta = np.nansum(steps, axis=-1) / (n_categories - 1)
    return delta, steps - delta[..., None]


def has_step(n_categories: NDArray[np.int64], width: int) -> NDArray[np.bool_]:
    """Whether each item has step 1, 2, ... ``width``."""
    return np.arange(1, width + 1) < n_categories[:, None]


def without_rounding_noise(values: Floats) -> Floats:
    """Give back 0.3 where a conversion and its inverse made it 0.30000000000000004."""
    rounded = np.round(values, 10) + 0.0
    return np.where(np.abs(rounded - values) < 1e-14, rounded, values)
