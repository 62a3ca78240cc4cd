"""The table of R mirt's ``coef(model, simplify = TRUE)$items``, which mirtCAT also reads."""

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.columns import Columns, numbered
from setcat_bayes.bank.exchange.item_values import ItemValues, difficulty_forms, only_one
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.exchange.writing import Written, padded_intercepts, scale_start
from setcat_bayes.data import Source
from setcat_bayes.errors import InputError


def read(source: Source, options: TableOptions) -> ItemValues:
    columns = Columns.open(source, ["a1", "a", "d", "d1", "b", "g", "u"], options.encoding)
    ids = columns.ids()
    stated = zip(columns.models("itemtype"), columns.models(), strict=True)
    models = [itemtype or model for itemtype, model in stated]
    slopes = columns.series("a", gaps=True)
    if columns.has("a") and not slopes.size:
        slopes = columns.number("a")[:, None]
    if not slopes.size:
        raise InputError(columns.table.lacks("a1"))
    columns.refuse(np.isnan(slopes).all(axis=1), "every slope is blank. Fill one in.")
    slopes = np.nan_to_num(slopes)
    columns.require_no_ceiling(columns.number("u"), "u")

    scoring, d0 = columns.series("ak", first=0), columns.number("d0")
    columns.refuse(
        (np.abs(scoring - np.arange(scoring.shape[1])) > 1e-9).any(axis=1),
        "ak0, ak1, ... are not 0, 1, ...: nominal items and other scorings cannot be held.",
    )
    from_b, from_b1 = difficulty_forms(columns, slopes, "Save the table without IRTpars.")
    easiness = columns.number("c")
    columns.refuse(
        ~np.isnan(easiness) & np.isnan(from_b1).all(axis=1),
        "in mirt, c belongs to rating scale items with b1, b2, ... Call a lower asymptote g.",
    )
    shift = np.nan_to_num(easiness)[:, None] * np.arange(1, from_b1.shape[1] + 1)
    intercepts = only_one(
        columns,
        {
            "d": columns.number("d")[:, None],
            "d1": columns.series("d") - np.nan_to_num(d0)[:, None],
            "b": from_b,
            "b1": from_b1 + shift,
        },
    )
    n_steps, n_scored = (~np.isnan(intercepts)).sum(axis=1), (~np.isnan(scoring)).sum(axis=1)
    columns.refuse(
        (n_scored > 0) & (n_scored != n_steps + 1), "the ak and d columns differ in number."
    )
    unsettled = (n_steps > 1) & (n_scored == 0) & np.isnan(d0) & pd.isna(models)
    columns.refuse(
        unsettled & (options.model is None),
        "without ak0 or d0 these may be the boundaries of a graded item, which cannot be held. "
        "If they are steps of a partial credit or rating scale item, say so in a column "
        "itemtype, or with --model gpcm (model='gpcm').",
    )
    return ItemValues.of(
        columns,
        ids=ids,
        slopes=slopes,
        intercepts=intercepts,
        guessing=columns.number("g"),
        models=[options.model if open_ else m for m, open_ in zip(models, unsettled, strict=True)],
    )


def write(bank: Bank) -> Written:
    values, intercepts = bank.values, padded_intercepts(bank)
    stepped = np.array([not model.endswith("pl") for model in bank.item_models])
    table = {"item": bank.items} | numbered("a", values.slopes)
    if not stepped.all():
        parts = {"d": intercepts[:, 1], "g": values.guessing, "u": np.ones(len(stepped))}
        table |= {name: np.where(stepped, np.nan, part) for name, part in parts.items()}
    if stepped.any():
        intercepts[~stepped] = np.nan
        table |= numbered("ak", np.arange(intercepts.shape[1]) + 0 * intercepts, first=0)
        table |= numbered("d", intercepts, first=0)
    types = np.where(stepped, "gpcm", np.where(values.guessing > 0, "3PL", "2PL"))
    return Written(
        pd.DataFrame(table),
        bank,
        item_columns={
            "itemtype": types.tolist(),
            "min_category": [scale_start(scale) for scale in bank.scales],
        },
    )
