"""What is known about each person: from the persons table, and from columns of the responses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from setcat_bayes.data.formats import Source
from setcat_bayes.data.ids import suggestion
from setcat_bayes.data.layout import Layout
from setcat_bayes.data.people import People
from setcat_bayes.data.responses import Factor
from setcat_bayes.data.side_tables import SideTable, open_persons, text_values
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, counted, quoted


def read_covariates(
    source: Source | None,
    table: Table,
    layout: Layout,
    people: People,
    spec: DataSpec,
    findings: Findings,
) -> pd.DataFrame | None:
    if layout.is_rating and source is not None:
        findings.problem(
            "A persons table belongs to a test, but these are ratings. Put a class, course or "
            "occasion in a column of the responses, and name it with --facets."
        )
    if layout.is_rating or (source is None and not layout.facets):
        return None
    person = people.roles["person"]
    covariates = pd.DataFrame(index=person.ids)
    if source is not None:
        persons = open_persons(source, spec, layout.roles.get("person", "person"), findings)
        _check_listed(person, persons, table, findings)
        covariates = persons.frame.reindex(person.ids)
    for name, header in layout.facets.items():
        covariates[name] = _per_person(table, header, person, findings)
    return covariates


def _check_listed(person: Factor, persons: SideTable, table: Table, findings: Findings) -> None:
    listed = persons.frame.index
    absent = np.flatnonzero(listed.get_indexer(person.ids) < 0)
    findings.each(
        absent,
        lambda place: (
            f"{table.where(np.argmax(person.index == place))}: person {quoted(person.ids[place])} "
            f"is not in {persons.name}.{suggestion(person.ids[place], listed)} "
            "Correct the id, or add a row, whose other cells may be empty."
        ),
    )
    if extra := len(listed) - len(person) + len(absent):
        findings.note(f"Left out {counted(extra, 'row')} of the persons table with no responses.")


def _per_person(table: Table, header: str, person: Factor, findings: Findings) -> pd.Series:
    column = text_values(table, header, findings)
    rows = np.flatnonzero((column.index >= 0) & (person.index >= 0))
    value = np.full(len(person), -1, dtype=np.int32)
    np.maximum.at(value, person.index[rows], column.index[rows])
    findings.each(
        rows[column.index[rows] != value[person.index[rows]]],
        lambda place: (
            f"{table.where(place, header)}: person {quoted(person.ids[person.index[place]])} has "
            f"{quoted(column.at(place))} here and another value elsewhere. Give each person one."
        ),
    )
    return pd.Series(replace(column, index=value).to_pandas(), person.ids)
