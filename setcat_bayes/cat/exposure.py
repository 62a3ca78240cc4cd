"""Exposure control. It only holds items back, so the blueprint always wins."""

from collections.abc import Callable
from typing import Any

import numpy as np

from setcat_bayes.cat.chance import Chance, Purpose
from setcat_bayes.cat.delivery import EVERY_LEVEL, Delivery
from setcat_bayes.cat.pool import Pool
from setcat_bayes.cat.progress import INELIGIBLE, OPEN, Mask, Progress
from setcat_bayes.irt.response import Floats, Indices


class ExposureControl:
    """Each session draws lots once for the items that it may have.

    Sympson and Hetter's (1985) lots have fixed probabilities. In item eligibility (van der Linden
    and Veldkamp, 2004) the probability is ``cap × times eligible / times given``. That learns
    from finished tests and lags when many are open at once, and fixed probabilities keep the cap
    only on average. Under either method, an item that is at the cap is therefore held back as well.
    """

    def __init__(self, pool: Pool, settings: Delivery, chance: Chance, counts: Indices) -> None:
        self._chance, self._counts = chance, counts
        self.cap, self._by_eligibility = settings.max_exposure, settings.exposure == "eligibility"
        self.probabilities: Floats | None = None
        if (stated := settings.exposure_probabilities) is not None:
            named = {item: p for item, p in stated.items() if item != EVERY_LEVEL}
            self.probabilities = np.full(len(pool), stated.get(EVERY_LEVEL, 1.0))
            self.probabilities[pool.indices(named, "exposure_probabilities")] = list(named.values())
        self._begun = 0
        self._eligible = np.zeros(len(pool), dtype=np.int64)

    def draw_lots(self, progress: Progress) -> None:
        self._begun += 1
        size = len(progress.standing)
        lost = np.zeros(size, dtype=np.bool_)
        if self.probabilities is not None:
            lots = self._chance.uniform(progress.number, 0, Purpose.SYMPSON_HETTER, size)
            lost |= lots >= self.probabilities
        if self.cap is not None and self._by_eligibility:
            lots = self._chance.uniform(progress.number, 0, Purpose.ELIGIBILITY, size)
            # One notional chance more, or an item forced on an ineligible session could stay out.
            lost |= lots * self._counts > self.cap * (self._eligible + 1)
        self._eligible += ~(lost | self.capped())
        progress.standing[lost & (progress.standing == OPEN)] = INELIGIBLE

    def capped(self) -> Mask:
        return self._counts >= (np.inf if self.cap is None else self.cap * self._begun)

    def reluctance(self, progress: Progress) -> Floats:
        """0 for an item that is free to give; more the more it should be avoided."""
        return (progress.standing == INELIGIBLE) + 2.0 * self.capped()

    def tune(self, rehearse: Callable[[], None], cap: float, n_tests: int) -> Floats:
        """Sympson–Hetter probabilities ``cap / P(given | eligible)``, from simulated tests.

        Holding back the favourites makes new favourites, so short rounds come first to let that
        settle. The long rounds that follow are pooled.
        """
        for size, n_rounds in [(n_tests // 30, 1)] * 10 + [(n_tests // 6, 4)]:
            self._counts[:] = self._eligible[:] = 0
            for _ in range(n_rounds):
                for _ in range(size):
                    rehearse()
                chosen = self._counts / np.maximum(self._eligible, 1)
                self.probabilities = probabilities = cap / chosen.clip(cap, 1.0)
        return probabilities

    def state(self) -> dict[str, Any]:
        return {"begun": self._begun, "eligible": self._eligible.tolist()}

    def restore(self, state: dict[str, Any]) -> None:
        self._begun, self._eligible[:] = state["begun"], state["eligible"]
