"""``setcat serve``."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    test: Annotated[Path, typer.Argument(help="The test's TOML file.", metavar="TEST.toml")],
    db: Annotated[
        str | None,
        typer.Option(
            help="An SQLite file or a PostgreSQL URL. By default TEST.sqlite, beside the test.",
            metavar="PATH|URL",
            envvar="SETCAT_DB",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(help="The address that respondents use, behind a proxy.")
    ] = None,
) -> None:
    """Serve an adaptive test or a rating campaign to respondents and platforms."""
    from setcat_bayes.service.server import serve

    serve(test, database=db, host=host, port=port, address=public_url)
