"""What the commands that write a calibration folder share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from setcat_bayes.files import require_free

if TYPE_CHECKING:
    from setcat_bayes.workflow.fit import Fit

_NAMED = 12  # flagged items

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A calibration folder.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write.")]
Method = Annotated[
    str | None,
    typer.Option(
        metavar="nuts|laplace", help="laplace is quicker, and checks itself.  [default: nuts]"
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The random seed.  [default: 1]")]
NoReport = Annotated[
    bool,
    typer.Option("--no-report", help="Skip the report, predictive checks, DIF and LOO."),
]


def fit_and_save(fit: Callable[[], "Fit"], out: Path, *, report: bool, overwrite: bool) -> None:
    """Refuse a taken folder before the long work, then fit, save and say what came of it."""
    require_free(out, overwrite=overwrite)
    from setcat_bayes.workflow.wording import sampling_in_words

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "NUTS did not converge")  # saving says it again
        result = fit()
    print(f"Model: {result.sampling['model']}.")
    result.save(out, report=report, overwrite=overwrite)
    print(sampling_in_words(result.sampling))
    say_verdict(result, full=report)
    print(f"Bank: {out / 'bank.json'}")
    print(f"Report: {out / 'report.html'}" if report else f"For the report: setcat report {out}")


def say_verdict(fit: "Fit", *, full: bool) -> None:
    """The report's headline, and the flagged items with the worst first."""
    from setcat_bayes.diagnostics import Diagnostics
    from setcat_bayes.report.tables import by_concern
    from setcat_bayes.report.verdict import judge

    found = Diagnostics(fit.tables(full=full))
    headline = judge(fit.fitted, fit.responses, found, fit.sampling).headline
    print(f"Verdict{'' if full else ', before curves and DIF are checked'}: {headline}.")
    items = by_concern(found["items"][found["items"]["flags"] != ""])
    if named := list(items["item"] + " (" + items["flags"] + ")"):
        more = f" and {len(named) - _NAMED:,} more" * (len(named) > _NAMED)
        print(f"Flagged in items.csv: {', '.join(named[:_NAMED])}{more}.")
