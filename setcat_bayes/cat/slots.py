"""Calibration slots: new and under-used items, mixed in at balanced positions.

This is the calibration cluster of continuous calibration (Fink and others, 2018). A session's
items are reserved when it begins, so that the blueprint leaves room for them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from setcat_bayes.cat.pool import Pool
from setcat_bayes.cat.progress import Mask, Progress
from setcat_bayes.irt.response import Indices

TRIES_PER_SLOT = 4
ASSUMED_RESPONSES = 500  # behind each item of a bank that does not say


class CalibrationSlots:
    def __init__(self, pool: Pool, n_slots: int, length: int, counts: Indices) -> None:
        self._n_slots, self._counts = n_slots, counts
        # Answers in the calibration, reservations not yet given, and turns that had to be passed.
        self._credit = np.zeros(len(pool), dtype=np.int64)
        self._credit[: pool.n_calibrated] = pool.bank.provenance.get(
            "item_responses", ASSUMED_RESPONSES
        )
        self._at_position = np.zeros((len(pool), length), dtype=np.int32)
        self._position_total = np.zeros(length, dtype=np.int64)

    def reserve(
        self, progress: Progress, wanted: Mask, admit: Callable[[Progress, int], bool]
    ) -> None:
        """Reserve the least used of the ``wanted`` items that the blueprint can ``admit``."""
        progress.slots = {}
        order = np.argsort(self._credit + self._counts, kind="stable")
        for item in order[wanted[order]][: TRIES_PER_SLOT * self._n_slots].tolist():
            self._credit[item] += 1
            if not admit(progress, item):
                continue
            crowding = self._at_position[item] * 1e9 + self._position_total
            crowding[list(progress.slots.values())] = np.inf
            progress.slots[item] = int(crowding.argmin())
            self._count(item, progress.slots[item], 1)
            if len(progress.slots) == self._n_slots:
                break

    def give(self, progress: Progress, item: int) -> None:
        """Count a reserved item where it really comes: a unit's run may have moved it."""
        if progress.slots and item in progress.slots:
            self._credit[item] -= 1
            self._count(item, progress.slots.pop(item), -1)
            self._count(item, min(len(progress.given), len(self._position_total) - 1), 1)

    def release(self, progress: Progress) -> None:
        for item, position in (progress.slots or {}).items():
            self._credit[item] -= 1
            self._count(item, position, -1)

    def state(self) -> dict[str, Any]:
        return {"credit": self._credit.tolist(), "at_position": self._at_position.tolist()}

    def restore(self, state: dict[str, Any]) -> None:
        self._credit[:], self._at_position[:] = state["credit"], state["at_position"]
        self._position_total = self._at_position.sum(axis=0)

    def _count(self, item: int, position: int, change: int) -> None:
        self._at_position[item, position] += change
        self._position_total[position] += change
