"""``setcat export``: write a bank for another program."""

from pathlib import Path
from typing import Annotated

import typer

from setcat_bayes.cli.bank_options import BankFile
from setcat_bayes.cli.options import Overwrite
from setcat_bayes.errors import InputError


def command(
    bank: BankFile,
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT",
            help="mirt, catr, catsim, testdesign or facets; table (our own columns) or bank.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The file to write. Side files go beside it.")
    ],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Items to leave out.")
    ] = None,
    drop_flagged: Annotated[
        bool,
        typer.Option("--drop-flagged", help="Leave out the items flagged in the bank's items.csv."),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a bank in the format of another program."""
    from setcat_bayes.bank import Bank
    from setcat_bayes.data.spec import split_list
    from setcat_bayes.data.wording import listed

    loaded = Bank.load(bank)
    dropped = [
        item
        for text in exclude or []
        for item in ([text] if text in loaded.scale_of else split_list(text))
    ]
    if drop_flagged:
        dropped += _flagged(bank if bank.is_dir() else bank.parent)
    if dropped:
        loaded = loaded.without(dict.fromkeys(dropped))
    if to.lower() == "bank":
        loaded.save(out, overwrite=overwrite)
        print(f"Wrote {out}.")
    else:
        print(loaded.export(out, to=to, overwrite=overwrite))
    if dropped or drop_flagged:
        print(f"Left out: {listed(dict.fromkeys(dropped), 30) or 'nothing'}.")


def _flagged(folder: Path) -> list[str]:
    from setcat_bayes.data import read_table

    if not (folder / "items.csv").exists():
        raise InputError(
            f"--drop-flagged reads the calibration's items.csv, which is not in {folder}. "
            "Name the items with --exclude."
        )
    items = read_table(folder / "items.csv", required=["item", "flags"]).frame
    return list(items.loc[items["flags"].notna(), "item"])
