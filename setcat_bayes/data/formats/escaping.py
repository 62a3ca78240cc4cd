"""Keeping text in a CSV file from being run as a formula by a spreadsheet, and undoing that."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"['\s]*[=+\-@]"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def escaped(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever starts like a formula."""
    risky = pc.and_not(
        pc.match_substring_regex(texts, f"^{_FORMULA}"),
        pc.match_substring_regex(texts, _NEGATIVE_NUMBER),
    )
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescaped(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")
