"""The option ``--drop-flagged``, and what is said of the items that are left out."""

from collections.abc import Collection, Iterable
from typing import Annotated

import typer

DropFlagged = Annotated[
    bool,
    typer.Option(
        "--drop-flagged", help="Leave out the flagged items that items.csv marks in 'drop'."
    ),
]


def say_left_out(dropped: Collection[str], flagged: Iterable[str]) -> None:
    from setcat_bayes.data.wording import listed

    print(f"Left out: {listed(dropped, 30) or 'no item'}.")
    if kept := [item for item in flagged if item not in dropped]:
        print(
            f"Flagged but kept: {listed(kept, 30)}. Their DIF is moderate or widespread, or each "
            "is the best of a dependent set. To leave them out too, use --exclude."
        )
