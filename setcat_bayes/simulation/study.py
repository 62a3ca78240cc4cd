"""Simulation studies: conditions crossed with methods, over replications."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from setcat_bayes import __version__
from setcat_bayes.bank import Bank
from setcat_bayes.data import write_csv
from setcat_bayes.errors import NotConvergedError
from setcat_bayes.files import new_folder, require_free
from setcat_bayes.settings import read_toml
from setcat_bayes.simulation.checkpoints import Checkpoint, Tables, discard_tasks, unfinished_folder
from setcat_bayes.simulation.plan import make_plan
from setcat_bayes.simulation.replication import replicate
from setcat_bayes.simulation.runner import run_tasks
from setcat_bayes.simulation.summaries import summarise

OPTIONAL_TABLES = ("overlap.csv", "anova.csv", "failures.csv")


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    """``tables`` holds each CSV file of a study's folder under its name."""

    tables: Tables
    factors: tuple[str, ...]  # the columns that name a condition
    record: dict[str, Any]  # what was run

    @property
    def summary(self) -> pd.DataFrame:
        """One row per condition, parameter and method."""
        return self.tables["summary"]

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the tables, the plots and the record of what was run."""
        from setcat_bayes.simulation.plots import save_plots

        with new_folder(folder, overwrite=overwrite, outdated=OPTIONAL_TABLES) as draft:
            for name, table in self.tables.items():
                write_csv(table, draft / f"{name}.csv")
            (draft / "study.json").write_bytes(to_json(self.record, indent=2, fallback=repr))
            save_plots(self.tables, list(self.factors), draft / "plots")

    def __repr__(self) -> str:
        shown = [*self.factors, "parameter", "method", "bias", "rmse", "rmse_se"]
        shown += ["reliability", "coverage", "mean_length", "top_exposure"]
        text = self.summary[shown].to_string(index=False, float_format="{:.3f}".format, na_rep="")
        if "failures" in self.tables:
            text += (
                f"\n{len(self.tables['failures'])} replications are left out because a "
                "calibration did not converge. The table `failures` lists them."
            )
        return text


def simulate(
    study: str | Path | None = None,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = True,
    overwrite: bool = False,
    **keys: Any,
) -> StudyResults:
    """Run a simulation study. The results do not depend on where or in what order it runs.

    >>> simulate(bank="out/bank.json", conditions={"length": [5, 10, 20]}).summary

    Parameters
    ----------
    study : a study's TOML file
    out : a folder for tables and plots. Until the study ends, finished replications wait in
        ``<out>.unfinished``, and the same call goes on from there.
    workers, scheduler : local processes (default: one per core), or a Dask scheduler's address
    checkpoint : a folder of finished replications that is kept, so that more can be added later
    **keys : keys of a study file, which replace the file's. ``bank`` may be a `Bank`.
    """
    if out is not None:
        require_free(out, overwrite=overwrite)
    values = keys if study is None else read_toml(study) | keys
    folder = Path() if study is None else Path(study).parent
    plan = make_plan(values, str(study or "simulate"), folder)
    waiting_room = checkpoint or (out and unfinished_folder(out))
    store = Checkpoint(Path(waiting_room), plan.identity) if waiting_room else None
    measured = run_tasks(
        partial(replicate, plan),
        plan.tasks,
        workers=workers,
        scheduler=scheduler,
        checkpoint=store,
        progress=progress,
    )
    if "accuracy" not in measured:
        raise NotConvergedError(
            f"No replication's calibration converged: {measured['failures']['reason'].iloc[0]}"
        )
    record = {
        "version": __version__,
        "study": {key: repr(v) if isinstance(v, Bank) else v for key, v in values.items()},
        "seed": plan.seed,
        "replications": plan.replications,
        "bank_digest": plan.bank and plan.bank.digest,
    }
    results = StudyResults(summarise(measured, plan.levels), tuple(plan.levels), record)
    if out is not None:
        results.save(out, overwrite=overwrite)
    if store is not None and checkpoint is None:
        discard_tasks(store.folder)
    return results
