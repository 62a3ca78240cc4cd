"""What item selection needs to know about one session."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.response import Indices

type Standing = NDArray[np.uint8]
type Mask = NDArray[np.bool_]

# An item's standing in one session. Below RESERVED it may be chosen.
OPEN = 0
INELIGIBLE = 1  # lost its exposure lottery: given only if the blueprint needs it
RESERVED = 2  # promised to a calibration slot
GIVEN = 3
CLOSED = 4


@dataclass(slots=True, eq=False)
class Progress:
    number: int  # the session's place in the order of starts
    given: list[int]  # in order, the pending item included
    standing: Standing
    shadow: Indices | None = None  # a whole test that keeps the blueprint and all items given
    slots: dict[int, int] | None = None  # reserved item to its position, from 0

    def release(self) -> None:
        """Drop what only an open session needs."""
        self.standing, self.shadow, self.slots = _NOTHING, None, None

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"given": self.given}
        if len(self.standing):
            state["standing"] = (self.standing + ord("0")).tobytes().decode()
        if self.shadow is not None:
            state["shadow"] = self.shadow.tolist()
        if self.slots is not None:
            state["slots"] = list(self.slots.items())
        return state

    @classmethod
    def restored(cls, number: int, state: dict[str, Any]) -> Self:
        progress = cls(number, state["given"], _NOTHING)
        if "standing" in state:
            progress.standing = np.frombuffer(state["standing"].encode(), np.uint8) - ord("0")
        if "shadow" in state:
            progress.shadow = np.array(state["shadow"], dtype=np.int64)
        if "slots" in state:
            progress.slots = dict(state["slots"])
        return progress


_NOTHING = np.zeros(0, dtype=np.uint8)
