"""The bank file: one JSON object with a format version and a checksum.

The checksum covers the parsed content, so line endings and indentation may change. Draws are
packed as base64, which keeps a large bank small and quick to read.
"""

import base64
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.checks import first_problem
from setcat_bayes.bank.parameters import Floats, Parameters
from setcat_bayes.bank.population import Regression, Term
from setcat_bayes.bank.timing import Timing
from setcat_bayes.data.scale import Scale
from setcat_bayes.errors import InputError
from setcat_bayes.files import new_file

FORMAT = "setcat-bayes bank"
VERSION = 1
MAX_BYTES = 1_000_000_000
MAX_DRAWN_NUMBERS = 500_000_000

type Json = dict[str, Any]

_COLUMN_TYPES = {"b": "boolean", "i": "integer", "u": "integer", "f": "number"}
_DTYPES = {"boolean": "bool", "integer": "int64", "number": "float64", "text": "str"}
_DTYPES_WITH_BLANKS = _DTYPES | {"boolean": "boolean", "integer": "Int64"}


def save_bank(bank: Bank, path: str | Path, *, overwrite: bool = False) -> None:
    if problem := first_problem(bank):
        raise InputError(f"The bank cannot be saved: {problem}.")
    content = encode(bank)
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(content)} | content
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in document.items())
    with new_file(path, overwrite=overwrite) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", newline="\n")


def load_bank(path: str | Path, *, unconverged: bool = False) -> Bank:
    """``unconverged`` also admits the draft that a failed calibration keeps for its report."""
    path = Path(path) / "bank.json" if Path(path).is_dir() else Path(path)
    content = _read_document(path)
    del content["format"], content["version"]
    stated = content.pop("sha256", None)
    if stated != checksum(content):
        raise InputError(
            f"{path} was edited or damaged after it was saved: its checksum does not match. "
            "Restore the original. To change a bank, run `setcat export --to table`, edit the "
            "table, and run `setcat import --from table`."
        )
    try:
        bank = _decode(content)
        problem = first_problem(bank)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        problem = f"a part is missing or malformed ({type(error).__name__}: {error!s:.100})"
    if problem:
        raise InputError(f"{path} is not a usable bank: {problem}. Restore the original.")
    if bank.provenance.get("converged") is False and not unconverged:
        raise InputError(
            f"{path} is from a calibration that did not converge, so its values cannot be "
            "trusted. See that calibration's report, and calibrate again."
        )
    vars(bank)["digest"] = stated  # fills the cached property
    return bank


def checksum(content: Json) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def encode(bank: Bank) -> Json:
    """The file's content. Whatever has an order is a list, never the keys of an object."""
    scales = {scale: place for place, scale in enumerate(dict.fromkeys(bank.scales))}
    values, draws = bank.values.present(), bank.draws
    return {
        "provenance": _plain(bank.provenance),
        "dimensions": list(bank.dimensions),
        "items": list(bank.items),
        "item_models": list(bank.item_models),
        "scales": [_plain(asdict(scale)) for scale in scales],
        "item_scales": [scales[scale] for scale in bank.scales],
        "attributes": _encode_table(bank.attributes),
        "item_summary": _encode_table(bank.item_summary),
        "population_summary": _encode_table(bank.population_summary),
        "testlets": list(bank.testlets),
        "position_centre": float(bank.position_centre),
        "regression": bank.regression and _plain(asdict(bank.regression)),
        "facets": [[name, list(levels)] for name, levels in bank.facets.items()],
        "timing": bank.timing and _plain(asdict(bank.timing)),
        "values": {name: part.tolist() for name, part in values.items()},
        "n_draws": bank.n_draws,
        "draws": draws and {name: _pack(p, values[name]) for name, p in draws.present().items()},
    }


