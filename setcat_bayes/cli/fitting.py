"""What the commands that write a calibration folder share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from setcat_bayes.files import require_free

if TYPE_CHECKING:
    from setcat_bayes.workflow.fit import Fit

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
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="LIST", help="Items to leave out, split by commas.")
]


def listed(values: list[str] | None) -> list[str] | None:
    from setcat_bayes.data.spec import split_list

    return values and [entry for text in values for entry in split_list(text)]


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
    items = result.tables(full=report)["items"]
    if flagged := items.loc[items["flags"] != "", "item"].tolist():
        more = f" and {len(flagged) - 12} more" * (len(flagged) > 12)
        print(f"Flagged in items.csv: {', '.join(flagged[:12])}{more}.")
    print(f"Bank: {out / 'bank.json'}")
    print(f"Report: {out / 'report.html'}" if report else f"For the report: setcat report {out}")
