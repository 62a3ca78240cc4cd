"""``setcat design``: booklets for a field trial."""

from pathlib import Path
from typing import Annotated

import typer

from setcat_bayes.cli.options import Overwrite
from setcat_bayes.errors import InputError


def command(
    items: Annotated[
        Path, typer.Argument(metavar="ITEMS", help="The items: item, and dimension or unit if any.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A CSV file, or a workbook (.xlsx).")],
    length: Annotated[int | None, typer.Option(metavar="N", help="Items in a booklet.")] = None,
    linked: Annotated[
        bool, typer.Option("--linked", help="Build a ring of forms that overlap by half.")
    ] = False,
    booklets: Annotated[
        int | None,
        typer.Option(metavar="N", help="How many; by default the fewest that balance."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed, the same design.")] = 0,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of the items file.")] = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Build booklets for a field trial, and report their balance."""
    from setcat_bayes.booklets import balanced_booklets, linked_forms
    from setcat_bayes.data import write_csv, write_workbook
    from setcat_bayes.files import require_free

    if out.resolve() == items.resolve():
        raise InputError(f"{out} is the items file. Choose another name for the design.")
    require_free(out, overwrite=overwrite)
    if linked:
        design = linked_forms(items, length, forms=booklets, seed=seed, encoding=encoding)
    elif length is None:
        raise InputError("Give the number of items in a booklet with --length.")
    else:
        design = balanced_booklets(items, length, booklets=booklets, seed=seed, encoding=encoding)
    if out.suffix.lower() == ".xlsx":
        write_workbook({"booklets": design.table}, out, overwrite=overwrite)
    else:
        write_csv(design.table, out, overwrite=overwrite)
    print(design.summary())
    print(f"Wrote {out}")
