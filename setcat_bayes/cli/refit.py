"""``setcat refit``."""

from typing import Annotated

import typer

import setcat_bayes as sb
from setcat_bayes.cli.fitting import (
    Exclude,
    Folder,
    Method,
    NoReport,
    Out,
    Seed,
    fit_and_save,
    listed,
)
from setcat_bayes.cli.options import Overwrite


def command(
    folder: Folder,
    out: Out,
    drop_flagged: Annotated[
        bool, typer.Option("--drop-flagged", help="Leave out the items that the report advises to.")
    ] = False,
    exclude: Exclude = None,
    method: Method = None,
    seed: Seed = None,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
) -> None:
    """Calibrate a folder's responses again, without some items."""

    def refit() -> "sb.Fit":
        earlier = sb.Fit.load(folder)
        dropped = [*(listed(exclude) or []), *(earlier.flagged_items if drop_flagged else [])]
        print(f"Left out: {', '.join(dropped) or 'no item'}.")
        return earlier.refit(exclude=dict.fromkeys(dropped), method=method, seed=seed)

    fit_and_save(refit, out, report=not no_report, overwrite=overwrite)
