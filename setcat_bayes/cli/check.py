"""``setcat check``: say what is understood of the inputs, or list every problem in them."""

from typing import Annotated, Any

import typer

from setcat_bayes.cli.options import ItemsFile, PersonsFile, ResponsesFile, reading_options


@reading_options
def command(
    responses: ResponsesFile,
    items: ItemsFile = None,
    persons: PersonsFile = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME|SPEC.toml", help="Read as this model or spec would."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Check responses, and print what was understood."""
    from setcat_bayes.data import describe, read_responses

    if model is None:
        checked = read_responses(responses, items=items, persons=persons, spec=reading or None)
    else:  # a spec's facets and anchors also bear on the reading, but are slower to import
        from setcat_bayes.calibration.spec import ModelSpec
        from setcat_bayes.workflow.calibrate import checked_responses

        spec = ModelSpec.resolve(model, data=reading)
        checked = checked_responses(responses, spec, items=items, persons=persons)
    print(describe(checked))
    print("No problems were found.")