def _read_document(path: Path) -> Json:
    if (
        not path.exists()
        and path.name == "bank.json"
        and path.with_name("diagnostics.json").exists()
    ):
        raise InputError(
            f"{path} does not exist. A calibration that did not converge writes no bank: see "
            "diagnostics.json and the report beside it."
        )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a bank.")
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    not_a_bank = InputError(
        f"{path} is not a bank. Give the bank.json that `setcat calibrate` wrote, or make one "
        "from a table of item parameters with `setcat import`."
    )
    try:
        document = json.loads(raw)
    except (ValueError, RecursionError) as error:
        if raw.strip() and not raw.lstrip().startswith(b"{"):
            raise not_a_bank from None
        raise InputError(
            f"{path} is truncated or damaged: it is not complete JSON ({error!s:.100}). "
            "Copy the original again."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise not_a_bank
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{path} was edited or damaged: it has no format version.")
    if version > VERSION:
        raise InputError(
            f"{path} has the newer format version {version}; this release reads up to "
            f"{VERSION}. Upgrade with `pip install --upgrade setcat-bayes`."
        )
    return document


def _decode(content: Json) -> Bank:
    scales = list(map(Scale.from_record, content["scales"]))
    values = {name: np.array(part, dtype=float) for name, part in content["values"].items()}
    draws, timing = content["draws"], content["timing"]
    if draws is not None:
        if content["n_draws"] * sum(part.size for part in values.values()) > MAX_DRAWN_NUMBERS:
            raise ValueError(f"over the limit of {MAX_DRAWN_NUMBERS:,} drawn numbers")
        unpacked = {name: _unpack(p, values[name], content["n_draws"]) for name, p in draws.items()}
        draws = Parameters(**unpacked)
    if timing is not None:
        seconds = tuple(map(float, timing["log_seconds"]))
        timing = Timing(seconds, float(timing["pace_sd"]), float(timing["residual_sd"]))
    items = pd.Index(content["items"], name="item")
    return Bank(
        items=tuple(content["items"]),
        item_models=tuple(content["item_models"]),
        scales=tuple(scales[place] for place in content["item_scales"]),
        attributes=_decode_table(content["attributes"], items),
        dimensions=tuple(content["dimensions"]),
        values=Parameters(**values),
        draws=draws,
        item_summary=_decode_table(content["item_summary"]),
        population_summary=_decode_table(content["population_summary"]),
        testlets=tuple(content["testlets"]),
        position_centre=float(content["position_centre"]),
        regression=None if content["regression"] is None else _decode_regression(content),
        facets={name: tuple(levels) for name, levels in content["facets"]},
        timing=timing,
        provenance=dict(content["provenance"]),
    )


def _decode_regression(content: Json) -> Regression:
    stored = content["regression"]
    terms = tuple(
        Term(term["column"], term["level"], float(term["centre"]), float(term["if_blank"]))
        for term in stored["terms"]
    )
    levels = {column: tuple(names) for column, names in stored["levels"].items()}
    return Regression(terms, levels, stored["group"], tuple(stored["groups"]))


def _pack(draws: Floats, values: Floats) -> Json:
    """Only cells whose draws differ from their value are stored: not zeros, not anchors."""
    flat = draws.reshape(len(draws), -1)
    cells = np.flatnonzero((flat != values.ravel()).any(axis=0))
    packed = base64.b64encode(flat[:, cells].astype("<f8").tobytes())
    return {"cells": cells.tolist(), "float64": packed.decode()}


def _unpack(stored: Json, values: Floats, n_draws: int) -> Floats:
    flat = np.tile(values.ravel(), (n_draws, 1))
    numbers = np.frombuffer(base64.b64decode(stored["float64"]), dtype="<f8")
    flat[:, stored["cells"]] = numbers.reshape(n_draws, len(stored["cells"]))
    return flat.reshape(n_draws, *values.shape)


def _encode_table(frame: pd.DataFrame) -> list[Json]:
    columns = []
    for name, column in frame.items():
        kind = _COLUMN_TYPES.get(column.dtype.kind, "text")
        cells = (column.astype("str") if kind == "text" else column).tolist()
        columns.append({"name": str(name), "type": kind, "cells": _plain(cells)})
    return columns


def _decode_table(columns: list[Json], index: pd.Index | None = None) -> pd.DataFrame:
    def decode(column: Json) -> Any:
        dtypes = _DTYPES_WITH_BLANKS if None in column["cells"] else _DTYPES
        return pd.array(column["cells"], dtype=dtypes[column["type"]])

    return pd.DataFrame({column["name"]: decode(column) for column in columns}, index=index)


def _plain(value: Any) -> Any:
    """``value`` in JSON's own types. What is missing or infinite becomes null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if value is pd.NA else str(value)
