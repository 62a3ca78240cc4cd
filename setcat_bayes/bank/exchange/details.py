"""What comes with each item beside its parameters: answer codes, testlets and attributes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank.checks import is_valid_scale
from setcat_bayes.bank.exchange.columns import Columns
from setcat_bayes.bank.exchange.options import TableOptions, as_floats
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.declarations import is_reversed, key_options
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.spec import code_key, parse_codes, split_list
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

_KNOWN = (
    "dimension", "unit", "text", "model", "itemtype", "codes", "code_scores", "labels",
    "min_category", "reverse", "key", "testlet_sd",
)  # fmt: skip
_SPELLINGS = {header_key(name): name for name in _KNOWN} | {"stid": "unit"}
_NOT_ATTRIBUTES = ("model", "itemtype", "codes", "code_scores", "labels", "min_category")


def details_of(columns: Columns) -> pd.DataFrame:
    """The columns that hold no parameter, as text, with those that we know under our spelling."""
    spread = {name: columns.number(name) for name in ["testlet_sd"] if columns.has(name)}
    frame = columns.table.frame[columns.left].reset_index(drop=True)
    frame = frame.rename(columns=lambda header: _SPELLINGS.get(header_key(header), header))
    frame = frame.loc[:, ~frame.columns.duplicated()]
    for name in frame.columns.intersection(["unit", "reverse", "key", *_NOT_ATTRIBUTES]):
        frame[name] = frame[name].mask(frame[name] == "NA")  # as R writes a blank
    return frame.assign(**spread)


def attributes_of(details: pd.DataFrame) -> pd.DataFrame:
    spent = [*_NOT_ATTRIBUTES, "reverse", "testlet_sd"]
    return details.drop(columns=spent, errors="ignore")


def scale_of(
    cells: Mapping[Any, Any], size: int, options: TableOptions, found: Scale | None
) -> Scale:
    """One item's scale: from its own cells, else the options, else as ``found`` or from 0."""
    given = {name: cell for name, cell in cells.items() if isinstance(cell, str)}
    scale = found or Scale.run(size)
    if "codes" in given or options.codes is not None:
        codes = (
            _list(given["codes"], parse_codes) if "codes" in given else parse_codes(options.codes)
        )
        scale = Scale(codes, tuple(range(len(codes))))
        if "code_scores" in given:
            scale = replace(scale, categories=_list(given["code_scores"], parse_codes))
        elif "key" in given and size == 2:
            right = set(map(code_key, key_options(given["key"])))
            if right <= set(map(code_key, codes)):
                scale = replace(scale, categories=tuple(int(code_key(c) in right) for c in codes))
    elif "min_category" in given or options.first_code is not None:
        scale = Scale.run(size, int(given.get("min_category", options.first_code or 0)))
    if "labels" in given:
        scale = replace(scale, labels=tuple(map(str, _list(given["labels"], split_list))))
    if not is_valid_scale(scale) or scale.n_categories != size:
        raise ValueError(
            f"the item has {size} categories, which the codes {listed(scale.codes)} and their "
            "labels do not match. List one for each category, from the lowest"
        )
    if is_reversed(given.get("reverse")):
        scale = replace(scale, categories=tuple(size - 1 - k for k in scale.categories))
    return scale


def _list(cell: str, plain: Any) -> tuple[Any, ...]:
    """JSON, which exports write because it is exact, or the lists of an items table."""
    return tuple(json.loads(cell) if cell.startswith("[") else plain(cell))


def testlets_of(details: pd.DataFrame, options: TableOptions) -> dict[str, float]:
    """Each unit that has an effect, with its SD."""
    given: Any = options.testlet_sd
    if given is None and ("testlet_sd" not in details or details["testlet_sd"].isna().all()):
        return {}
    if "unit" not in details:
        raise InputError("testlet_sd needs the column unit, which says what items belong together.")
    units = details["unit"].dropna().unique().tolist()
    if given is None:
        stated = details.groupby("unit", sort=False)["testlet_sd"]
        if (several := stated.nunique() > 1).any():
            raise InputError(f"The items of unit {quoted(several.idxmax())} differ in testlet_sd.")
        given = stated.first().dropna()
    named = dict(given) if isinstance(given, Mapping | pd.Series) else dict.fromkeys(units, given)
    if unknown := [unit for unit in named if str(unit) not in units]:
        raise InputError(f"testlet_sd names {listed(unknown)}, but the units are {listed(units)}.")
    spreads: Floats = as_floats(list(named.values()), "testlet_sd")
    if spreads.ndim != 1 or not (np.isfinite(spreads) & (spreads >= 0)).all():
        raise InputError("testlet_sd must be a number of 0 or more, or one for each unit.")
    return dict(zip(map(str, named), spreads.tolist(), strict=True))
