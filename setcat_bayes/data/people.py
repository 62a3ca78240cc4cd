"""Who gave each answer, and about whom."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from setcat_bayes.data.answers import Answers
from setcat_bayes.data.cells import Column, matching
from setcat_bayes.data.ids import (
    combine,
    first_places,
    hide_identities,
    id_column,
    note_doubtful,
    sorted_ids,
)
from setcat_bayes.data.layout import Layout
from setcat_bayes.data.responses import Factor
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, counted


@dataclass(frozen=True)
class People:
    """Factors with an entry per row of the table; -1 where the id is blank."""

    roles: dict[str, Factor]  # person; or rater and ratee
    facets: dict[str, Factor]
    sitting: NDArray[np.int64]  # rows within which an item may be answered only once


def read_people(answers: Answers, layout: Layout, spec: DataSpec, findings: Findings) -> People:
    table = answers.table
    answered = np.zeros(len(table), dtype=bool)
    answered[answers.row] = True

    def factor(role: str, header: str, needed: NDArray[np.bool_] | bool = answered) -> Factor:
        column = id_column(table, header, findings, needed=needed)
        if role == "rater":  # as Microsoft Forms writes it
            column = column.blanking(matching(column.texts, "(?i)^anonymous$"))
        if not spec.keep_identities:
            # A ratee's name is what the results are for; only addresses are hidden there.
            column = hide_identities(column, header, findings, names=role in ("person", "rater"))
        ids, index = sorted_ids(column)
        note_doubtful(ids, role, findings)
        return Factor(ids.rename(role), index)

    if not layout.is_rating:
        if "person" in layout.roles:
            person = factor("person", layout.roles["person"])
        else:
            findings.note("There is no column of ids, so people are called by their row numbers.")
            ids, index = sorted_ids(Column.of(pa.array(table.rows)))
            person = Factor(ids.rename("person"), index)
        return People({"person": person}, {}, person.index)

    ratee = factor("ratee", layout.roles["ratee"])
    facets = {name: factor(name, header) for name, header in layout.facets.items()}
    if "rater" in layout.roles:
        rater = factor("rater", layout.roles["rater"], needed=False)
    else:
        rater = Factor(pd.Index([], dtype="str", name="rater"), np.full(len(table), -1))
    who = rater.index
    if (unnamed := answered & (who < 0)).any():
        evaluation = _evaluations(
            table, layout, unnamed, findings, one_item=len(answers.items) == 1
        )
        if len(rater):
            rows = counted(int(unnamed.sum()), "row")
            findings.note(f"Ratings with a blank rater are read as anonymous ({rows}).")
        who = np.where(unnamed, len(rater) + evaluation, who)
    sitting = combine(who, ratee.index, *(facet.index for facet in facets.values()))
    return People({"rater": rater, "ratee": ratee}, facets, sitting)


def _evaluations(
    table: Table, layout: Layout, unnamed: NDArray[np.bool_], findings: Findings, *, one_item: bool
) -> NDArray[np.int64]:
    """For the rows without a rater, a number that those of one evaluation share."""
    if "evaluation" in layout.roles:
        column = id_column(table, layout.roles["evaluation"], findings, needed=unnamed)
        return column.index.astype(np.int64) + 1
    if layout.is_long and not one_item:
        findings.problem(
            f"{table.where(np.argmax(unnamed))}: the rater is blank or unnamed, in "
            f"{counted(int(unnamed.sum()), 'row')} in all. Fill in the raters, or name their "
            "column with --rater. For anonymous ratings, add a column 'evaluation' with an id "
            "that the rows of one evaluation share."
        )
    return np.arange(len(table))


def name_anonymous(
    rater: Factor,
    others: list[Factor],
    sitting: NDArray[np.int64],
    item: NDArray[np.int64],
    category: NDArray[np.int64],
) -> tuple[Factor, NDArray[np.bool_]]:
    """Give each anonymous evaluation a rater of its own; also say which raters those are.

    They are numbered by what they hold, so the numbers tell nothing of the order of the rows.
    """
    unnamed = np.flatnonzero(rater.index < 0)
    if not len(unnamed):
        return rater, np.zeros(len(rater), dtype=bool)
    evaluation = combine(sitting[unnamed])
    count = int(evaluation.max()) + 1
    content = np.zeros(count, dtype=np.uint64)
    np.add.at(
        content, evaluation, pd.util.hash_array((item[unnamed] << 16) + category[unnamed] + 1)
    )
    first = unnamed[first_places(evaluation, count)]
    order = np.lexsort([content, *(factor.index[first] for factor in reversed(others))])
    index = rater.index.copy()
    index[unnamed] = len(rater) + np.argsort(order)[evaluation]
    ids = rater.ids.append(anonymous_ids(count, rater.ids)).rename("rater")
    return Factor(ids, index), np.arange(len(ids)) >= len(rater)


def anonymous_ids(count: int, taken: pd.Index) -> pd.Index:
    ids = "anonymous-" + pd.RangeIndex(1, count + len(taken) + 1).astype("str")
    return ids[~ids.isin(taken)][:count]
