"""The steps from a user's tables to checked `Responses`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from setcat_bayes.data.answers import Answers, long_answers, wide_answers
from setcat_bayes.data.coding import code_answers
from setcat_bayes.data.covariates import read_covariates
from setcat_bayes.data.declarations import declarations
from setcat_bayes.data.formats import Source, open_table
from setcat_bayes.data.ids import is_rising, natural_order, note_doubtful, suggestion
from setcat_bayes.data.layout import Layout, expected_headers, find_layout, without_absent
from setcat_bayes.data.order_and_time import read_positions, read_seconds
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.people import name_anonymous, read_people
from setcat_bayes.data.repeats import single_answers
from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.side_tables import SideTable, attributes_of, open_items
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.summary import category_notes
from setcat_bayes.data.surveys import strip_export
from setcat_bayes.data.table import Table
from setcat_bayes.data.wide import item_columns
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError


def read_responses(
    source: Source,
    *,
    items: Source | None = None,
    persons: Source | None = None,
    spec: DataSpec | Mapping[str, Any] | None = None,
    scales: Mapping[str, Scale] | None = None,
    new_items: bool = True,
    optional_columns: Collection[str] = (),
) -> Responses:
    """Read and check answers or ratings, long or wide. One `InputError` lists every problem.

    Parameters
    ----------
    source, items, persons
        Paths, DataFrames or xarray objects.
    spec
        Column names, scales, keys and missing codes, where the defaults do not fit.
    scales
        A bank's scales by item. Those items are read with the bank's codes.
    new_items
        Whether items outside ``scales`` are allowed.
    optional_columns
        Roles whose column may have its standard name instead of the one in ``spec``, as when
        ``spec`` was written for an earlier file.
    """
    bank, findings = dict(scales or {}), Findings()
    spec = DataSpec.of(spec)
    responses, sitting = _read(
        source, items, persons, spec, bank, findings, new_items, optional_columns
    )
    pa.default_memory_pool().release_unused()  # the text of the table is no longer needed
    responses = _in_order(responses, sitting)
    notes = [*findings.notes, *category_notes(responses, skip=bank)]
    return replace(responses, notes=tuple(dict.fromkeys(notes)))


def _read(
    source: Source,
    items: Source | None,
    persons: Source | None,
    spec: DataSpec,
    bank: dict[str, Scale],
    findings: Findings,
    new_items: bool,
    optional_columns: Collection[str],
) -> tuple[Responses, NDArray[np.int64]]:
    """The responses in the order of the table, and the sitting to which each belongs."""
    item_table = None if items is None else open_items(items, spec, findings)
    listed_items = [] if item_table is None else list(item_table.frame.index)
    known = dict.fromkeys([*bank, *listed_items] if new_items or not bank else bank)
    home = None if item_table is None else item_table.name
    if bank and not new_items:
        home = "the bank"
    table = _open_responses(source, spec, known, findings)
    present = without_absent(spec, optional_columns, table)
    layout, answers = _find_answers(table, present, known, home, findings)

    declared = declarations(answers.items, spec, item_table, [*known, *table.names], findings)
    item_scales, kind_category = code_answers(
        answers, declared, bank, spec, findings, is_rating=layout.is_rating
    )
    people = read_people(answers, layout, spec, findings)
    cells = single_answers(answers, kind_category, people, layout, spec, findings)
    position = read_positions(table, layout.roles.get("position"), findings)
    seconds = read_seconds(table, layout.roles.get("seconds"), findings)
    covariates = read_covariates(persons, table, layout, people, spec, findings)
    row, kind = answers.row[cells], answers.kind[cells]
    if not len(row) and not findings.problems and not bank:
        findings.problem(f"{table.name} holds no answers: every score is blank or missing.")
    findings.stop_on_problems()

    item = _item_factor(answers, kind, list(known), listed_items, spec, findings)
    who = {role: factor.take(row) for role, factor in people.roles.items()}
    responses = Responses(
        item=item,
        category=kind_category[kind],
        scales=tuple(item_scales[id_] for id_ in item.ids),
        attributes=_attributes(item.ids, item_table, answers, layout),
        covariates=covariates,
        person=who.get("person"),
        rater=who.get("rater"),
        ratee=who.get("ratee"),
        facets={name: facet.take(row) for name, facet in people.facets.items()},
        position=None if position is None else position[row],
        seconds=None if seconds is None else seconds[row],
        layout=_in_words(layout),
    )
    return responses, who["person"].index if "person" in who else people.sitting[row]


def _open_responses(
    source: Source, spec: DataSpec, known: Collection[str], findings: Findings
) -> Table:
    table = open_table(
        source,
        expected=[*expected_headers(spec), *known],
        name="The responses table",
        encoding=spec.encoding,
        sheet=spec.sheet,
        usual_sheet="responses",
        keep_index=True,
    )
    table = strip_export(table, findings)
    if not len(table):
        raise InputError(f"{table.name} holds no answers: there is nothing below its header.")
    return table


def _find_answers(
    table: Table, spec: DataSpec, known: Mapping[str, None], home: str | None, findings: Findings
) -> tuple[Layout, Answers]:
    """If the ``known`` items have a ``home``, such as the bank, no others are allowed."""
    layout = find_layout(table, spec, known, findings)
    if layout.is_long:
        answers = long_answers(table, layout, spec, findings)
    else:
        with findings.essential():
            columns = item_columns(table, layout, spec, known, findings, others_allowed=not home)
        answers = wide_answers(table, columns)
    if spec.ignore:
        present = Names([*table.names, *answers.items, *known])
        if unknown := [pattern for pattern in spec.ignore if not present.matching(pattern)]:
            findings.note(f"The responses have no column or item {listed(unknown)} to ignore.")
    return layout, _only_known(answers, known, home, findings) if home else answers


def _only_known(
    answers: Answers, known: Mapping[str, None], home: str, findings: Findings
) -> Answers:
    used = np.unique(answers.kind_item[answers.kind_counts > 0])
    unknown = [place for place in used if answers.items[place] not in known]
    findings.each(
        unknown,
        lambda place: (
            f"{answers.where_item(place)}: item {quoted(answers.items[place])} is not in {home}."
            f"{suggestion(answers.items[place], known)} Correct the id, add the item, or leave it "
            "out with --ignore."
        ),
    )
    return answers.without({answers.items[place] for place in unknown})


def _item_factor(
    answers: Answers,
    kind: NDArray[np.int64],
    known: list[str],
    listed_items: list[str],
    spec: DataSpec,
    findings: Findings,
) -> Factor:
    """The answered items: the known ones in their own order, then the rest in natural order."""
    by_kind = np.bincount(kind, minlength=len(answers.kind_item))
    counts = np.bincount(answers.kind_item, by_kind, len(answers.items))
    used = {item for item, count in zip(answers.items, counts, strict=True) if count}
    ids = [item for item in known if item in used] + natural_order(used.difference(known))
    index = pd.Index(ids, dtype="str", name="item")
    note_doubtful(index, "item", findings)
    if unused := [
        item for item in dict.fromkeys([*listed_items, *answers.items]) if item not in used
    ]:
        why = (
            "have no answers or were not chosen"
            if spec.ignore or spec.item_columns
            else "have no answers"
        )
        findings.note(f"Items that {why} are left out: {listed(unused)}.")
    return Factor(index, index.get_indexer(answers.items).astype(np.int64)[answers.kind_item][kind])


def _attributes(
    ids: pd.Index, item_table: SideTable | None, answers: Answers, layout: Layout
) -> pd.DataFrame:
    frame = (
        pd.DataFrame(index=ids) if item_table is None else attributes_of(item_table).reindex(ids)
    )
    if not layout.is_long and "text" not in frame:
        questions = {
            item: question
            for item, header in zip(answers.items, answers.headers, strict=True)
            if (question := answers.table.variable(header).question)
        }
        if questions:
            frame["text"] = pd.Series(questions, dtype="str")
    return frame


def _in_order(responses: Responses, sitting: NDArray[np.int64]) -> Responses:
    """Name the anonymous raters, and sort the answers by sitting and item."""
    if responses.rater is not None and responses.ratee is not None:
        others = [responses.ratee, *responses.facets.values()]
        rater, made_up = name_anonymous(
            responses.rater, others, sitting, responses.item.index, responses.category
        )
        responses = replace(responses, rater=rater, anonymous=made_up)
        if made_up.any():
            sitting = responses.evaluation.index
    key = sitting * len(responses.item) + responses.item.index
    return responses if is_rising(key) else responses.select(np.argsort(key))


def _in_words(layout: Layout) -> str:
    origin = f" from {layout.platform.name}" if layout.platform and not layout.is_long else ""
    columns = ", ".join(
        role if role == header else f"{role} = {quoted(header)}"
        for role, header in (*layout.roles.items(), *layout.facets.items())
    )
    return f"{'long' if layout.is_long else 'wide'}{origin}" + (f" ({columns})" if columns else "")
