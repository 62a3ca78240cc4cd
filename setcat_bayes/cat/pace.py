"""What an item will cost one respondent in time."""

import math

import numpy as np

from setcat_bayes.cat.pool import EXPECTED_SECONDS, Pool
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats

# Spreads of log times, for a bank that has only each item's expected seconds.
USUAL_PACE_SD, USUAL_RESIDUAL_SD = 0.3, 0.5


class TimeCosts:
    """Log-normal times: an item's own, less the respondent's pace, plus a residual."""

    def __init__(self, pool: Pool, length: int, time_limit: float | None) -> None:
        if pool.expected_seconds is None:
            raise InputError(
                "per_time needs item times. Calibrate with a column 'seconds', or give the items "
                f"the attribute {EXPECTED_SECONDS!r}."
            )
        timing = pool.bank.timing
        self._pace_variance = (timing.pace_sd if timing else USUAL_PACE_SD) ** 2
        self._noise = max((timing.residual_sd if timing else USUAL_RESIDUAL_SD) ** 2, 1e-6)
        self._expected = pool.expected_seconds[: pool.n_calibrated]
        log_medians = np.log(pool.expected_seconds) - (self._pace_variance + self._noise) / 2
        self._log_medians: list[float] = log_medians.tolist()
        self._length, self._time_limit = length, time_limit

    def slowness(self, items: list[int], seconds: list[float | None]) -> float:
        """The respondent's expected time on a further item, as a multiple of everyone's."""
        lags = [
            math.log(time) - self._log_medians[item]
            for item, time in zip(items, seconds, strict=False)
            if time
        ]
        variance = self._pace_variance / (1 + len(lags) * self._pace_variance / self._noise)
        return math.exp(variance * sum(lags) / self._noise + (variance - self._pace_variance) / 2)

    def costs(self, items: list[int], seconds: list[float | None], elapsed: float) -> Floats:
        """An item uses up its time or one place in the test, and costs whichever is scarcer.

        A place is worth the time left per item left. Someone quick enough to finish anyway thus
        gets the most informative items, and someone slow the most informative per second.
        """
        if self._time_limit is None:
            return self._expected
        per_place = (self._time_limit - elapsed) / max(self._length - len(items), 1)
        return np.maximum(self._expected * self.slowness(items, seconds), per_place)
