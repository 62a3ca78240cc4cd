"""When a session is over."""

from dataclasses import dataclass
from enum import StrEnum


class StopReason(StrEnum):
    LENGTH = "length"
    TIME = "time"
    PRECISION = "precision"
    GAIN = "gain"
    ENDED = "ended"  # by the caller
    BLUEPRINT = "blueprint"  # items forced by the caller left no way to keep it


@dataclass(frozen=True, slots=True)
class Stopping:
    """Length and time stop a test at once. Precision and gain wait for the blueprint."""

    length: int
    min_length: int
    time_limit: float | None
    target_sd: float | None
    min_gain: float | None

    def hard_stop(self, n_items: int, seconds: float) -> StopReason | None:
        if n_items >= self.length:
            return StopReason.LENGTH
        if self.time_limit is not None and seconds >= self.time_limit:
            return StopReason.TIME
        return None
