"""Columns of ids as factors whose order does not depend on the order of the rows."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from setcat_bayes.data.cells import Column, is_missing_word, matching
from setcat_bayes.data.privacy import is_address, is_personal, pseudonym
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, listed, quoted

_DAMAGED = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]{2}$|^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)$"


def natural_order(ids: Iterable[str]) -> list[str]:
    """Sort so that Q2 comes before Q10."""
    return sorted(ids, key=lambda id_: (re.sub(r"\d+", lambda n: n[0].zfill(20), id_), id_))


def sorted_ids(column: Column) -> tuple[pd.Index, NDArray[np.int64]]:
    """The ids sorted by stem and then by final number, and each row's place (-1 if blank)."""
    texts = column.texts
    keys = {
        "stem": pc.utf8_rtrim(texts, "0123456789"),
        "size": pc.binary_length(texts),
        "id": texts,
    }
    order = np.asarray(pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]))
    place = np.full(len(texts) + 1, -1)
    place[order] = np.arange(len(texts))
    return pd.Index(texts.take(order), dtype="str"), place[column.index]


def combine(*indexes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Number the distinct combinations of places from 0, in sorted order."""
    combined, *others = indexes
    for index in others:
        combined = _ranks(combined * (int(index.max(initial=0)) + 2) + index)
    return combined if others else _ranks(combined)


def _ranks(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(pd.factorize(keys, sort=True)[0], dtype=np.int64)


def is_rising(keys: NDArray[np.int64]) -> bool:
    """Whether the keys are in order, with none repeated."""
    return bool((keys[1:] > keys[:-1]).all())


def first_places(index: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    """Where each of the numbers below ``size`` first occurs; ``len(index)`` if it never does."""
    first = np.full(size, len(index))
    np.minimum.at(first, index, np.arange(len(index)))
    return first


def id_column(
    table: Table, header: str, findings: Findings, *, needed: NDArray[np.bool_] | bool = True
) -> Column:
    """A column of ids, checked for blanks in the ``needed`` rows and for damage."""
    column = table.labelled(header)
    findings.each(
        np.flatnonzero((column.index < 0) & needed),
        lambda place: (
            f"{table.where(place, header)}: the id is blank. Fill it in, or delete the row."
        ),
    )
    findings.each(
        column.rows_where(matching(column.texts, r"(?s)[\r\n].*[,;\t]|[,;\t].*[\r\n]")),
        lambda place: (
            f"{table.where(place, header)}: the id {quoted(column.at(place))} runs over several "
            "rows. Look for a stray quotation mark."
        ),
    )
    findings.each(
        column.rows_where(matching(column.texts, _DAMAGED)),
        lambda place: (
            f"{table.where(place, header)}: a spreadsheet has turned the id into "
            f"{quoted(column.at(place))}. Restore the ids, in a column formatted as text."
        ),
    )
    return column


def hide_identities(
    column: Column, header: str, findings: Findings, *, names: bool = True
) -> Column:
    """Replace addresses, and everything in a column of ``names``, by pseudonyms."""
    hidden = is_address(column.texts) | (names and is_personal(header))
    if not hidden.any():
        return column
    findings.note(
        f"Names or addresses in {quoted(header)} were replaced by pseudonyms. "
        "To keep them, use --keep-identities."
    )
    texts = [pseudonym(t) if hide else t for t, hide in zip(column.values, hidden, strict=True)]
    return column.with_texts(pa.array(texts, pa.string()))


def likeness(texts: pa.Array) -> pa.Array:
    """What is left of ids once letter case, leading zeros and a final ``.0`` are set aside."""
    return pc.replace_substring_regex(pc.utf8_ltrim(pc.utf8_lower(texts), "0"), r"\.0+$", "")


def note_doubtful(ids: pd.Index, role: str, findings: Findings) -> None:
    texts = pa.array(ids, pa.string())
    alike = pd.Series(likeness(texts), dtype="str")
    if (twins := alike.duplicated(keep=False).to_numpy()).any():
        examples = ids[twins][np.argsort(alike[twins].to_numpy(), kind="stable")]
        findings.note(
            f"Some {role} ids look alike but are read as different: {listed(examples, 6)}. "
            "If they are the same, spell them the same."
        )
    if (words := is_missing_word(texts)).any():
        findings.note(
            f"{listed(ids[words])} is read as the id of one {role}. If it means unknown, "
            "leave those cells empty."
        )


def suggestion(id_: str, among: Iterable[str]) -> str:
    """A sentence that names a near miss, or nothing."""
    texts = pa.array([id_, *among], pa.string())
    alike = likeness(texts)
    place = pc.index(alike[1:], alike[0]).as_py()
    return "" if place < 0 else f" There is {quoted(str(texts[place + 1]))}, but ids are text."
