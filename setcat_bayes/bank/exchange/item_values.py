"""Items as every format's reader hands them over, and the ways from difficulties to intercepts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from setcat_bayes.bank.exchange.columns import Columns
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data import Scale
from setcat_bayes.data.cells import header_key

# Other programs' names for models, by the family that holds them here.
_FAMILIES = {
    "1pl": ("1pl", "rasch"),
    "2pl": ("2pl",),
    "3pl": ("3pl", "4pl"),
    "gpcm": ("gpcm", "gpcmirt", "gpc", "pcm", "pc", "rsm", "mfrsm"),
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names}


@dataclass(kw_only=True)
class ItemValues:
    """What a reader found, in the slopes and cumulative intercepts of `Parameters`."""

    name: str  # of the source, for messages
    where: Callable[[int], str]  # an item's place in the source
    ids: list[str] | None
    slopes: Floats  # (items, dimensions)
    intercepts: Floats  # (items, steps): d_1, d_2, ...; NaN past an item's last
    guessing: Floats | None = None
    models: list[str | None] | None = None  # as stated, in any program's words
    dimensions: tuple[str, ...] | None = None  # None where the source only numbers them
    scales: list[Scale] | None = None
    is_rating: bool = False
    rest: Columns | None = None
    facets: dict[str, dict[str, float]] = field(default_factory=dict)
    implied: dict[str, Any] = field(default_factory=dict)  # options that the source suggests
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, columns: Columns, **parts: Any) -> "ItemValues":
        return cls(name=columns.table.name, where=columns.table.where, rest=columns, **parts)


def family_of(model: str | None) -> str | None:
    """Our name for another program's model; ``None`` for one that cannot be held."""
    return _FAMILY_OF.get(header_key(model or ""))


def from_steps(slope: Floats, steps: Floats) -> Floats:
    """``d_k = -a (b_1 + ... + b_k)``, NaN where the steps are."""
    return -slope[:, None] * steps.cumsum(axis=1) + 0.0


def difficulty_forms(columns: Columns, slopes: Floats, fix: str) -> tuple[Floats, Floats]:
    """The intercepts that the column ``b`` gives, and those that ``b1``, ``b2``, ... give."""
    b, steps = columns.number("b")[:, None], columns.series("b")
    columns.refuse(
        ((slopes != 0).sum(axis=1) > 1) & ~np.isnan(np.hstack([b, steps])).all(axis=1),
        f"an item on several dimensions has no difficulty b. {fix}",
    )
    return from_steps(slopes.sum(axis=1), b), from_steps(slopes.sum(axis=1), steps)


def only_one(columns: Columns, forms: dict[str, Floats]) -> Floats:
    """Per row, the intercepts of whichever form is filled in. Exactly one must be."""
    width = max(1, *(values.shape[1] for values in forms.values()))
    padded = np.full((len(forms), len(columns), width), np.nan)
    for form, values in zip(padded, forms.values(), strict=True):
        form[:, : values.shape[1]] = values
    filled, names = ~np.isnan(padded[:, :, 0]), np.array(list(forms))
    columns.refuse(~filled.any(axis=0), f"the item needs {' or '.join(names)}. Fill one in.")
    columns.refuse(
        filled.sum(axis=0) > 1,
        lambda j: (
            f"the item has both {' and '.join(names[filled[:, j]])}. Keep one; or, for another "
            "program's table, name that program."
        ),
    )
    return padded[filled.argmax(axis=0), np.arange(len(columns))]
