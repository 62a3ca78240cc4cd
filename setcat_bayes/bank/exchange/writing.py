"""What the writers of all formats share."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.conversions import steps_from_intercepts, without_rounding_noise
from setcat_bayes.bank.exchange.columns import Mask
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError


@dataclass
class Written:
    """A bank in another program's terms."""

    main: pd.DataFrame | str
    bank: Bank  # on the scale of ``main``
    beside: dict[str, pd.DataFrame] = field(default_factory=dict)
    item_columns: dict[str, list[object]] = field(default_factory=dict)  # for the items' side file
    notes: list[str] = field(default_factory=list)


def refuse_items(bank: Bank, which: Mask, reason: str) -> None:
    if which.any():
        items = listed(item for item, bad in zip(bank.items, which, strict=True) if bad)
        raise InputError(
            f"{reason}, so it cannot hold {items}. Export to mirt, which holds every item, or "
            "leave these out with --exclude."
        )


def slopes_and_steps(bank: Bank, program: str) -> tuple[Floats, Floats]:
    """``a`` and ``b_1, b_2, ...`` for a program that knows one dimension."""
    if len(bank.dimensions) > 1:
        raise InputError(
            f"{program} holds only one dimension, and this bank has {len(bank.dimensions)}: "
            f"{listed(bank.dimensions)}. Export to mirt, which holds several."
        )
    slope = bank.values.slopes[:, 0]
    refuse_items(bank, slope == 0, f"{program} has no difficulty for a slope of zero")
    steps = steps_from_intercepts(slope, bank.values.intercepts, bank.n_categories)
    return slope, without_rounding_noise(steps[:, : bank.n_categories.max() - 1])


def padded_intercepts(bank: Bank) -> Floats:
    """``d_0, d_1, ...``, NaN past an item's last category."""
    k = np.arange(bank.n_categories.max())
    return np.where(k < bank.n_categories[:, None], bank.values.intercepts[:, k], np.nan)


def scale_start(scale: Scale) -> int:
    """The number for the lowest category: the first code of a plain run, else 0."""
    first = scale.codes[0]
    plain = (
        isinstance(first, int)
        and scale.category_of == Scale.run(len(scale.codes), first).category_of
    )
    return int(first) if plain else 0
