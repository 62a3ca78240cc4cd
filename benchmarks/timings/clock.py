"""A table of times: one row for each call, and one column for each shape."""

import cProfile
import pstats
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from common import print_row


@dataclass
class Clock:
    cpu: bool = False
    profile: str | None = None
    column: str = ""
    rows: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def __call__[T](self, row: str, call: Callable[..., T], /, *args: object, **keys: object) -> T:
        """Make the call once, and return its result."""
        if self.profile and row.startswith(self.profile):
            with cProfile.Profile(time.process_time) as profile:
                result = call(*args, **keys)
            print(row, self.column)
            pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(22)
            return result
        now = time.process_time if self.cpu else time.perf_counter
        began = now()
        result = call(*args, **keys)
        self.record(row, now() - began)
        return result

    def record(self, row: str, seconds: float) -> None:
        self.rows.setdefault(row, {}).setdefault(self.column, []).append(seconds)

    def print_table(self, title: str, columns: list[str]) -> None:
        """In milliseconds. A call that was made several times shows its median."""
        print_row(f"{title}, ms", *columns, header=True)
        for row, times in self.rows.items():
            cells = (_rounded(statistics.median(times[c])) if c in times else "" for c in columns)
            print_row(f"`{row}`", *cells)
        print()


def _rounded(seconds: float) -> str:
    milliseconds = float(f"{1000 * seconds:.2g}")
    return f"{milliseconds:,g}" if milliseconds >= 0.01 else "< 0.01"
