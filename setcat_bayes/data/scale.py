"""The map between a user's answer codes and an item's ordered categories."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from setcat_bayes.data.wording import listed

type Code = int | str


@dataclass(frozen=True)
class Scale:
    """The answers that one item admits, in the order shown, and the category that each scores.

    A five-point item is ``Scale((1, 2, 3, 4, 5), (0, 1, 2, 3, 4))``; reversed, its categories run
    from 4 to 0; a multiple-choice item keyed B is ``Scale(("A", "B", "C"), (0, 1, 0))``.
    """

    codes: tuple[Code, ...]
    categories: tuple[int, ...]
    labels: tuple[str, ...] | None = None

    @classmethod
    def run(cls, n_categories: int, start: int = 0) -> Self:
        """Consecutive integer codes from ``start``."""
        return cls(tuple(range(start, start + n_categories)), tuple(range(n_categories)))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        labels = record["labels"]
        return cls(tuple(record["codes"]), tuple(record["categories"]), labels and tuple(labels))

    @cached_property
    def n_categories(self) -> int:
        return max(self.categories) + 1

    @cached_property
    def category_of(self) -> dict[Code, int]:
        return dict(zip(self.codes, self.categories, strict=True))

    def code_for(self, category: int) -> Code:
        """The first code that scores ``category``."""
        return self.codes[self.categories.index(category)]

    @cached_property
    def as_run(self) -> range | None:
        """The codes as a range, if they are consecutive integers."""
        first = self.codes[0]
        if not isinstance(first, int):
            return None
        run = range(first, first + len(self.codes))
        return run if tuple(run) == self.codes else None

    def __str__(self) -> str:
        return f"{self.codes[0]} to {self.codes[-1]}" if self.as_run else listed(self.codes, 12)
