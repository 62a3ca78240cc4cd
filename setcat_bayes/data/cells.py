"""Cells of any type as text, and text as numbers. Each distinct value is handled once."""

import datetime
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# How R, pandas, SQL and SPSS write a missing value. They are never applied to ids.
MISSING_WORDS = ("na", "nan", "none", "null", "<na>", ".")

_POINT_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_COMMA_NUMBER = r"^[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?$"
_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))
_EXACT_INTEGERS = 2**53


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def header_key(name: str) -> str:
    """What two spellings of one column name have in common."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def cell_text(value: Any) -> str:
    """One cell as a spreadsheet shows it: the number 7.0 is ``7``, and a missing value is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        if float(value).is_integer() and abs(float(value)) <= _EXACT_INTEGERS:
            return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


@dataclass(frozen=True, eq=False)
class Column:
    """A column of text: its distinct values, and each row's place among them (-1 if blank)."""

    texts: pa.Array
    index: NDArray[np.int32]

    @classmethod
    def of(cls, cells: pa.Array | pa.ChunkedArray) -> Self:
        encoded = pc.dictionary_encode(cells)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        index = np.asarray(encoded.indices.cast(pa.int32()).fill_null(-1))
        return cls._merged(_tidied(_as_text(encoded.dictionary)), index)

    @classmethod
    def _merged(cls, texts: pa.Array, index: NDArray[np.int32]) -> Self:
        """Merge equal texts, and drop the blank and the unused."""
        used = np.zeros(len(texts) + 1, dtype=bool)
        used[index] = True
        kept = pc.and_(pa.array(used[:-1]), pc.not_equal(texts, ""))
        distinct = pc.dictionary_encode(pc.if_else(kept, texts, None))
        place = np.append(distinct.indices.fill_null(-1), np.int32(-1))
        return cls(distinct.dictionary, place[index])

    @cached_property
    def values(self) -> list[str]:
        return list(self.texts.to_pylist())

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.index + 1, minlength=len(self.texts) + 1)[1:]

    def at(self, row: int) -> str:
        return "" if self.index[row] < 0 else str(self.texts[self.index[row]])

    def rows_where(self, chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The rows that hold one of the chosen distinct values."""
        if not chosen.any():
            return np.empty(0, dtype=np.intp)
        return np.flatnonzero(np.append(chosen, False)[self.index])

    def with_texts(self, texts: pa.Array) -> Self:
        return self._merged(texts.cast(pa.string()), self.index)

    def mapped(self, change: Callable[[str], str]) -> Self:
        return self.with_texts(pa.array([change(text) for text in self.values], pa.string()))

    def blanking(self, chosen: NDArray[np.bool_]) -> Self:
        return self.with_texts(pc.if_else(chosen, "", self.texts)) if chosen.any() else self

    def to_arrow(self) -> pa.DictionaryArray:
        places = pa.array(self.index, mask=self.index < 0)
        return pa.DictionaryArray.from_arrays(places, self.texts, safe=False)

    def to_pandas(self) -> Any:
        return pd.array(self.to_arrow().dictionary_decode(), dtype="str")


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_float64(values.type) or pa.types.is_float32(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        whole = (numbers == np.rint(numbers)) & (np.abs(numbers) <= _EXACT_INTEGERS)
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        texts = pc.if_else(whole, integers, values.cast(pa.string()))
        return pc.if_else(np.isnan(numbers), "", texts)
    if values.type in (pa.string(), pa.large_string()) or pa.types.is_integer(values.type):
        return values.cast(pa.string()).fill_null("")
    return pa.array([cell_text(value) for value in values.to_pylist()], pa.string())


def _tidied(texts: pa.Array) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(texts))
    if pc.any(foreign).as_py():
        tidier = [tidy(text) for text in texts.filter(foreign).to_pylist()]
        texts = pc.replace_with_mask(texts, foreign, pa.array(tidier, pa.string()))
    return pc.utf8_trim_whitespace(texts)


def is_missing_word(texts: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_WORDS)))


def point_form(texts: pa.Array, *, decimal_comma: bool) -> tuple[pa.Array, NDArray[np.bool_]]:
    """Numbers respelled with a decimal point, and which of the texts are clearly numbers.

    ``1,234`` is clear only if the file or the column's other values show a decimal comma, and
    ``1.234`` only if the column has no decimal comma.
    """
    texts = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    point, comma = matching(texts, _POINT_NUMBER), matching(texts, _COMMA_NUMBER)
    if not comma.any():
        return texts, point
    thousands = matching(texts, _THOUSANDS)
    commas_shown = (comma & ~thousands).any()
    points_shown = (point & ~thousands & matching(texts, r"\.")).any()
    if points_shown or not (decimal_comma or commas_shown):
        comma = comma & ~thousands
    if not points_shown:
        point = point & ~thousands
    return pc.replace_substring(texts, ",", "."), point | comma
