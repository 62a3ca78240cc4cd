"""``setcat export``: write a bank for another program."""

from pathlib import Path
from typing import Annotated

import typer

from setcat_bayes.cli.dropping import DropFlagged, say_left_out
from setcat_bayes.cli.options import BankFile, Exclude, Overwrite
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
    exclude: Exclude = None,
    drop_flagged: DropFlagged = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a bank in the format of another program."""
    from setcat_bayes.bank import Bank
    from setcat_bayes.data.spec import split_list

    loaded = Bank.load(bank)
    dropped = [
        item
        for text in exclude or []
        for item in ([text] if text in loaded.scale_of else split_list(text))
    ]
    flagged = _flagged(bank if bank.is_dir() else bank.parent) if drop_flagged else {}
    dropped = list(dict.fromkeys([*dropped, *filter(flagged.get, flagged)]))
    if dropped:
        loaded = loaded.without(dropped)
    if to.lower() == "bank":
        loaded.save(out, overwrite=overwrite)
        print(f"Wrote {out}.")
    else:
        print(loaded.export(out, to=to, overwrite=overwrite))
    if dropped or drop_flagged:
        say_left_out(dropped, flagged)


def _flagged(folder: Path) -> dict[str, bool]:
    """The flagged items, and whether to drop each: all of them if the table does not say."""
    from setcat_bayes.data import read_table

    if not (folder / "items.csv").exists():
        raise InputError(
            f"--drop-flagged reads the calibration's items.csv, which is not in {folder}. "
            "Name the items with --exclude."
        )
    items = read_table(folder / "items.csv", required=["item", "flags"]).frame
    items = items[items["flags"].notna()]
    marks = items["drop"].fillna("") if "drop" in items else ["true"] * len(items)
    return {item: mark.lower() == "true" for item, mark in zip(items["item"], marks, strict=True)}
