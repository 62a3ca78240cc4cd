"""``setcat check``: say what is understood of the inputs, or list every problem in them."""

from pathlib import Path
from typing import Annotated, Any

import typer

from setcat_bayes.cli.options import ItemsFile, PersonsFile, ResponsesFile, reading_options
from setcat_bayes.errors import InputError

_MODEL_NAMES = ("mfrsm", "1pl", "2pl", "3pl", "gpcm")


@reading_options
def command(
    responses: ResponsesFile,
    items: ItemsFile = None,
    persons: PersonsFile = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME|SPEC.toml", help="A spec's [data] table says how to read."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Check responses, and print what was understood."""
    from setcat_bayes.data import describe, read_responses

    spec = _data_table(model) | reading
    checked = read_responses(responses, items=items, persons=persons, spec=spec or None)
    print(describe(checked))
    print("No problems were found.")


def _data_table(model: str | None) -> dict[str, Any]:
    from setcat_bayes.data import DataSpec
    from setcat_bayes.settings import read_toml

    if model is None or model.lower() in _MODEL_NAMES:
        return {}
    if not model.lower().endswith(".toml") and not Path(model).exists():
        raise InputError(
            f"--model {model!r} is not a spec file, or one of {', '.join(_MODEL_NAMES)}."
        )
    table = read_toml(model).get("data", {})
    DataSpec.checked(table, f"{model}, [data]")
    return dict(table)
