"""Finished tasks on disk, from which an interrupted run goes on."""

import hashlib
import io
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic_core import to_json

from setcat_bayes import __version__
from setcat_bayes.errors import InputError
from setcat_bayes.files import new_file

type Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Checkpoint:
    """A folder of finished tasks. ``identity`` states all else on which their results depend."""

    folder: Path
    identity: str

    def holds(self, task: object) -> bool:
        return self._path(task).exists()

    def read(self, task: object) -> Tables:
        with open_result(self._path(task)) as archive:
            names = archive.namelist()
            return {name: pd.read_parquet(io.BytesIO(archive.read(name))) for name in names}

    def write(self, task: object, tables: Tables) -> None:
        with new_file(self._path(task), overwrite=True) as path, zipfile.ZipFile(path, "w") as out:
            for name, table in tables.items():
                out.writestr(name, table.to_parquet())

    def _path(self, task: object) -> Path:
        return Path(self.folder) / task_file([self.identity, task])


def task_file(description: object) -> str:
    """The name of the file that keeps a task's result, from all that the result depends on."""
    return f"task-{hashlib.sha256(to_json([__version__, description])).hexdigest()[:24]}.zip"


@contextmanager
def open_result(path: Path) -> Generator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except zipfile.BadZipFile:
        raise InputError(f"{path} is damaged. Delete it and run again.") from None


def discard_tasks(folder: Path) -> None:
    """Delete the kept results, of earlier inputs too, and the folder if nothing else is in it."""
    for path in folder.glob(f"task-{'[0-9a-f]' * 24}.zip"):
        path.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()


def unfinished_folder(out: str | Path) -> Path:
    """Where finished tasks wait until all of ``out`` can be written."""
    return Path(f"{Path(out).resolve()}.unfinished")
