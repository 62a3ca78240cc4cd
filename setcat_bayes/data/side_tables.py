"""The items table and the persons table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from setcat_bayes.data.cells import Column, header_key, is_missing_word, matching, point_form
from setcat_bayes.data.formats import Source, read_table
from setcat_bayes.data.ids import first_places, hide_identities, id_column
from setcat_bayes.data.layout import PERSON_HEADERS
from setcat_bayes.data.limits import MAX_DIMENSIONS, MAX_ITEMS, require_within
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.privacy import is_address, is_personal
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, listed, quoted

CODING_COLUMNS = ("codes", "labels", "key", "reverse")
_TEXT_COLUMNS = ("dimension", "unit", "text", *CODING_COLUMNS)
_CODE = r"^\pL$|^[0-9]+\pL$|^\pL+[0-9]+$"  # grade K, class 12b, school S3
_IN_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}([.,'\pZ][0-9]{3})+([.,][0-9]+)?$"
_MOST_LEVELS = 1000  # that are compared for their spelling


@dataclass(frozen=True)
class SideTable:
    """Text columns indexed by id, with each id's row number for messages."""

    name: str
    frame: pd.DataFrame
    rows: pd.Series = field(repr=False)

    def where(self, id_: str) -> str:
        return f"{self.name}, row {self.rows[id_]}"


def dimensions_of(cell: object) -> tuple[str, ...]:
    """The dimensions that a cell of the column ``dimension`` names; none if it is blank."""
    if not isinstance(cell, str):
        return ()
    return tuple(dict.fromkeys(name.strip() for name in cell.split("+") if name.strip()))


def respelled(names: Iterable[str]) -> dict[str, str]:
    """Each name that only spells an earlier one in another way, with that earlier name."""
    first: dict[str, str] = {}
    earlier = {name: first.setdefault(header_key(name).strip(".,;"), name) for name in names}
    return {name: other for name, other in earlier.items() if name != other}


def read_items(source: Source, *, encoding: str = "utf-8") -> pd.DataFrame:
    """The attributes in an items table, as text, indexed by item in the table's order."""
    findings = Findings()
    items = open_items(source, DataSpec.model_construct(encoding=encoding), findings)
    findings.stop_on_problems()
    return attributes_of(items)


def attributes_of(items: SideTable) -> pd.DataFrame:
    # The key stays: it also tells how to score the options of an item calibrated as 0 and 1.
    return items.frame.drop(columns=["codes", "labels", "reverse"], errors="ignore")


def open_items(source: Source, spec: DataSpec, findings: Findings) -> SideTable:
    table = read_table(
        source,
        optional=["item", *_TEXT_COLUMNS, *filter(None, [spec.item])],
        name="The items table",
        encoding=spec.encoding,
        usual_sheet="items",
    )
    require_within(table.name, len(table), MAX_ITEMS, "items")
    header = _id_header(table, ["item", spec.item, "item id"], findings)
    items = _indexed(table, header, id_column(table, header, findings), "item", findings)
    if not len(table):
        findings.problem(f"{table.name} lists no items.")
    if "dimension" in items.frame:
        _check_dimensions(items, findings)
    return items


def open_persons(source: Source, spec: DataSpec, id_name: str, findings: Findings) -> SideTable:
    """``id_name`` is the header of the ids in the responses, which this table may use as well."""
    usual = ["person", id_name, spec.person, *PERSON_HEADERS]
    table = read_table(
        source,
        optional=list(filter(None, usual[:3])),
        name="The persons table",
        encoding=spec.encoding,
        usual_sheet="persons",
    )
    header = _id_header(table, usual, findings)
    ids = id_column(table, header, findings)
    if not spec.keep_identities:
        ids = hide_identities(ids, id_name, Findings())
    ignored = Names(table.names).matching_any(spec.ignore)
    personal = [n for n in table.names if n not in (header, *ignored) and _identifies(table, n)]
    if personal:
        findings.note(
            f"Columns of the persons table that could identify people are not kept: "
            f"{listed(personal)}."
        )
    return _indexed(table, header, ids, "person", findings, [*ignored, *personal])


