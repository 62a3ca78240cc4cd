"""Which columns of a wide table are items."""

from collections.abc import Collection

import numpy as np

from setcat_bayes.data.cells import MISSING_WORDS, header_key
from setcat_bayes.data.layout import Layout
from setcat_bayes.data.limits import MAX_CODES
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.scale import Code
from setcat_bayes.data.spec import DataSpec, code_key
from setcat_bayes.data.surveys import GOOGLE, is_metadata
from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, listed, quoted

_REMARKS = ("comment", "comments", "note", "notes", "remarks")
_FEWEST_NUMBERED = 3  # columns, before one without a number stands out
_ROWS_TO_TELL_IDS = 12  # so many rows with no value repeated are not answers


def item_columns(
    table: Table,
    layout: Layout,
    spec: DataSpec,
    known: Collection[str],
    findings: Findings,
    *,
    others_allowed: bool,
) -> dict[str, str]:
    """Each item's header, and its id. ``known`` items come from an items table or a bank."""
    if "score" in layout.roles:
        return {layout.roles["score"]: layout.roles["score"]}
    headers = [header for header in table.names if header not in layout.headers]
    names, known_names = Names(headers), Names(known)
    ignored = names.matching_any(spec.ignore)
    headers = [header for header in headers if header not in ignored]
    ids = {h: found[0] for h in headers if len(found := known_names.spelled(h)) == 1}
    # A column in another spelling yields to the one that spells the item exactly.
    ids = {h: item for h, item in ids.items() if h == item or item not in ids}

    if spec.item_columns:
        found_by = {pattern: names.matching(pattern) for pattern in spec.item_columns}
        findings.each([pattern for pattern, found in found_by.items() if not found], table.lacks)
        taken = {header for found in found_by.values() for header in found}
    else:
        taken = set(ids)
        # While known items lack a column, a further column may be one of them misspelt.
        if others_allowed or len(ids) < len(known):
            taken.update(_likely_items(table, layout, spec, headers, ids, findings))
        if others_allowed:
            _check_unnumbered(table, spec, [h for h in headers if h in taken], ids, findings)
        if left_out := [h for h in headers if h not in taken and h != "Unnamed: 0"]:
            findings.note(
                f"Columns not read as items: {listed(left_out, 30)}. "
                "To choose the items yourself, use --item-columns."
            )
    chosen = {header: ids.get(header, header) for header in headers if header in taken}
    if not chosen:
        findings.problem(
            f"{table.name} has no column of answers. A long table needs the columns 'item' and "
            "'score'; a wide one has a column per item, which --item-columns can name. Its "
            f"columns are {listed(table.names, 12)}."
        )
    _check_repeats(table, layout, chosen, findings)
    return chosen


def _likely_items(
    table: Table,
    layout: Layout,
    spec: DataSpec,
    headers: list[str],
    known: Collection[str],
    findings: Findings,
) -> list[str]:
    names, patterns = Names(headers), (*spec.scales, *spec.keys, *spec.credit)
    declared = names.matching_any(patterns)
    named = {header for pattern in patterns for header in names.spelled(pattern)}
    candidates = [
        header
        for header in headers
        if header in named or not (header in known or is_metadata(table, header, layout.platform))
    ]
    if len(candidates) + len(known) > 1:
        candidates = [header for header in candidates if header_key(header) != "score"]  # a total
    undeclared = [header for header in candidates if header not in declared]
    words = {header for header in undeclared if _holds_words(table, header, spec)}
    lacks_ids = not layout.roles and layout.platform is None
    if lacks_ids:
        _require_header(table, candidates, findings)
    for header in undeclared:
        is_unique = len(table.column(header).texts) == len(table) >= _ROWS_TO_TELL_IDS
        if (lacks_ids and header == table.names[0]) if header in words else is_unique:
            findings.problem(
                f"{table.name}: the column {quoted(header)} looks like ids, not answers. Name "
                "it with --person, --rater or --ratee, or leave it out with --ignore."
            )
    return [header for header in candidates if header not in words]


