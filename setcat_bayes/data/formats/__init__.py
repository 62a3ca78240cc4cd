"""Any file or object that holds a table, as a `Table`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from setcat_bayes.data.cells import header_key
from setcat_bayes.data.formats.delimited import read_delimited
from setcat_bayes.data.formats.frames import from_object, read_parquet
from setcat_bayes.data.formats.statistical import STATISTICAL_SUFFIXES, read_statistical
from setcat_bayes.data.formats.workbook import WORKBOOK_SUFFIXES, read_workbook
from setcat_bayes.data.limits import MAX_FILE_BYTES, require_within
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError

type Source = Any  # a path, a DataFrame, an xarray object or a two-dimensional array


def open_table(
    source: Source,
    *,
    expected: Iterable[str] = (),
    name: str = "The table",
    encoding: str = "utf-8",
    sheet: str | None = None,
    usual_sheet: str = "",
    keep_index: bool = False,
) -> Table:
    """Read a table as it stands. ``expected`` names help to find its header and its sheet."""
    if not isinstance(source, str | os.PathLike):
        return from_object(source, name, keep_index=keep_index)
    path, keys = Path(source), {header_key(column) for column in expected}
    suffix = path.suffix.lower()
    try:
        require_within(str(path), path.stat().st_size, MAX_FILE_BYTES, "bytes")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if suffix in WORKBOOK_SUFFIXES:
            return read_workbook(path, keys, sheet, usual_sheet)
        if suffix in STATISTICAL_SUFFIXES:
            return read_statistical(path, encoding)
        if suffix in (".parquet", ".pq"):
            return read_parquet(path)
        return read_delimited(path, keys, encoding)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def read_table(
    source: Source,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    name: str = "The table",
    encoding: str = "utf-8",
    sheet: str | None = None,
    usual_sheet: str = "",
) -> Table:
    """Read a CSV, TSV, Excel, SPSS, Stata, SAS or Parquet file, or a pandas or xarray object.

    Headers that spell a ``required`` or ``optional`` name in any letter case take that name.
    ``name`` stands for an object in messages; a file goes by its path. In a workbook,
    ``usual_sheet`` is preferred if no ``sheet`` is named.
    """
    known = [*required, *optional]
    table = open_table(
        source, expected=known, name=name, encoding=encoding, sheet=sheet, usual_sheet=usual_sheet
    )
    if table.repeated:
        raise InputError(
            f"{table.name} has more than one column called "
            f"{listed(dict.fromkeys(table.repeated.values()))}. Rename or remove the others."
        )
    for column in required:
        if not table.has(column):
            raise InputError(table.lacks(column))
    return table.renamed({header: column for column in known if (header := table.find(column))})
