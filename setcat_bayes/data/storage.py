"""Checked responses in a folder: lossless, versioned, and holding only what is in use.

``responses.json`` has the format's version, the ids, the scales and the items' attributes.
``answers.parquet`` has a row per answer, with places in those lists of ids. ``persons.parquet``
has the covariates, if there are any.
"""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.scale import Scale
from setcat_bayes.errors import InputError

FORMAT_VERSION = 1

_ROLES = ("item", "person", "ratee", "rater")
_FACET = "facet:"


def save_responses(responses: Responses, folder: str | Path) -> None:
    """Write into ``folder``, which is part of an output that the caller makes atomic."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    contents, arrays = _contents(responses), _arrays(responses)
    manifest = {
        "format": "setcat-responses",
        "version": FORMAT_VERSION,
        "digest": _digest(contents, arrays, responses.covariates),
        "layout": responses.layout,
        "notes": responses.notes,
        "contents": contents,
    }
    pq.write_table(pa.table(arrays), folder / "answers.parquet", compression="zstd")
    if responses.covariates is not None and contents["covariates"]:
        covariates = pa.table({name: _texts(c) for name, c in responses.covariates.items()})
        pq.write_table(covariates, folder / "persons.parquet", compression="zstd")
    (folder / "responses.json").write_text(json.dumps(manifest), encoding="utf-8")


def load_responses(folder: str | Path) -> Responses:
    folder = Path(folder)
    try:
        manifest = json.loads((folder / "responses.json").read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written in format {manifest['version']} by a newer release, and "
                f"this one reads up to {FORMAT_VERSION}. Upgrade setcat-bayes."
            )
        contents = manifest["contents"]
        answers = _read_parquet(folder / "answers.parquet")
        arrays = {name: np.array(answers[name]) for name in answers.column_names}
        covariates = _load_covariates(folder, contents)
        if _digest(contents, arrays, covariates) != manifest["digest"]:
            raise ValueError("its files have changed since they were written")
        return _assemble(manifest, arrays, covariates)
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        RecursionError,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{folder} does not hold the responses of a calibration, or is damaged ({error}). "
            "Restore the folder, or calibrate again."
        ) from None


def responses_digest(responses: Responses) -> str:
    """A SHA-256 of the answers, scales and tables, whatever form the files had."""
    return _digest(_contents(responses), _arrays(responses), responses.covariates)


def _factors(responses: Responses) -> dict[str, Factor]:
    roles = {role: factor for role in _ROLES if (factor := getattr(responses, role)) is not None}
    return roles | {_FACET + name: facet for name, facet in responses.facets.items()}


def _arrays(responses: Responses) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {"category": responses.category.astype("<i2")}
    arrays |= {name: factor.index.astype("<i4") for name, factor in _factors(responses).items()}
    for name in ("position", "seconds"):
        if (values := getattr(responses, name)) is not None:
            arrays[name] = np.where(np.isnan(values), np.nan, values).astype("<f8")
    return arrays


def _texts(column: pd.Series) -> pa.Array:
    return pa.array(column.astype("str"), pa.string(), from_pandas=True)


def _contents(responses: Responses) -> dict[str, Any]:
    anonymous, covariates = responses.anonymous, responses.covariates
    return {
        "ids": {name: factor.ids.tolist() for name, factor in _factors(responses).items()},
        "anonymous": None if anonymous is None else np.flatnonzero(anonymous).tolist(),
        "scales": [asdict(scale) for scale in responses.scales],
        "attributes": {name: _texts(c).to_pylist() for name, c in responses.attributes.items()},
        "covariates": None if covariates is None else list(covariates.columns),
    }


def _digest(
    contents: dict[str, Any], arrays: dict[str, NDArray[Any]], covariates: pd.DataFrame | None
) -> str:
    digest = hashlib.sha256(json.dumps(contents, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].tobytes())
    for name in sorted(contents["covariates"] or ()):
        assert covariates is not None
        digest.update(json.dumps(_texts(covariates[name]).to_pylist()).encode())
    return digest.hexdigest()


def _read_parquet(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read()


def _load_covariates(folder: Path, contents: dict[str, Any]) -> pd.DataFrame | None:
    names = contents["covariates"]
    if names is None:
        return None
    stored = _read_parquet(folder / "persons.parquet") if names else {}
    index = pd.Index(contents["ids"]["person"], dtype="str", name="person")
    return pd.DataFrame({name: pd.array(stored[name], dtype="str") for name in names}, index=index)


def _assemble(
    manifest: dict[str, Any], arrays: dict[str, NDArray[Any]], covariates: pd.DataFrame | None
) -> Responses:
    contents = manifest["contents"]
    factors = {
        name: Factor(
            pd.Index(ids, dtype="str", name=name.removeprefix(_FACET)),
            arrays[name].astype(np.int64),
        )
        for name, ids in contents["ids"].items()
    }
    anonymous = contents["anonymous"]
    if anonymous is not None:
        anonymous = np.isin(np.arange(len(factors["rater"])), anonymous)
    return Responses(
        item=factors["item"],
        category=arrays["category"].astype(np.int64),
        scales=tuple(map(Scale.from_record, contents["scales"])),
        attributes=pd.DataFrame(
            {name: pd.array(cells, dtype="str") for name, cells in contents["attributes"].items()},
            index=factors["item"].ids,
        ),
        person=factors.get("person"),
        covariates=covariates,
        ratee=factors.get("ratee"),
        rater=factors.get("rater"),
        anonymous=anonymous,
        facets={n.removeprefix(_FACET): f for n, f in factors.items() if n.startswith(_FACET)},
        position=arrays.get("position"),
        seconds=arrays.get("seconds"),
        layout=manifest["layout"],
        notes=tuple(manifest["notes"]),
    )
