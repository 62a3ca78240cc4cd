"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

ResponsesFile = Annotated[
    Path,
    typer.Argument(
        metavar="RESPONSES", help="Long or wide: CSV, TSV, Excel, SPSS, Stata, SAS or Parquet."
    ),
]
ItemsFile = Annotated[
    Path | None,
    typer.Option("--items", metavar="FILE", help="The items: item, dimension, unit, text..."),
]
PersonsFile = Annotated[
    Path | None,
    typer.Option("--persons", metavar="FILE", help="The people: person, covariates, groups."),
]
BankFile = Annotated[
    Path, typer.Argument(metavar="BANK", help="A bank file, or a calibration folder.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="LIST", help="Items to leave out, split by commas.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]

# A key of `DataSpec`, what its option takes, and its help.
_READING = {
    "person": ("COLUMN", "The column of people who took a test."),
    "rater": ("COLUMN", "The column of those who rate, such as students."),
    "ratee": ("COLUMN", "The column of those rated, such as teachers."),
    "evaluation": ("COLUMN", "What the rows of one anonymous evaluation share."),
    "item": ("COLUMN", "The column of item ids in a long table."),
    "score": ("COLUMN", "The column of scores in a long table."),
    "facets": ("LIST", "Further id columns, such as course; in a test, covariates."),
    "item_columns": ("LIST", "The items to read; * stands for any text, as in Q*."),
    "ignore": ("LIST", "Columns or items to leave out."),
    "scale": ("CODES", 'The answers from lowest to highest: 1..5, or "never|often|always".'),
    "reverse": ("LIST", "Reverse-keyed items."),
    "missing": ("CODES", "Codes that mean no answer, such as 9,99."),
    "omitted": ("CODES", "Codes for an item that was seen and skipped."),
    "omitted_as": ("missing|wrong", "How omitted answers count.  [default: missing]"),
    "not_reached": ("CODES", "Codes for an item that was not reached."),
    "not_reached_as": ("missing|wrong", "How items not reached count.  [default: missing]"),
    "duplicates": ("refuse|first|last", "Which of repeated answers to keep.  [default: refuse]"),
    "encoding": ("NAME", "The encoding of text files, such as cp1252.  [default: utf-8]"),
    "sheet": ("NAME", "The sheet of a workbook that holds the responses."),
    "keep_identities": (None, "Keep names and addresses that serve as ids in the outputs."),
}


def option(takes: str, text: str) -> Any:
    return typer.Option(metavar=takes, help=text, show_default=False)


def entries(given: list[str] | None) -> list[str] | None:
    """A list may be given in one option, split by commas or bars, or by repeating the option."""
    from setcat_bayes.data.spec import split_list

    return given and [entry for text in given for entry in split_list(text)]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading responses to a command.

    The command's parameter ``reading`` receives those that were given, as keys of `DataSpec`.
    """

    @wraps(command)
    def with_reading(**arguments: Any) -> None:
        given = {key: value for key in _READING if (value := arguments.pop(key))}
        command(**arguments, reading={key: _setting(key, value) for key, value in given.items()})

    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    parameters = [*own, *map(_parameter, _READING)]
    with_reading.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_reading


def _parameter(key: str) -> inspect.Parameter:
    takes, text = _READING[key]
    kind: Any = {None: bool, "LIST": list[str] | None, "CODES": list[str] | None}.get(
        takes, str | None
    )
    declared = typer.Option(f"--{key.replace('_', '-')}", metavar=takes, help=text)
    return inspect.Parameter(
        key,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if takes is None else None,
        annotation=Annotated[kind, declared],
    )


def _setting(key: str, value: Any) -> Any:
    if not isinstance(value, list):
        return value
    listed = entries(value) or []
    # As text, so that "1..5" is read as a run; the last bar keeps a label's commas whole.
    return "|".join(listed) + "|" if _READING[key][0] == "CODES" else listed
