"""The largest inputs that are accepted. Anything larger is refused before the work starts."""

from setcat_bayes.errors import InputError

MAX_FILE_BYTES = 2_000_000_000  # after decompression
MAX_ROWS = 50_000_000  # rows of a table, and answers in all
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_ITEMS = 10_000
MAX_CATEGORIES = 32
MAX_CODES = 100  # answer codes of one item; several may share a category
MAX_DIMENSIONS = 32


def require_within(source: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"{source} has {count:,} {what}, which is over the limit of {limit:,}. "
            "Check that it is the right input, or split it."
        )


def require_shape(source: str, rows: int, columns: int) -> None:
    require_within(source, rows, MAX_ROWS, "rows")
    require_within(source, columns, MAX_COLUMNS, "columns")
    require_within(source, rows * columns, MAX_CELLS, "cells")
