"""``setcat import``: make a bank from another program's item parameters."""

from pathlib import Path
from typing import Annotated

import typer

from setcat_bayes.cli.options import Overwrite, option
from setcat_bayes.errors import InputError
from setcat_bayes.files import require_free


def command(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="The item parameters.")],
    layout: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="FORMAT",
            help="mirt, catr, catsim, testdesign or facets; or table (our own columns).",
        ),
    ],
    out: Annotated[Path, option("BANK", "The bank file to write.")],
    items: Annotated[Path | None, option("FILE", "The items' ids, codes and attributes.")] = None,
    population: Annotated[
        Path | None, option("FILE", "The dimensions' covariance matrix, with any means.")
    ] = None,
    model: Annotated[
        str | None, option("NAME", "The item model, where the columns leave it open.")
    ] = None,
    metric: Annotated[float, option("D", "1.7 or 1.702 for the normal metric.")] = 1.0,
    scale: Annotated[
        str | None, option("CODES", "The answer codes of all items, such as 1..5.")
    ] = None,
    first_code: Annotated[int | None, option("N", "The code of the lowest category.")] = None,
    thresholds: Annotated[
        str | None, option("LIST", "Shared thresholds of rating items: --thresholds=-1,0,1.")
    ] = None,
    rater_sd: Annotated[float | None, option("SD", "Raters' spread: makes a rating bank.")] = None,
    ratee_sd: Annotated[float | None, option("SD", "Ratees' spread.")] = None,
    interaction_sd: Annotated[float | None, option("SD", "The rater-by-ratee effect.")] = None,
    item_facet: Annotated[str | None, option("NAME", "Facets: the facet of the items.")] = None,
    encoding: Annotated[str, option("NAME", "The encoding of text files.")] = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Make a bank from the item parameters of another program."""
    from setcat_bayes.bank import Bank
    from setcat_bayes.bank.display import describe
    from setcat_bayes.data.spec import split_list

    require_free(out, overwrite=overwrite)
    try:
        shared = None if thresholds is None else [float(part) for part in split_list(thresholds)]
    except ValueError:
        raise InputError(
            f"--thresholds takes numbers such as -1,0,1, not {thresholds!r}."
        ) from None
    bank = Bank.from_table(
        table,
        layout=layout,
        attributes=items,
        population=population,
        model=model,
        metric=metric,
        codes=scale,
        first_code=first_code,
        thresholds=shared,
        rater_sd=rater_sd,
        ratee_sd=ratee_sd,
        interaction_sd=interaction_sd,
        item_facet=item_facet,
        encoding=encoding,
    )
    bank.save(out, overwrite=overwrite)
    print(*bank.provenance["notes"], f"Wrote {out}: a {describe(bank)}.", sep="\n")
