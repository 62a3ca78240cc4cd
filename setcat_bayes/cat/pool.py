"""The items that a test may give: the bank's, then new ones that have no parameters yet."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.labels import as_text, hint
from setcat_bayes.data.scale import Code, Scale
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices

EXPECTED_SECONDS = "expected_seconds"


class Pool:
    def __init__(self, bank: Bank, new_items: Sequence[Mapping[str, str]] = ()) -> None:
        self.bank = bank
        self.n_calibrated = len(bank.items)
        self.items = (*bank.items, *(row["item"] for row in new_items))
        self.index = {item: j for j, item in enumerate(self.items)}
        if len(self.index) < len(self.items):
            repeated = Counter(self.items).most_common(1)[0][0]
            raise InputError(
                f"new_items: {repeated!r} is listed twice or is in the bank already. "
                "Give every new item an id of its own."
            )
        self.scales = (*bank.scales, *(_new_scale(bank, row) for row in new_items))
        self.attributes = bank.attributes
        if new_items:
            new = pd.DataFrame(list(new_items)).set_index("item")
            self.attributes = pd.concat(
                [bank.attributes, new.drop(columns=["codes", "labels"], errors="ignore")]
            )
        meanings = {
            scale: {code: (code, category) for code, category in scale.category_of.items()}
            for scale in set(self.scales)
        }
        # Looking up 1.0 or a NumPy integer gives the bank's own code back.
        self.meanings: list[dict[Code, tuple[Code, int]]] = [meanings[s] for s in self.scales]
        self._texts: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.items)

    def indices(self, items: Iterable[str], source: str) -> Indices:
        """The places of ``items``; an unknown one is refused in the name of ``source``."""
        for item in items:
            if item not in self.index:
                raise InputError(f"{source}: there is no item {item!r}.{hint(item, self.items)}")
        return np.array([self.index[item] for item in items], dtype=np.int64)

    def texts(self, attribute: str) -> np.ndarray:
        """An attribute of every item as text; a blank is the empty text."""
        if attribute not in self._texts:
            texts = [as_text(value) for value in self._column(attribute)]
            self._texts[attribute] = np.array(texts, dtype=object)
        return self._texts[attribute]

    def numbers(self, attribute: str) -> Floats:
        """An attribute of every item as a number; NaN where it is blank or not a number."""
        numbers = pd.to_numeric(pd.Series(self.texts(attribute)), errors="coerce")
        values = numbers.to_numpy(dtype=np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def expected_seconds(self) -> Floats | None:
        """Mean answer times, from the attribute of that name or else the calibration."""
        seconds = np.full(len(self), np.nan)
        if (timing := self.bank.timing) is not None:
            spread = timing.pace_sd**2 + timing.residual_sd**2
            seconds[: self.n_calibrated] = np.exp(np.array(timing.log_seconds) + spread / 2)
        if EXPECTED_SECONDS in self.attributes:
            stated = self.attributes[EXPECTED_SECONDS]
            numbers = pd.to_numeric(stated, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            given = np.array([as_text(value) != "" for value in stated])
            if (wrong := given & ~(np.isfinite(numbers) & (numbers > 0))).any():
                j = int(wrong.argmax())
                raise InputError(
                    f"Item {self.items[j]!r} has {EXPECTED_SECONDS} {stated.iloc[j]!r}. "
                    "Give a positive number, or leave it blank."
                )
            seconds = np.where(given, numbers, seconds)
        known = np.isfinite(seconds)
        return np.where(known, seconds, seconds[known].mean()) if known.any() else None

    def _column(self, attribute: str) -> Iterable[object]:
        if attribute == "item":
            return self.items
        if attribute == EXPECTED_SECONDS and self.expected_seconds is not None:
            return self.expected_seconds
        if attribute in self.attributes:
            return self.attributes[attribute]
        if attribute == "model":
            return (*self.bank.item_models, *[""] * (len(self) - self.n_calibrated))
        if attribute == "dimension" and not self.bank.is_rating:
            names = np.array(self.bank.dimensions)
            loaded = ["+".join(names[row != 0]) for row in self.bank.values.slopes]
            return (*loaded, *[""] * (len(self) - self.n_calibrated))
        known = ["item", "model", *map(str, self.attributes.columns)]
        raise InputError(f"the items have no attribute {attribute!r}.{hint(attribute, known)}")


def _new_scale(bank: Bank, row: Mapping[str, str]) -> Scale:
    scale = _listed_scale(row) if row.get("codes") else Counter(bank.scales).most_common(1)[0][0]
    if not row.get("labels"):
        # Wording is the item's own unless the whole bank shares it.
        shared = all(other.labels == scale.labels for other in bank.scales)
        return scale if shared else replace(scale, labels=None)
    labels = tuple(label.strip() for label in row["labels"].split("|"))
    if len(labels) != len(scale.codes):
        raise InputError(
            f"new_items: item {row['item']!r} has {len(labels)} labels for {len(scale.codes)} "
            "codes. Give one label per code, joined by |."
        )
    return replace(scale, labels=labels)


def _listed_scale(row: Mapping[str, str]) -> Scale:
    texts = [code.strip() for code in row["codes"].split("|")]
    whole = all(text.removeprefix("-").isdecimal() for text in texts)
    codes: tuple[Code, ...] = tuple(map(int, texts)) if whole else tuple(texts)
    if len(codes) < 2 or len(set(codes)) < len(codes) or "" in codes:
        raise InputError(
            f"new_items: item {row['item']!r} has the codes {row['codes']!r}. "
            "List two or more different codes, such as 0|1|2 or A|B|C|D."
        )
    return Scale(codes, tuple(range(len(codes))))
