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
    ignored = {header for pattern in spec.ignore for header in names.matching(pattern)}
    headers = [header for header in headers if header not in ignored]
    ids = {h: found[0] for h in headers if len(found := known_names.spelled(h)) == 1}
    # A column in another spelling yields to the one that spells the item exactly.
    ids = {h: item for h, item in ids.items() if h == item or item not in ids}

    if spec.item_columns:
        wanted = set()
        for pattern in spec.item_columns:
            if not (found := names.matching(pattern)):
                findings.problem(table.lacks(pattern))
            wanted.update(found)
        chosen = [header for header in headers if header in wanted]
    else:
        declared = {h for p in (*spec.scales, *spec.keys, *spec.credit) for h in names.spelled(p)}
        absent = {*MISSING_WORDS, *map(code_key, (*spec.missing, *spec.omitted, *spec.not_reached))}
        others = [
            header
            for header in headers
            if header not in ids
            and (
                header in declared
                or not (
                    is_metadata(table, header, layout.platform)
                    or _holds_no_answers(table, header, spec, absent, names)
                )
            )
        ]
        if len(others) + len(ids) > 1:
            others = [header for header in others if header_key(header) != "score"]  # a total
        # While known items lack a column, a further column may be one of them misspelt.
        if not others_allowed and len(ids) == len(known):
            others = []
        taken = {*ids, *others}
        chosen = [header for header in headers if header in taken]
        if left_out := [h for h in headers if h not in taken and not h.startswith("Unnamed: 0")]:
            findings.note(
                f"Columns not read as items: {listed(left_out, 30)}. "
                "To choose the items yourself, use --item-columns."
            )
    if not chosen:
        findings.problem(
            f"{table.name} has no column of answers. A long table needs the columns 'item' and "
            "'score'; a wide one has a column per item, which --item-columns can name. Its "
            f"columns are {listed(table.names, 12)}."
        )
    _check_repeats(table, layout, chosen, ids, findings)
    findings.stop_on_problems()
    return {header: ids.get(header, header) for header in chosen}


def _holds_no_answers(
    table: Table, header: str, spec: DataSpec, absent: set[Code], names: Names
) -> bool:
    """Free text, or a column that has nothing in common with the declared scale."""
    column = table.column(header)
    if not len(column.texts):
        return False
    keys = [code_key(text) for text in column.texts[: 10 * MAX_CODES].to_pylist()]
    given = np.array([key not in absent for key in keys])
    if not given.any() or table.variable(header).labels or table.variable(header).order:
        return False
    for pattern in (*spec.scales, *spec.keys, *spec.credit):
        if "*" in pattern and header in names.matching(pattern):
            return False
    counts = column.counts[: len(keys)]
    is_text = np.array([isinstance(key, str) and any(map(str.isalpha, key)) for key in keys])
    if counts[given & is_text].sum() <= 0.8 * counts[given].sum():
        return False
    if spec.scale and {*map(code_key, (*spec.scale, *spec.labels))}.intersection(keys):
        return False
    varied = given.sum() > min(MAX_CODES // 4, counts[given].sum() / 2)
    wordy = any(len(str(key).split()) > 4 for key in keys)
    return bool(spec.scale or varied or (wordy and "comment" in header.casefold())) or (
        header_key(header) in ("comment", "comments", "note", "notes", "remarks")
    )


def _check_repeats(
    table: Table, layout: Layout, chosen: list[str], ids: dict[str, str], findings: Findings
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
    for header in chosen:
        if (other := seen.setdefault(ids.get(header, header), header)) != header:
            findings.problem(
                f"{table.name}: the columns {quoted(other)} and {quoted(header)} are the same "
                "item. Remove or rename one."
            )
