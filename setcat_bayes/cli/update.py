"""``setcat update``."""

from typing import Any

import setcat_bayes as sb
from setcat_bayes.cli.fitting import Folder, Method, NoReport, Out, Seed, fit_and_save
from setcat_bayes.cli.options import (
    ItemsFile,
    Overwrite,
    PersonsFile,
    ResponsesFile,
    reading_options,
)
from setcat_bayes.files import require_apart


@reading_options
def command(
    folder: Folder,
    responses: ResponsesFile,
    out: Out,
    items: ItemsFile = None,
    persons: PersonsFile = None,
    method: Method = None,
    seed: Seed = None,
    no_report: NoReport = False,
    overwrite: Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Add a wave: free drifted items, calibrate new ones, keep the scale."""
    require_apart(out, responses, items, persons)
    fit_and_save(
        lambda: sb.update(
            folder, responses, items=items, persons=persons, method=method, seed=seed, data=reading
        ),
        out,
        report=not no_report,
        overwrite=overwrite,
    )
