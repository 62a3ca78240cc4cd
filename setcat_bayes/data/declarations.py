"""What the spec, the items table and the file's own labels say about each item's codes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from setcat_bayes.data.limits import MAX_CATEGORIES
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.scale import Code
from setcat_bayes.data.side_tables import CODING_COLUMNS, SideTable
from setcat_bayes.data.spec import DataSpec, as_code, check_scale, code_key, parse_codes, split_list
from setcat_bayes.data.table import Variable
from setcat_bayes.data.wording import Findings, quoted

MISSING, OMITTED, NOT_REACHED = "missing", "omitted", "not reached"

_YES, _NO = (1, "yes", "y", "x", "r"), (0, "no", "n")
_LABELS = {
    NOT_REACHED: r"not[ -]reached",
    OMITTED: r"omit(ted)?( or invalid)?|no (response|answer)",
    MISSING: r"(logically )?not (administered|admin\.?|applicable)|n/a|valid skip|invalid"
    r"|missing|refused|do(n't| not) know",
}


@dataclass
class Declaration:
    codes: tuple[Code, ...] | None = None
    labels: tuple[str, ...] | None = None
    key: tuple[Code, ...] = ()
    credit: Mapping[str, int] | None = None
    reverse: bool = False


def declarations(
    items: Sequence[str],
    spec: DataSpec,
    table: SideTable | None,
    elsewhere: Iterable[str],
    findings: Findings,
) -> dict[str, Declaration]:
    """The spec's word on an item outranks the items table's, which outranks the common scale.

    The spec may also name the items that exist ``elsewhere`` but not in this file.
    """
    declared = {item: Declaration() for item in items}
    if table is not None:
        coding = table.frame.filter(CODING_COLUMNS).dropna(how="all")
        for item, cells in coding.to_dict("index").items():
            try:
                declared[str(item)] = _from_cells(cells)
            except ValueError as error:
                findings.problem(f"{table.where(str(item))}: {error}.")
    names = Names([*declared, *elsewhere])
    for setting, attribute, values in (
        ("scales", "codes", spec.scales),
        ("keys", "key", spec.keys),
        ("credit", "credit", spec.credit),
        ("reverse", "reverse", dict.fromkeys(spec.reverse, True)),
    ):
        for pattern in sorted(values, key=lambda pattern: "*" not in pattern):  # exact names last
            if not (found := names.matching(pattern)):
                findings.problem(f"{setting} names {quoted(pattern)}, but there is no such item.")
            for item in found:
                setattr(declared.setdefault(item, Declaration()), attribute, values[pattern])
    for item, declaration in declared.items():
        if declaration.codes is None and spec.scale is not None:
            declaration.codes = spec.scale
            declaration.labels = declaration.labels or spec.labels or None
        if sum(map(bool, (declaration.key, declaration.credit, declaration.reverse))) > 1:
            findings.problem(f"Item {quoted(item)} can have only one of key, credit and reverse.")
    return declared


def _from_cells(cells: Mapping[Any, Any]) -> Declaration:
    given = {column: cell for column, cell in cells.items() if isinstance(cell, str)}
    return Declaration(
        codes=check_scale(parse_codes(given["codes"])) if "codes" in given else None,
        labels=tuple(split_list(given["labels"])) if "labels" in given else None,
        key=key_options(given["key"]) if "key" in given else (),
        reverse=is_reversed(given.get("reverse")),
    )


def key_options(cell: str) -> tuple[Code, ...]:
    """The right options that a cell of the column ``key`` names."""
    return tuple(as_code(option) for option in cell.split("|"))


def is_reversed(cell: str | None) -> bool:
    """What a cell of the column ``reverse`` says."""
    word = code_key(cell or 0)
    if word not in (*_YES, *_NO):
        raise ValueError(f"reverse must be yes, no or blank, got {quoted(cell)}")
    return word in _YES


def absent_codes(variable: Variable) -> dict[Code, str]:
    """The values that a file itself marks as no answer, and why there is none."""
    reasons = {code_key(text): MISSING for text in variable.missing}
    for text, label in variable.labels.items():
        for reason, pattern in _LABELS.items():
            if re.fullmatch(pattern, str(code_key(label))):
                reasons[code_key(text)] = reason
    return reasons


def labelled_scale(variable: Variable, absent: Mapping[Code, str]) -> dict[Code, str | None]:
    """The codes, with their labels, of a scale that the file spells out in full; else nothing."""
    if variable.order:
        ordered = [as_code(text) for text in variable.order if code_key(text) not in absent]
        if all(isinstance(code, int) for code in ordered) and not _is_run(ordered):
            return {}  # the levels that happened to occur, not a scale
        distinct = len(set(map(code_key, ordered))) == len(ordered)
        return dict.fromkeys(ordered) if distinct and 2 <= len(ordered) <= MAX_CATEGORIES else {}
    labels = {code_key(text): label for text, label in variable.labels.items()}
    codes = sorted(code for code in labels if code not in absent and isinstance(code, int))
    if 2 <= len(codes) <= MAX_CATEGORIES and codes[-1] - codes[0] == len(codes) - 1:
        return {code: labels[code] for code in codes}
    return {}


def _is_run(codes: list[Code]) -> bool:
    return any(codes == list(range(start, start + len(codes))) for start in (0, 1))
