"""Many calibrations of one model: one for each country, department or file."""

import json
import re
import shutil
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Responses, responses_digest, write_csv
from setcat_bayes.data.formats import Source
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError, NotConvergedError
from setcat_bayes.files import new_file, new_folder, require_free
from setcat_bayes.settings import Settings, read_toml
from setcat_bayes.simulation.checkpoints import (
    discard_tasks,
    open_result,
    task_file,
    unfinished_folder,
)
from setcat_bayes.simulation.groups import read_groups
from setcat_bayes.simulation.runner import as_finished
from setcat_bayes.workflow.calibrate import calibrate

RESULT = "result.json"


class BatchFile(Settings):
    """The keys of a study file of the kind ``batch``: the arguments of `calibrate_batch`."""

    kind: Literal["batch"]
    responses: str | dict[str, str]
    by: str | None = None
    items: str | None = None
    persons: str | None = None
    model: str | dict[str, Any] = Field(default_factory=dict)  # a name, a spec's file, or its keys
    report: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class BatchResults:
    table: pd.DataFrame  # group, folder, responses, status, message

    def __repr__(self) -> str:
        troubles = self.table[self.table["status"] != "done"]
        lines = [f"{group}: {text}" for group, text in troubles[["group", "message"]].to_numpy()]
        return "\n".join([self.table.drop(columns="message").to_string(index=False), *lines])

    def require_all_done(self) -> None:
        """Raise `InputError` if a group was refused, else `NotConvergedError` if one failed."""
        for status, error in (("refused", InputError), ("not converged", NotConvergedError)):
            if groups := self.table.loc[self.table["status"] == status, "group"].tolist():
                raise error(f"No bank for {listed(groups)}: {status}. See batch.csv.")


def calibrate_batch(
    responses: Source | dict[str, Source],
    out: str | Path,
    *,
    by: str | None = None,
    model: str | Path | ModelSpec | None = None,
    items: Source | None = None,
    persons: Source | None = None,
    report: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    overwrite: bool = False,
    **spec: Any,
) -> BatchResults:
    """Calibrate each group alone, into its own folder within ``out``.

    All the data are checked before the first fit. A group that then fails is marked in the
    result's table, and the others go on. Each bank has its own scale unless the model anchors it.

    Parameters
    ----------
    responses : one table, with ``by``; or each group's name and its table
    by : the column of the responses, or of ``persons``, that names the groups
    model, items, persons, **spec : as in `calibrate`
    report : False skips the reports and their checks
    workers, scheduler : local processes (default: one per core), or a Dask scheduler's address
    """
    require_free(out, overwrite=overwrite)
    sources = responses.values() if isinstance(responses, dict) else [responses]
    for source in (*sources, items, persons, model):
        if isinstance(source, str | Path) and Path(source).is_file():
            _require_outside(Path(source), Path(out))
    resolved = ModelSpec.resolve(model, **spec)
    groups = read_groups(responses, by, items, persons, resolved)
    waiting_room = unfinished_folder(out)
    anchors = resolved.anchors and resolved.anchors.digest
    settings = dict(resolved) | {"anchors": anchors, "report": report}
    stored = {
        name: waiting_room / task_file([name, responses_digest(data), settings])
        for name, data in groups.items()
    }
    waiting = [name for name in groups if not stored[name].exists()]
    finished = as_finished(
        partial(_calibrate, resolved, report),
        [groups[name] for name in waiting],
        workers=workers,
        scheduler=scheduler,
        progress=progress,
        done_before=len(groups) - len(waiting),
    )
    with closing(finished):
        for place, packed in finished:
            with new_file(stored[waiting[place]]) as draft:
                draft.write_bytes(packed)
    with new_folder(out, overwrite=overwrite) as draft:
        table = pd.DataFrame(
            {"group": name, "folder": folder, "responses": len(groups[name])}
            | _unpack(stored[name], draft / folder)
            for name, folder in _folder_names(list(groups)).items()
        )
        write_csv(table, draft / "batch.csv")
    discard_tasks(waiting_room)
    return BatchResults(table)


def run_batch_file(path: str | Path, out: str | Path, **options: Any) -> BatchResults:
    """Run the batch that a TOML file describes. Its paths start from its own folder."""
    batch, folder = BatchFile.checked(read_toml(path), path), Path(path).parent
    model: Any = batch.model
    if isinstance(model, dict):
        if isinstance(model.get("anchors"), str):
            model = model | {"anchors": folder / model["anchors"]}
        model = ModelSpec.checked(model, f"{path}, [model]")
    elif model.lower().endswith(".toml"):
        model = folder / model
    return calibrate_batch(
        folder / batch.responses
        if isinstance(batch.responses, str)
        else {name: folder / file for name, file in batch.responses.items()},
        out,
        by=batch.by,
        model=model,
        items=None if batch.items is None else folder / batch.items,
        persons=None if batch.persons is None else folder / batch.persons,
        report=batch.report,
        **options,
    )


def _require_outside(source: Path, out: Path) -> None:
    if source.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"{out} holds the input {source}, and a group's folder could replace it. "
            "Give the batch a folder of its own."
        )


def _calibrate(spec: ModelSpec, report: bool, responses: Responses) -> bytes:
    """The calibration folder and its result as one archive: workers need no shared disk."""
    exclude = [item for item in spec.exclude if item in responses.item.ids]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "fit"
        folder.mkdir()
        try:
            fit = calibrate(responses, model=spec, exclude=exclude, progress=False)
            with suppress(NotConvergedError):  # its message names the scratch folder
                fit.save(folder, report=report)
            _ = fit.bank
            result = {"status": "done", "message": ""}
        except NotConvergedError as error:
            result = {"status": "not converged", "message": str(error)}
        except InputError as error:
            result = {"status": "refused", "message": str(error)}
        (folder / RESULT).write_text(json.dumps(result))
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


def _unpack(archive: Path, folder: Path) -> dict[str, str]:
    """Write a group's folder, and return its status and message."""
    with open_result(archive) as packed:
        packed.extractall(folder, [name for name in packed.namelist() if name != RESULT])
        return json.loads(packed.read(RESULT))


def _folder_names(groups: list[str]) -> dict[str, str]:
    """Names that are safe on any file system, and differ also where case does not count."""
    names: dict[str, str] = {}
    taken = {"con", "prn", "aux", "nul"} | {
        f"{port}{n}" for port in ("com", "lpt") for n in range(10)
    }
    for group in groups:
        name = stem = re.sub(r"[^\w-]+", "_", group)[:50].strip("_-") or "group"
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names[group] = name
    return names
