"""The file in which a running test or campaign is saved.

Two lines of JSON: a header with the format's version and a checksum, then the state.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from setcat_bayes.bank import Bank
from setcat_bayes.errors import InputError
from setcat_bayes.files import new_file

FORMAT = "setcat-sessions"
VERSION = 1


def write_state(
    path: str | Path, kind: str, bank: Bank, state: dict[str, Any], *, overwrite: bool
) -> None:
    body = json.dumps(state, separators=(",", ":")).encode()
    header = {
        "format": FORMAT,
        "version": VERSION,
        "kind": kind,
        "bank": bank_digest(bank),
        "sha256": hashlib.sha256(body).hexdigest(),
    }
    with new_file(path, overwrite=overwrite) as draft:
        draft.write_bytes(json.dumps(header).encode() + b"\n" + body + b"\n")


def read_state(path: str | Path, kind: str, bank: Bank) -> dict[str, Any]:
    try:
        first, _, body = Path(path).read_bytes().partition(b"\n")
        header = json.loads(first[:10_000])
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved test or campaign. Give a file written by save().")
    if header.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {header.get('version')!r}, and this release reads "
            f"version {VERSION}. Upgrade setcat-bayes."
        )
    if header.get("kind") != kind:
        raise InputError(f"{path} holds a saved {header.get('kind')!r}, not a {kind!r}.")
    if header.get("sha256") != hashlib.sha256(body.strip()).hexdigest():
        raise InputError(f"{path} is cut short or has been edited. Use an intact copy.")
    if header.get("bank") != bank_digest(bank):
        raise InputError(f"{path} was saved with another bank. Load it with the bank it ran on.")
    return json.loads(body)


def bank_digest(bank: Bank) -> str:
    """A digest of the items, their codes and their values. Stored, so it must never change."""
    scales = [(scale.codes, scale.categories) for scale in bank.scales]
    digest = hashlib.sha256(json.dumps([bank.items, bank.dimensions, scales], default=int).encode())
    for _, values in sorted(bank.values.present().items()):
        # Adding zero turns -0.0 into 0.0.
        digest.update(np.asarray(values + 0.0, dtype="<f8").tobytes())
    return digest.hexdigest()
