"""Arguments that the commands on a finished bank share."""

from pathlib import Path
from typing import Annotated, Any

import typer

BankFile = Annotated[
    Path, typer.Argument(metavar="BANK", help="A bank file, or a calibration folder.")
]


def option(takes: str, text: str) -> Any:
    return typer.Option(metavar=takes, help=text, show_default=False)
