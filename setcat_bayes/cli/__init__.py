"""The ``setcat`` command. Each command's module imports its work only when it runs."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from setcat_bayes import __version__
from setcat_bayes.errors import InputError, NotConvergedError

# Command name to the module of this package that defines it as `command`.
COMMANDS = {
    "demo": "demo",
    "check": "check",
    "calibrate": "calibrate",
    "report": "report",
    "refit": "refit",
    "score": "score",
    "update": "update",
    "export": "export",
    "import": "import_",
    "design": "design",
    "simulate": "simulate",
    "serve": "serve",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"setcat {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Calibrate item banks, and give adaptive tests from them."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit status: 0 done, 2 bad input or usage, 3 not converged."""
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # or the exit would walk them all
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_options,
    )
    for name, module in COMMANDS.items():
        app.command(name)(import_module(f"{__name__}.{module}").command)
    try:
        app(arguments, prog_name="setcat")
    except (InputError, NotConvergedError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(3 if isinstance(error, NotConvergedError) else 2)
