"""Our own layout: the parameter columns of items.csv."""

import re
from dataclasses import replace

import numpy as np

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.columns import Columns
from setcat_bayes.bank.exchange.item_values import (
    ItemValues,
    difficulty_forms,
    from_steps,
    only_one,
)
from setcat_bayes.bank.exchange.options import TableOptions, as_floats
from setcat_bayes.bank.exchange.writing import Written
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.bank.summary import summarise_items
from setcat_bayes.data import Source, dimensions_of
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.limits import MAX_DIMENSIONS, require_within
from setcat_bayes.data.side_tables import respelled
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

_SD_COLUMN = re.compile(r"(a|a_.+|b\d*|c|d\d*|delta|tau\d+)_sd", re.IGNORECASE)
# Taken for attributes, these would silently change the model.
_FOREIGN = re.compile(
    r"a\d+|ak\d+|[bd]0|g|u|alphaj?|slopes?|discrimination|guess(ing)?|difficulty\d+|par\d+"
)


def read(source: Source, options: TableOptions) -> ItemValues:
    columns = Columns.open(source, ["a", "b", "b1", "d", "delta", "dimension"], options.encoding)
    ids, models = columns.ids(), columns.models()
    if ids is None:
        raise InputError(columns.table.lacks("item"))
    for header in columns.left:
        if _SD_COLUMN.fullmatch(header) and columns.has(header[:-3]):
            columns.take(header)
        elif _FOREIGN.fullmatch(header.lower()):
            raise InputError(
                f"{columns.table.name} has the column {quoted(header)}, which looks like another "
                "program's parameter. Name that program (layout= in Python, --from on the command "
                "line), or rename the columns: a, b or b1, b2, ..., and c."
            )
    dimensions, slopes = _slopes(columns, models, options)
    is_rating = columns.has("delta") or options.thresholds is not None
    if is_rating:
        intercepts = from_steps(np.ones(len(columns)), _rating_steps(columns, options))
    else:
        from_b, from_b1 = difficulty_forms(columns, slopes, "Give its intercept d.")
        forms = {"b": from_b, "b1": from_b1}
        forms |= {"d": columns.number("d")[:, None], "d1": columns.series("d")}
        intercepts = only_one(columns, forms)
    return ItemValues.of(
        columns,
        ids=ids,
        slopes=slopes,
        intercepts=intercepts,
        guessing=columns.number("c"),
        models=models,
        dimensions=dimensions,
        is_rating=is_rating,
    )


def write(bank: Bank) -> Written:
    # Shared thresholds, too, go beside each item.
    spelled_out = replace(bank, item_models=("pcm",) * len(bank.items)) if bank.is_rating else bank
    summary = summarise_items(spelled_out, bank.values.map(lambda part: part[None]))
    spreads = [name for name in summary if _SD_COLUMN.fullmatch(name) and name[:-3] in summary]
    return Written(summary.drop(columns=spreads).assign(model=bank.item_models), bank)


def _slopes(
    columns: Columns, models: list[str | None], options: TableOptions
) -> tuple[tuple[str, ...], Floats]:
    named = [dimensions_of(cell) for cell in columns.text("dimension")]
    headers = {header[2:]: header for header in columns.left if re.match(r"[aA]_.", header)}
    listed_names = [name for names in named for name in names]
    dimensions = options.dimensions or tuple(dict.fromkeys(listed_names))
    by_key = {header_key(name): name for name in dimensions}
    headers = {by_key.get(header_key(name), name): header for name, header in headers.items()}
    if options.dimensions is None:
        dimensions = tuple(dict.fromkeys([*dimensions, *headers])) or ("theta",)
    if unknown := [
        name for name in dict.fromkeys([*listed_names, *headers]) if name not in dimensions
    ]:
        raise InputError(
            f"{columns.table.name} has items on {listed(unknown)}, but covariance is labelled "
            f"{listed(dimensions)}. Use the same names in both."
        )

    require_within(columns.table.name, len(dimensions), MAX_DIMENSIONS, "dimensions")
    if twins := next(iter(respelled(dimensions).items()), None):
        raise InputError(f"{columns.table.name} has both {listed(twins[::-1])}. Use one spelling.")

    slopes = np.full((len(columns), len(dimensions)), np.nan)
    for name, header in headers.items():
        slopes[:, dimensions.index(name)] = columns.number(header)
    spelled_out, a = ~np.isnan(slopes).all(axis=1), columns.number("a")
    columns.refuse(spelled_out & ~np.isnan(a), "give either a or a_<dimension>, not both.")
    rasch = np.array(
        [header_key(model or "") in ("1pl", "rasch", "pcm", "rsm") for model in models]
    )
    a = np.where(np.isnan(a) & (rasch | (not headers and not columns.has("a"))), 1.0, a)
    columns.refuse(~spelled_out & np.isnan(a), "the slope is blank. Fill it in.")
    on = np.array([[name in (names or dimensions) for name in dimensions] for names in named])
    columns.refuse(
        ~spelled_out & (on.sum(axis=1) != 1),
        f"name one of {listed(dimensions)} in the column dimension, or give the item's slopes "
        "in columns a_<dimension>.",
    )
    slopes = np.where(spelled_out[:, None], np.nan_to_num(slopes), np.where(on, a[:, None], 0.0))
    columns.refuse(((slopes != 0) & ~on).any(axis=1), "a slope is on a dimension not named here.")
    return dimensions, slopes


def _rating_steps(columns: Columns, options: TableOptions) -> Floats:
    if not columns.has("delta") and not columns.has("b"):
        raise InputError(columns.table.lacks("delta"))
    delta = columns.number("delta" if columns.has("delta") else "b")
    columns.refuse(np.isnan(delta), "the item's location is blank. Fill it in.")
    own = columns.series("tau")
    shared = as_floats([] if options.thresholds is None else options.thresholds, "thresholds")
    if shared.ndim != 1 or not np.isfinite(shared).all():
        raise InputError(f"thresholds must be a list of numbers, got {options.thresholds!r:.80}.")
    lacking = np.isnan(own).all(axis=1)
    if lacking.any() and not len(shared):
        raise InputError(
            f"{columns.table.where(lacking.argmax())}: a rating item needs thresholds. Give them "
            "as thresholds= (--thresholds), or in columns tau1, tau2, ...; two categories have "
            "the one threshold 0."
        )
    shared_by_row = np.where(lacking[:, None], shared, np.nan)
    return delta[:, None] + only_one(columns, {"tau1": own, "thresholds": shared_by_row})
