"""``setcat calibrate``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import setcat_bayes as sb
from setcat_bayes.cli.fitting import Method, NoReport, Out, Seed, fit_and_save
from setcat_bayes.cli.options import (
    Exclude,
    ItemsFile,
    Overwrite,
    PersonsFile,
    ResponsesFile,
    entries,
    reading_options,
)
from setcat_bayes.files import require_apart


@reading_options
def command(
    responses: ResponsesFile,
    out: Out,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|SPEC.toml",
            help="mfrsm, 1pl, 2pl, 3pl, gpcm or a spec. By default the data decide.",
        ),
    ] = None,
    items: ItemsFile = None,
    persons: PersonsFile = None,
    method: Method = None,
    interaction: Annotated[
        str | None,
        typer.Option(metavar="auto|on|off", help="The rater-by-ratee effect.  [default: auto]"),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Groups of people, each with its mean and spread."),
    ] = None,
    covariates: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Columns for the latent regression.")
    ] = None,
    anchors: Annotated[
        Path | None, typer.Option(metavar="BANK", help="Hold this bank's items at its values.")
    ] = None,
    exclude: Exclude = None,
    seed: Seed = None,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Calibrate a bank from ratings or test answers."""
    require_apart(out, responses, items, persons)
    fit_and_save(
        lambda: sb.calibrate(
            responses,
            model,
            items=items,
            persons=persons,
            method=method,
            interaction=interaction,
            group=group,
            covariates=entries(covariates),
            anchors=anchors,
            exclude=entries(exclude),
            seed=seed,
            data=reading,
        ),
        out,
        report=not no_report,
        overwrite=overwrite,
    )
