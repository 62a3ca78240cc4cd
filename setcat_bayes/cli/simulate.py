"""``setcat simulate``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from setcat_bayes.cli.options import Overwrite
from setcat_bayes.errors import InputError


def command(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for tables and plots.")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local processes.  [default: one per core]")
    ] = None,
    replications: Annotated[
        int | None, typer.Option(min=1, help="Replications, in place of the file's number.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a simulation study, or a batch of calibrations.

    After an interruption, the same command goes on where it stopped.
    """
    from setcat_bayes.settings import read_toml

    options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "overwrite": overwrite}
    if read_toml(study).get("kind") == "batch":
        from setcat_bayes.simulation.batch import run_batch_file

        if replications is not None:
            raise InputError(f"{study} is a batch, which has no --replications.")
        batch = run_batch_file(study, out, **options)
        print(f"{batch}\nThe calibrations are in {out}.")
        batch.require_all_done()
    else:
        from setcat_bayes.simulation.study import simulate

        if replications is not None:
            options["replications"] = replications
        print(f"{simulate(study, out, **options)}\nThe tables and plots are in {out}.")
