"""The matrices of catR and catsim: one dimension, numbers only, and ``d`` an upper asymptote."""

import re
from collections.abc import Container

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.conversions import locations_and_thresholds, without_rounding_noise
from setcat_bayes.bank.exchange.columns import Columns, numbered
from setcat_bayes.bank.exchange.item_values import ItemValues, from_steps
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.exchange.writing import Written, refuse_items, slopes_and_steps
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data import Source
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError

_EXPECTED = ["a", "b", "c", "d", "alphaj", "deltaj1", "lambdaj", "delta1"]
_CATSIM_COLUMNS = {1: "b", 2: "ab", 3: "abc", 4: "abcd", 5: "abcdr"}  # r: exposure rates
_NOT_BY_POSITION = re.compile(r"a|d|[abd]\d+|(delta|alpha|lambda)j?\d*|intercept")
_OTHER_MODELS = re.compile(r"betaj\d+|bj|alpha\d+")


def read_catsim(source: Source, options: TableOptions) -> ItemValues:
    columns = Columns.open(source, _EXPECTED, options.encoding)
    return _dichotomous(columns, columns.ids(), _CATSIM_COLUMNS)


def read_catr(source: Source, options: TableOptions) -> ItemValues:
    columns = Columns.open(source, _EXPECTED, options.encoding)
    ids, model = columns.ids(), header_key(options.model or "")
    if any(_OTHER_MODELS.fullmatch(header_key(name)) for name in columns.left) or model in (
        "grm",
        "mgrm",
        "nrm",
    ):
        raise InputError(
            f"{columns.table.name} holds graded or nominal items, which cannot be held. Of "
            "catR's models, the dichotomous ones, PCM, GPCM and RSM can."
        )
    if columns.has("lambdaj"):
        model, first, steps = "rsm", columns.number("lambdaj"), columns.series("delta")
    elif columns.has("deltaj1"):
        model = "gpcm" if columns.has("alphaj") else "pcm"
        first, steps = columns.number("alphaj"), columns.series("deltaj")
    elif model in ("pcm", "gpcm", "rsm"):
        headers = _numeric(columns)
        first = np.ones(len(columns)) if model == "pcm" else columns.number(headers.pop(0))
        steps = columns.stacked(headers)
    else:
        return _dichotomous(columns, ids, [4])
    slope = first if model == "gpcm" else np.ones(len(columns))
    intercepts = from_steps(slope, steps + (first[:, None] if model == "rsm" else 0.0))
    columns.refuse(np.isnan(intercepts).all(axis=1), "a parameter is blank. Fill it in.")
    return ItemValues.of(columns, ids=ids, slopes=slope[:, None], intercepts=intercepts)


def write_catsim(bank: Bank) -> Written:
    slope, steps = slopes_and_steps(bank, "catsim")
    refuse_items(bank, bank.n_categories > 2, "catsim knows only items with two categories")
    refuse_items(bank, slope < 0, "catsim accepts no negative slope")
    return Written(_four_columns(bank, slope, steps), bank)


def write_catr(bank: Bank) -> Written:
    slope, steps = slopes_and_steps(bank, "catR")
    if steps.shape[1] == 1:
        return Written(_four_columns(bank, slope, steps), bank, notes=[_catr_call("NULL")])
    refuse_items(
        bank,
        bank.values.guessing > 0,
        "catR has one model for a whole bank, and no guessing beside partial credit items",
    )
    if set(bank.item_models) == {"rsm"} and not np.isnan(steps).any():
        parts = locations_and_thresholds(bank.values.intercepts, bank.n_categories)
        delta, tau = map(without_rounding_noise, parts)
        model, table = "RSM", {"lambdaj": delta} | numbered("delta", tau[:, : steps.shape[1]])
    elif (slope == 1).all():
        model, table = "PCM", numbered("deltaj", steps)
    else:
        model, table = "GPCM", {"alphaj": slope} | numbered("deltaj", steps)
    return Written(pd.DataFrame(table), bank, notes=[_catr_call(f'"{model}"')])


def _catr_call(model: str) -> str:
    return f"In catR, pass model = {model} and D = 1. Its categories count from 0."


def _four_columns(bank: Bank, slope: Floats, steps: Floats) -> pd.DataFrame:
    return pd.DataFrame({"a": slope, "b": steps[:, 0], "c": bank.values.guessing, "d": 1.0})


def _numeric(columns: Columns) -> list[str]:
    """The parameters' columns: all but a last one of content labels."""
    headers = columns.left
    if headers and columns.table.frame[headers[-1]].str.contains(r"(?i)^(?!na)[^\W\d]").any():
        headers.pop()
    if not headers:
        raise InputError(f"{columns.table.name} has no column of numbers.")
    return headers


def _dichotomous(columns: Columns, ids: list[str] | None, counts: Container[int]) -> ItemValues:
    if columns.has("b"):
        headers = {name: name for name in "abcd" if columns.has(name)}
        # Both programs go by position, so a leading column under another name is the slope.
        if "a" not in headers and columns.table.find("b") in columns.left[1:2]:
            headers["a"] = columns.left[0]
        after = columns.left[columns.left.index(str(columns.table.find("b"))) + 1 :]
        for name, header in zip("cd", after, strict=False):
            if name not in headers and header_key(header) in ("g", "u", "guess", "guessing"):
                headers[name] = header
    else:
        found = _numeric(columns)
        if named := [name for name in found if _NOT_BY_POSITION.fullmatch(header_key(name))]:
            raise InputError(
                f"{columns.table.name} has {listed(named)} but no column b, like a table of "
                "another program. Name that program, or call the columns a, b, c, d."
            )
        if len(found) not in counts:
            raise InputError(
                f"{columns.table.name} has the columns {listed(found)}, where a, b, c, d were "
                "expected. For partial credit items from catR, name the model with --model."
            )
        headers = dict(zip(_CATSIM_COLUMNS[len(found)], found, strict=True))
    values = {name: columns.number(header) for name, header in headers.items()}
    columns.refuse(np.isnan(list(values.values())).any(axis=0), "a parameter is blank.")
    columns.require_no_ceiling(values.get("d", np.ones(len(columns))), "d")
    slope = values.get("a", np.ones(len(columns)))
    return ItemValues.of(
        columns,
        ids=ids,
        slopes=slope[:, None],
        intercepts=from_steps(slope, values["b"][:, None]),
        guessing=values.get("c"),
    )
