"""Finding the header below any titles and notes."""

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from setcat_bayes.data.cells import header_key

HEAD_ROWS = 60  # the header must be among these


class Header(NamedTuple):
    place: int
    matches: int  # how many of the expected names it holds


def find_header(records: Sequence[Sequence[str]], expected: set[str]) -> Header | None:
    """The record with the most expected names, or else the first about as full as the data."""
    filled = {
        place: 1 + sum(bool(cell.strip()) for cell in record[1:])  # row labels have no header
        for place, record in enumerate(records)
        if any(cell.strip() for cell in record)
    }
    if not filled:
        return None
    usual = median_low(list(filled.values())[len(filled) // 2 :])
    best, fullest = None, 0
    for place, count in filled.items():
        matches = len(expected.intersection(map(header_key, filter(_is_name, records[place]))))
        if count >= (usual / 2 if matches else max(min(usual, 3), usual / 2)):
            # One familiar word in a row no fuller than those above it may be a value.
            is_clear = matches > 1 or count > fullest or usual == 1
            if best is None or (matches > best.matches and is_clear):
                best = Header(place, matches)
        fullest = max(fullest, count)
    return best


def _is_name(cell: str) -> bool:
    return bool(cell) and not cell.isdigit()
