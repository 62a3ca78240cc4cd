"""Result tables as CSV files and Excel workbooks in which text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from setcat_bayes.data.formats.escaping import escaped
from setcat_bayes.files import new_file

_BLOCK_ROWS = 200_000
_SHEET_ROWS = 1_048_575  # Excel's limit, less the header


def write_csv(frame: pd.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write UTF-8 CSV without the index, compressed if the name ends in ``.gz``.

    Numbers keep every digit. Text that starts like a formula gets a leading apostrophe, which
    `read_table` takes off again.
    """
    with (
        new_file(path, overwrite=overwrite) as scratch,
        pa.output_stream(str(scratch.absolute())) as file,
    ):
        file.write(csv_bytes(frame.iloc[:_BLOCK_ROWS]))
        for start in range(_BLOCK_ROWS, len(frame), _BLOCK_ROWS):
            file.write(csv_bytes(frame.iloc[start : start + _BLOCK_ROWS], header=False))


def csv_bytes(frame: pd.DataFrame, *, header: bool = True) -> bytes:
    """What `write_csv` writes, for a download."""
    lines = [",".join(_fields(pd.Series(frame.columns, dtype="str")).to_pylist())] if header else []
    if frame.size:
        fields = [_fields(column) for _, column in frame.items()]
        lines += pc.binary_join_element_wise(*fields, ",", null_handling="replace").to_pylist()
    return "\n".join([*lines, ""]).encode()


def _fields(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True).cast(pa.string())
    texts = escaped(pa.array(column.astype("str"), from_pandas=True).cast(pa.string()))
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, r'[",;|\t\r\n]'), in_quotes, texts)


def write_workbook(
    frames: Mapping[str, pd.DataFrame], path: str | Path, *, overwrite: bool = False
) -> None:
    """Write a sheet per table. One that is too long for Excel continues on further sheets."""
    import xlsxwriter

    with (
        new_file(path, overwrite=overwrite) as scratch,
        xlsxwriter.Workbook(scratch, {"constant_memory": True, "tmpdir": scratch.parent}) as book,
    ):
        book.use_zip64()
        bold = book.add_format({"bold": True})
        titles: set[str] = set()
        for name, frame in frames.items():
            for start in range(0, max(len(frame), 1), _SHEET_ROWS):
                sheet = book.add_worksheet(_free_title(name, titles))
                _fill(sheet, frame.iloc[start : start + _SHEET_ROWS], bold)


def _free_title(name: str, taken: set[str]) -> str:
    title = stem = re.sub(r"[\[\]:*?/\\']", "_", name)[:31] or "table"
    copy = 1
    while title.lower() in taken:
        copy += 1
        title = f"{stem[:26]} {copy}"
    taken.add(title.lower())
    return title


def _fill(sheet: Any, frame: pd.DataFrame, bold: Any) -> None:
    sheet.freeze_panes(1, 0)
    for place, header in enumerate(map(str, frame.columns)):
        sheet.set_column(place, place, min(max(len(header) + 2, 10), 40))
        sheet.write_string(0, place, header, bold)
    columns = [c.astype(object).where(c.notna(), None).tolist() for _, c in frame.items()]
    for row, record in enumerate(zip(*columns, strict=True), 1):
        for place, value in enumerate(record):
            if isinstance(value, bool):
                sheet.write_boolean(row, place, value)
            elif isinstance(value, int | float) and abs(value) != float("inf"):
                sheet.write_number(row, place, value)
            elif value is not None and value != "":
                sheet.write_string(row, place, str(value))