def _id_header(table: Table, names: list[str | None], findings: Findings) -> str:
    found = next(filter(None, map(table.find, filter(None, [*names, "Unnamed: 0"]))), None)
    if found is None:
        findings.problem(f"{table.lacks(str(names[0]))} Give the column of ids that name.")
        findings.stop_on_problems()
    return str(found)


def _identifies(table: Table, header: str) -> bool:
    column = table.labelled(header)
    if is_personal(header) or is_address(column.texts).any():
        return True
    # Words that differ from person to person are no covariate, and are probably names.
    words = matching(column.texts, r"\pL{2}")
    return bool(words.sum() > max(20, 0.9 * column.counts.sum()))


def _indexed(
    table: Table,
    header: str,
    ids: Column,
    role: str,
    findings: Findings,
    dropped: list[str] | None = None,
) -> SideTable:
    places = np.flatnonzero(ids.index >= 0)
    first = places[first_places(ids.index[places].astype(np.int64), len(ids.texts))]
    findings.each(
        places[first[ids.index[places]] != places],
        lambda place: (
            f"{table.where(place)}: {role} {quoted(ids.at(place))} is already in row "
            f"{table.rows[first[ids.index[place]]]}. Keep one of the two."
        ),
    )
    columns = {
        name: text_values(table, name, findings if role == "person" else None).to_pandas()
        for name in table.names
        if name not in (header, *(dropped or ())) and not header_key(name).startswith("unnamed:")
    }
    frame = pd.DataFrame(columns, index=pd.Index(ids.to_pandas(), name=role))
    kept = np.sort(first)
    return SideTable(table.name, frame.iloc[kept], pd.Series(table.rows[kept], frame.index[kept]))


def text_values(table: Table, header: str, findings: Findings | None) -> Column:
    """Text with R's NA made blank, and with numbers in the form that Python reads.

    With ``findings``, stray text among numbers is a problem: it would make a covariate's every
    value a level of its own.
    """
    column = table.labelled(header)
    absent = is_missing_word(column.texts)
    others = column.blanking(absent)
    texts, clear = point_form(others.texts, decimal_comma=table.decimal_comma)
    if header not in _TEXT_COLUMNS and clear.any():
        if clear.all():
            return others.with_texts(texts)
        mostly = others.counts[clear].sum() > 0.9 * others.counts.sum() and clear.sum() > 10
        if findings and mostly and not matching(others.texts, _CODE)[~clear].all():
            table.numbers(header, findings)
    if findings and not clear.all():
        if (clear | matching(others.texts, _IN_THOUSANDS)).all():
            table.numbers(header, findings)
        elif len(others.texts) <= _MOST_LEVELS and (
            twins := respelled(others.texts.filter(~clear).to_pylist())
        ):
            findings.note(
                f"Some values of {quoted(header)} look alike but are read as different: "
                f"{listed(next(iter(twins.items())))}. If they are the same, spell them the same."
            )
    # "None" is a level like any other, and among two-letter codes NA is Namibia.
    if len(others.texts) and matching(others.texts, "^[A-Z]{2}$").all():
        return column
    return column.blanking(matching(column.texts, r"^(NA|NaN|nan|NULL|<NA>|\.)$"))


def _check_dimensions(items: SideTable, findings: Findings) -> None:
    named = {item: dimensions_of(cell) for item, cell in items.frame["dimension"].items()}
    dimensions = list(dict.fromkeys(name for names in named.values() for name in names))
    require_within(items.name, len(dimensions), MAX_DIMENSIONS, "dimensions")
    if not dimensions:
        del items.frame["dimension"]
        return
    findings.each(
        [item for item, names in named.items() if not names],
        lambda item: (
            f"{items.where(item)}: item {quoted(item)} has no dimension, though others have. "
            f"Give it one of {listed(dimensions)}."
        ),
    )
    for name, other in respelled(dimensions).items():
        item = next(item for item, names in named.items() if name in names)
        findings.problem(
            f"{items.where(str(item))}: the dimension {quoted(name)} is spelled "
            f"{quoted(other)} above. Use one spelling."
        )
    items.frame["dimension"] = pd.array(["+".join(names) for names in named.values()], dtype="str")
