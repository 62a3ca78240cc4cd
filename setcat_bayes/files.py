"""Outputs that appear whole or not at all, and never replace earlier results unasked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from setcat_bayes.errors import InputError


def require_free(path: str | Path, *, overwrite: bool = False) -> None:
    """Refuse a destination that holds results or cannot be written. Call it before long work."""
    path = Path(path)
    taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if taken and not overwrite:
        raise InputError(
            f"{path} already exists. Choose another name, or pass --overwrite "
            "(overwrite=True in Python) to replace it."
        )
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path} cannot be written: {parent} is not a writable folder.")


def require_apart(folder: str | Path, *inputs: Path | None) -> None:
    """Refuse to write among the inputs, which results of the same name would replace."""
    for source in inputs:
        if source is not None and source.resolve().parent == Path(folder).resolve():
            raise InputError(
                f"{folder} holds the input {source.name}, and results could replace it. "
                "Give --out a folder of its own."
            )


@contextmanager
def new_file(path: str | Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same name; it becomes ``path`` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    require_free(path, overwrite=overwrite)
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        require_free(path, overwrite=overwrite)
        (scratch / path.name).replace(path)


@contextmanager
def new_folder(
    path: str | Path, *, overwrite: bool = False, outdated: tuple[str, ...] = ()
) -> Iterator[Path]:
    """Yield a scratch folder whose contents become ``path`` if the block succeeds.

    Overwriting replaces the entries written and removes those named in ``outdated``.
    Anything else in the folder is the user's, and stays.
    """
    path = Path(path).resolve()
    if path.is_file():
        raise InputError(f"{path} is a file. Give the name of a folder.")
    require_free(path, overwrite=overwrite)
    with _scratch_beside(path) as scratch:
        draft, replaced = scratch / "draft", scratch / "replaced"
        draft.mkdir()
        yield draft
        require_free(path, overwrite=overwrite)
        if not path.exists():
            draft.rename(path)
            return
        written = [entry.name for entry in draft.iterdir()]
        replaced.mkdir()
        for name in dict.fromkeys([*outdated, *written]):
            if (path / name).exists():
                shutil.move(path / name, replaced / name)
        for name in written:
            shutil.move(draft / name, path / name)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        yield Path(scratch)
