"""A bank from a table of parameters and the files that go with it."""

import os
from pathlib import Path

import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.assembly import assemble
from setcat_bayes.bank.exchange.columns import Columns
from setcat_bayes.bank.exchange.details import details_of
from setcat_bayes.bank.exchange.formats import Format, format_named
from setcat_bayes.bank.exchange.item_values import ItemValues
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.exchange.side_files import path_beside, read_population
from setcat_bayes.data import Source
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

_CODING = ("codes", "code_scores", "labels", "min_category")


def import_bank(
    source: Source,
    layout: str,
    options: TableOptions,
    *,
    attributes: Source | None = None,
    population: Source | None = None,
) -> Bank:
    """Options outrank the side files, and those outrank what the table suggests."""
    form, notes = format_named(layout), []
    if options.thresholds is not None and form is not format_named("table"):
        raise InputError("thresholds go with the layout 'table'; other layouts hold their own.")
    if options.ratee_sd is not None and options.covariance is not None:
        raise InputError("Give either ratee_sd or covariance, not both.")
    if isinstance(source, str | os.PathLike):
        source = form.file_at(Path(source))
        beside = {"items": attributes, "population": population}
        for part in [part for part, given in beside.items() if given is None]:
            if source.is_file() and (path := path_beside(source, part)).is_file():
                beside[part] = path
                notes.append(f"Also read {path.name}.")
        attributes, population = beside.values()
    if population is not None:
        options = options.filled_from(read_population(population, options.encoding))
    found = form.read(source, options)
    details = pd.DataFrame(index=range(len(found.slopes)))
    if found.rest is not None:
        details = details_of(found.rest)
        if others := details.columns.difference(["unit", "text", "dimension"], sort=False).tolist():
            notes.append(f"Not read as parameters: the columns {listed(others)}.")
    ids = found.ids or [f"item{j + 1}" for j in range(len(details))]
    if attributes is not None:
        ids, more = _side_details(attributes, found, form, options.encoding)
        recoded = options.codes is not None or options.first_code is not None
        outranked = [*details.columns, *(_CODING if recoded else ())]
        details = pd.concat([more.drop(columns=outranked, errors="ignore"), details], axis=1)
    elif found.ids is None:
        notes.append("The table has no ids, so the items are called item1, item2, ...")
    found.notes[:0] = notes
    details.index = pd.Index(ids, dtype="str", name="item")
    return assemble(found, details, options.filled_from(found.implied))


def _side_details(
    source: Source, found: ItemValues, form: Format, encoding: str
) -> tuple[list[str], pd.DataFrame]:
    """The items' ids and further columns: matched by id, or by row where the table has none."""
    columns = Columns.open(source, ["model", "unit", "stid"], encoding)
    ids, name = columns.ids(), columns.table.name
    if ids is None:
        raise InputError(columns.table.lacks("item"))
    details = details_of(columns)
    row_numbers = [str(row) for row in range(1, len(found.slopes) + 1)]  # R's default row names
    unnamed = found.ids is None or (found.ids == row_numbers and not set(row_numbers) <= set(ids))
    if unnamed and len(ids) != len(found.slopes):
        raise InputError(
            f"{found.name} has {len(found.slopes)} items and no ids, and {name} has {len(ids)}. "
            "They are matched by row, so give both the same rows."
        )
    if unnamed or found.ids == [form.label(item) for item in ids]:
        return ids, details
    place_of = {form.label(item): place for place, item in enumerate(ids)}
    for j, item in enumerate(found.ids or ()):
        if item not in place_of:
            raise InputError(f"{found.where(j)}: item {quoted(item)} is not in {name}. Add it.")
    places = [place_of[item] for item in found.ids or ()]
    return [ids[place] for place in places], details.iloc[places].reset_index(drop=True)
