"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from setcat_bayes.data.cells import cell_text, header_key
from setcat_bayes.data.formats.header import HEAD_ROWS, Header, find_header
from setcat_bayes.data.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS, require_within
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


@dataclass(frozen=True)
class _Candidate:
    sheet: Any
    header: Header
    names: list[str]


def read_workbook(path: Path, expected: set[str], sheet: str | None, usual_sheet: str) -> Table:
    import python_calamine as calamine

    try:
        _require_modest(path)
        with calamine.CalamineWorkbook.from_path(path) as workbook:
            titles = _titles(path, workbook, sheet, usual_sheet)
            merges = path.suffix.lower() != ".ods"
            sheets = [workbook.get_sheet_by_name(t, load_merged_cells=merges) for t in titles]
            found = [_examine(sheet, expected) for sheet in sheets]
            chosen = _choose(path, [candidate for candidate in found if candidate])
            records = _records(chosen.sheet)
            if merges:
                _fill_merged(records, chosen.sheet.merged_cell_ranges, chosen.header.place)
            records = records[chosen.header.place + 1 :]
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). Save it again, with no password."
        ) from None
    columns = [
        pa.array([_text(record[place]) for record in records], pa.string())
        for place in range(len(chosen.names))
    ]
    rows = np.arange(len(records)) + chosen.header.place + 2
    return Table.build(f"{path}, sheet {quoted(chosen.sheet.name)}", chosen.names, columns, rows)


def _require_modest(path: Path) -> None:
    """The reader holds a sheet's whole rectangle in memory, so look at its size first."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_within(str(path), size, MAX_FILE_BYTES, "bytes when unpacked")
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as member:
                last = _LAST_CELL.search(member.read(4096))
            if last is None:
                continue
            width = sum((letter - 64) * 26**power for power, letter in enumerate(last[1][::-1]))
            if width * int(last[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet that reaches cell {(last[1] + last[2]).decode()}, over "
                    f"the limit of {MAX_SHEET_CELLS:,} cells. Delete stray cells, or save as CSV."
                )


def _titles(path: Path, workbook: Any, sheet: str | None, usual_sheet: str) -> list[str]:
    """The sheets that may hold the table."""
    wanted = header_key(usual_sheet if sheet is None else sheet)
    if named := [title for title in workbook.sheet_names if header_key(title) == wanted]:
        return named
    if sheet is not None:
        raise InputError(
            f"{path} has no sheet {quoted(sheet)}. Its sheets are {listed(workbook.sheet_names)}."
        )
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    return [
        about.name
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]


def _examine(sheet: Any, expected: set[str]) -> _Candidate | None:
    head = [[_text(cell) for cell in record] for record in _records(sheet, HEAD_ROWS)]
    header = find_header(head, expected)
    return None if header is None else _Candidate(sheet, header, head[header.place])


def _choose(path: Path, candidates: list[_Candidate]) -> _Candidate:
    if not candidates:
        raise InputError(f"{path} holds no table: its visible sheets are empty.")
    best = max(candidates, key=lambda c: (c.header.matches, c.sheet.height * c.sheet.width))
    rivals = [
        candidate.sheet.name
        for candidate in candidates
        if candidate.header.matches == best.header.matches
        and (best.header.matches or candidate.names == best.names)
    ]
    if len(rivals) > 1:
        raise InputError(
            f"{path} has several sheets that could be the table: {listed(rivals)}. Put all the "
            "rows on one sheet, or name the sheet of responses with --sheet."
        )
    return best


def _records(sheet: Any, n_rows: int | None = None) -> list[list[Any]]:
    if sheet.start is None:
        return []
    return list(sheet.to_python(skip_empty_area=False, nrows=n_rows, preserve_errors=True))


def _fill_merged(records: list[list[Any]], ranges: Any, header: int) -> None:
    """An id in a cell that is merged over several rows belongs to each of them."""
    for (top, left), (bottom, _) in ranges:
        if header < top < len(records) and left < len(records[top]):
            for record in records[top + 1 : bottom + 1]:
                record[left] = records[top][left]


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return cell_text(getattr(cell, "value", cell))  # an error cell's value is its text, as #REF!