def _check_unnumbered(
    table: Table, spec: DataSpec, headers: list[str], known: Collection[str], findings: Findings
) -> None:
    """Beside Q1 to Q20, a column ``education`` may be an item or not. Its codes are a hint."""
    numbered = [header for header in headers if any(map(str.isdigit, header))]
    if len(numbered) < max(_FEWEST_NUMBERED, len(headers) / 2):
        return
    declared = Names(headers).matching_any((*spec.scales, *spec.keys, *spec.credit, *spec.reverse))
    certain = {*numbered, *known, *declared}
    odd = [header for header in headers if header not in certain]
    usual = {_highest_code(table, header, spec) for header in numbered} if odd else set()
    foreign = [h for h in odd if _highest_code(table, h, spec) not in (None, *usual)]
    if foreign:
        findings.problem(
            f"{table.name}: {listed(foreign)} may not be among the items, as neither the names nor "
            f"the codes are like those of {listed(numbered, 3)}. Leave out what is not an item "
            "with --ignore, or keep it as a group with --facets. If all are items, say so with "
            "--item-columns or an items table."
        )
    elif odd:
        findings.note(
            f"Read as items, although the others are numbered: {listed(odd)}. "
            "Leave out what is not an item with --ignore."
        )


def _highest_code(table: Table, header: str, spec: DataSpec) -> int | None:
    codes = set(map(code_key, table.column(header).values[: 10 * MAX_CODES])) - _absent_codes(spec)
    return max((code for code in codes if isinstance(code, int)), default=None)


def _absent_codes(spec: DataSpec) -> set[Code]:
    return {*MISSING_WORDS, *map(code_key, (*spec.missing, *spec.omitted, *spec.not_reached))}


def _require_header(table: Table, headers: list[str], findings: Findings) -> None:
    """With no familiar name in it, the first row may be a row of data."""
    is_numbering = len(headers) > 1 and headers == [str(n + 1) for n in range(len(headers))]
    if not is_numbering and any(header in table.column(header).values for header in headers):
        findings.problem(
            f"{table.name} seems to have no header: its first row is {listed(table.names)}. "
            "Add a row that names the columns, such as person, item and score."
        )


def _holds_words(table: Table, header: str, spec: DataSpec) -> bool:
    """Free text, or choices that have nothing in common with the declared scale."""
    column, variable = table.column(header), table.variable(header)
    if not len(column.texts) or variable.labels or variable.order:
        return False
    keys = [code_key(text) for text in column.texts[: 10 * MAX_CODES].to_pylist()]
    absent = _absent_codes(spec)
    counts = np.where([key in absent for key in keys], 0, column.counts[: len(keys)])
    is_word = np.array([isinstance(key, str) and any(map(str.isalpha, key)) for key in keys])
    if counts[is_word].sum() <= 0.8 * counts.sum():
        return False
    if spec.scale:
        return not {*map(code_key, (*spec.scale, *spec.labels))}.intersection(keys)
    is_varied = np.count_nonzero(counts) > min(MAX_CODES // 4, counts.sum() / 2)
    return bool(is_varied) or header_key(header) in _REMARKS


def _check_repeats(
    table: Table, layout: Layout, chosen: dict[str, str], findings: Findings
) -> None:
    repeats = list(dict.fromkeys(table.repeated[h] for h in chosen if h in table.repeated))
    if repeats and layout.platform is GOOGLE:
        findings.note(
            f"Several columns are headed {listed(repeats)}. They are read as different items, "
            f"such as {quoted(repeats[0] + ' (2)')}."
        )
    elif repeats:
        findings.problem(
            f"{table.name} has more than one column called {listed(repeats)}. Give each item a "
            "name of its own, in a header row above the answers."
        )
    seen: dict[str, str] = {}
    for header, item in chosen.items():
        if (other := seen.setdefault(item, header)) != header:
            findings.problem(
                f"{table.name}: the columns {quoted(other)} and {quoted(header)} are the same "
                "item. Remove or rename one."
            )
