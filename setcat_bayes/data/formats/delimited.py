"""CSV and TSV files, plain or compressed."""

import codecs
import csv
import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from setcat_bayes.data.formats.escaping import unescaped
from setcat_bayes.data.formats.header import HEAD_ROWS, find_header
from setcat_bayes.data.limits import MAX_FILE_BYTES, require_shape
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, counted
from setcat_bayes.errors import InputError

_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_BLOCK_BYTES = 1 << 24
_MAX_UNEVEN_ROWS = 1000


@dataclass(frozen=True)
class _Dialect:
    separator: str
    headers: list[str]
    header_row: int
    start: int  # the byte at which the data begin
    width: int  # cells in most rows
    merit: tuple[int, bool, float, int]


def read_delimited(path: Path, expected: set[str], encoding: str) -> Table:
    data = _utf8(path, encoding)
    dialects = [found for separator in ",;\t|" if (found := _try(data, separator, expected))]
    if not dialects:
        raise InputError(f"{path} holds no table: it is empty, or its first row never ends.")
    dialect = max(dialects, key=lambda dialect: dialect.merit)
    lines = data.count(b"\n" if b"\n" in data else b"\r", dialect.start)
    require_shape(str(path), lines, dialect.width)
    columns, rows = _read_body(path, data, dialect)
    # A quotation mark after a space opens no quotation for the parser.
    if b'"' in data and f'{dialect.separator} "'.encode() in data:
        columns = [pc.replace_substring_regex(c, r'^ +"(.*)" *$', r"\1") for c in columns]
    if b"'" in data:
        columns = [unescaped(column) for column in columns]
    pa.default_memory_pool().release_unused()  # the parser's buffers
    headers = unescaped(pa.array(dialect.headers, pa.string())).to_pylist()
    return Table.build(str(path), headers, columns, rows, decimal_comma=dialect.separator == ";")


def _utf8(path: Path, encoding: str) -> bytes:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is not a known text encoding.") from None
    data = io.BytesIO()
    with path.open("rb") as file:
        stream = pa.input_stream(file, compression=_COMPRESSION.get(path.suffix.lower()))
        while True:
            block = stream.read(_BLOCK_BYTES)
            try:
                text = decoder.decode(block, final=not block)
                data.write((text if data.tell() else text.removeprefix("\ufeff")).encode())
            except UnicodeError as error:
                before = data.getvalue() + block[: getattr(error, "start", 0)]
                raise _not_text(path, encoding, before) from None
            if "\0" in text:
                raise _not_text(path, encoding, data.getvalue().partition(b"\0")[0])
            if data.tell() > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to over the limit of {MAX_FILE_BYTES:,} bytes.")
            if not block:
                return data.getvalue()


def _not_text(path: Path, encoding: str, before: bytes) -> InputError:
    line = before.count(b"\n") + 1
    return InputError(
        f"{path}, line {line}: this is not {encoding} text. Save the file as CSV UTF-8, or name "
        "its encoding: --encoding cp1252 for Excel's plain CSV in western Europe and the Americas, "
        "--encoding utf-16 for Unicode text. A workbook needs its own ending, such as .xlsx."
    )


def _try(data: bytes, separator: str, expected: set[str]) -> _Dialect | None:
    """How well the first records read with one separator."""
    consumed = 0

    def lines() -> Any:
        nonlocal consumed
        for line in io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""):
            consumed += len(line.encode())
            yield line

    records: list[list[str]] = []
    ends = []
    with suppress(csv.Error):  # an endless cell: judge by the records before it
        for record in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            records.append(record)
            ends.append(consumed)
            if len(records) == HEAD_ROWS:
                break
    header = find_header(records, expected)
    if header is None:
        return None
    headers = records[header.place]
    body = [record for record in records[header.place :] if any(map(str.strip, record))]
    widths = Counter(map(len, body))
    width = max(widths, key=lambda width: (widths[width], width))
    named = max(place for place, name in enumerate(headers, 1) if name.strip())
    if width < named:
        width = len(headers)
    share = widths[width] / sum(any(map(str.strip, record)) for record in records)
    return _Dialect(
        separator,
        (headers + [""] * width)[:width],
        header.place + 1,
        ends[header.place],
        width,
        merit=(header.matches, width > 1 and share > 0.5, share, width),
    )


def _read_body(path: Path, data: bytes, dialect: _Dialect) -> tuple[list[Any], NDArray[np.int64]]:
    names = [str(place) for place in range(dialect.width)]
    if dialect.start == len(data):
        return [pa.array([], pa.string()) for _ in names], np.empty(0, dtype=np.int64)
    uneven: dict[int, list[str]] = {}
    wrong: list[tuple[int, int]] = []

    def set_aside(row: Any) -> str:
        text = io.StringIO(row.text[: csv.field_size_limit()], newline="")
        cells = next(csv.reader(text, delimiter=dialect.separator), [])
        beyond = cells[dialect.width :] + dialect.headers[len(cells) :]
        if any(map(str.strip, cells)) and any(map(str.strip, beyond)):
            wrong.append((row.number + dialect.header_row, row.actual_columns))
        uneven[row.number] = (cells + [""] * dialect.width)[: dialect.width]
        return "error" if len(wrong) > _MAX_UNEVEN_ROWS else "skip"

    findings = Findings()
    try:
        body = pyarrow.csv.read_csv(
            pa.py_buffer(data)[dialect.start :],
            # Rows are numbered only on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not wrong:
            findings.problem(f"{path} has a row that never ends. Close its quotation mark.")
    findings.each(
        wrong,
        lambda row: (
            f"{path}, row {row[0]}: {counted(row[1], 'cell')} where the header has "
            f"{dialect.width}. Give every row a cell per column, put text that holds "
            f"{dialect.separator!r} in quotation marks, and check that the file is not cut short."
        ),
    )
    findings.stop_on_problems()
    numbers = np.arange(1, len(body) + len(uneven) + 1)
    if uneven:
        places = np.array(list(uneven)) - 1
        mended = pa.table(list(map(list, zip(*uneven.values(), strict=True))), schema=body.schema)
        order = np.argsort(np.append(np.delete(numbers, places), places + 1))
        body = pa.concat_tables([body, mended]).take(order)
    require_shape(str(path), *body.shape)
    rows = numbers + dialect.header_row
    last = str(body.columns[-1][-1]) if len(body) else ""
    if ("\n" in last or "\r" in last) and not data[-1000:].rstrip().endswith(b'"'):
        raise InputError(
            f"{path}, row {rows[-1]}: a quotation mark is never closed, so the rest of the file "
            "would be read as one cell. Close it or remove it."
        )
    _refuse_unheaded(path, body, dialect, rows)
    return body.columns, rows


def _refuse_unheaded(path: Path, body: pa.Table, dialect: _Dialect, rows: NDArray[Any]) -> None:
    """Values to the right of the last header mean that the headers may sit over the wrong data."""
    for header, column in zip(reversed(dialect.headers), reversed(body.columns), strict=True):
        if header.strip():
            return
        filled = np.flatnonzero(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        if len(filled):
            raise InputError(
                f"{path}, row {rows[filled[0]]}: there are more cells than the header in row "
                f"{dialect.header_row} has names. Name every column, and put text that holds "
                f"{dialect.separator!r} in quotation marks."
            )
