"""How long items take, learnt from the answer times of a calibration."""

from dataclasses import dataclass

import numpy as np

from setcat_bayes.data.responses import Responses

_ROUNDS = 30
_SMALLEST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Timing:
    """Log-normal answer times: ``log(seconds) = log_seconds[item] - pace + residual``."""

    log_seconds: tuple[float, ...]
    pace_sd: float
    residual_sd: float


def estimate_timing(responses: Responses) -> Timing | None:
    """Fit the times by EM, with pace as a random effect. None without any positive time.

    An item that was never timed gets the average of the others.
    """
    respondent = responses.rater if responses.is_rating else responses.person
    if responses.seconds is None or respondent is None:
        return None
    timed = np.isfinite(responses.seconds) & (responses.seconds > 0)
    if not timed.any():
        return None
    log_time = np.log(responses.seconds[timed])
    item, n_items = responses.item.index[timed], len(responses.item)
    person = np.unique(respondent.index[timed], return_inverse=True)[1]
    per_item, per_person = np.bincount(item, minlength=n_items), np.bincount(person)

    pace = np.zeros(len(per_person))
    pace_variance = residual_variance = max(float(log_time.var()) / 2, _SMALLEST_VARIANCE)
    for _ in range(_ROUNDS):
        level = np.bincount(item, log_time + pace[person], n_items) / np.maximum(per_item, 1)
        saved = level[item] - log_time
        uncertainty = 1 / (per_person / residual_variance + 1 / pace_variance)
        pace = uncertainty * np.bincount(person, saved) / residual_variance
        pace -= pace.mean()
        pace_variance = max(np.mean(pace**2 + uncertainty), _SMALLEST_VARIANCE)
        squares = (saved - pace[person]) ** 2 + uncertainty[person]
        residual_variance = max(squares.mean(), _SMALLEST_VARIANCE)
    level[per_item == 0] = level[per_item > 0].mean()
    return Timing(tuple(level.tolist()), float(pace_variance**0.5), float(residual_variance**0.5))
