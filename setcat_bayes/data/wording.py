"""Short lists and counts for messages, and the collection of every problem in an input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from setcat_bayes.errors import InputError

_EXAMPLES = 5
_MAX_PROBLEMS = 60


def quoted(value: object) -> str:
    """A cell as a message shows it: short, with control characters escaped."""
    if not isinstance(value, str):
        return str(value)
    return repr(value if len(value) <= 70 else value[:67] + "...")


def listed(values: Iterable[Any], limit: int = 8) -> str:
    values = list(values)
    shown = ", ".join(quoted(value) for value in islice(values, limit))
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def span(counts: Any) -> str:
    """The range of an array of counts, or their one value."""
    low, high = int(counts.min()), int(counts.max())
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


class Findings:
    """What reading turned up: problems, which stop the run together, and notes, which do not."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)

    def problem(self, text: str) -> None:
        self.problems.append(text)

    def each(self, cases: Sequence[Any] | Any, describe: Callable[[Any], str]) -> None:
        """Record problems of one kind: the first few in full, the rest as a count."""
        self.problems.extend(describe(case) for case in cases[:_EXAMPLES])
        if len(cases) > _EXAMPLES:
            self.problems[-1] += f" There are {len(cases) - _EXAMPLES:,} more like this."

    @contextmanager
    def essential(self) -> Iterator[None]:
        """Stop after the block if it finds a problem, because no later check could run."""
        before = len(self.problems)
        yield
        if len(self.problems) > before:
            self.stop_on_problems()

    def stop_on_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) == 1:
            raise InputError(problems[0])
        if problems:
            lines = [f"- {problem}" for problem in problems[:_MAX_PROBLEMS]]
            if len(problems) > _MAX_PROBLEMS:
                lines.append(f"- and {len(problems) - _MAX_PROBLEMS:,} more.")
            raise InputError("\n".join([f"{len(problems):,} problems were found.", *lines]))
