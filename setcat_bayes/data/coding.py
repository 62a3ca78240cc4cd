"""From the texts in the answer cells to each item's scale and each answer's category."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.data import undeclared
from setcat_bayes.data.answers import Answers
from setcat_bayes.data.cells import MISSING_WORDS
from setcat_bayes.data.declarations import (
    MISSING,
    NOT_REACHED,
    OMITTED,
    Declaration,
    absent_codes,
    labelled_scale,
)
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_CODES
from setcat_bayes.data.scale import Code, Scale
from setcat_bayes.data.spec import DataSpec, as_code, code_key
from setcat_bayes.data.table import Variable
from setcat_bayes.data.wording import Findings, counted, listed, quoted

NO_ANSWER = -1
_ROWS_NAMED = 5  # for each stray code


@dataclass
class _Item:
    id: str
    declared: Declaration
    variable: Variable
    scale: Scale | None
    kinds: dict[int, Code] = field(default_factory=dict)  # the kinds that should be answers
    absent: dict[int, str] = field(default_factory=dict)  # the others, with the reason
    tally: Counter[Code] = field(default_factory=Counter)


def code_answers(
    answers: Answers,
    declared: Mapping[str, Declaration],
    bank: Mapping[str, Scale],
    spec: DataSpec,
    findings: Findings,
    *,
    is_rating: bool,
) -> tuple[dict[str, Scale], NDArray[np.int64]]:
    """The scale of every answered item, and the category of every kind of cell."""
    items = _sort_cells(answers, declared, bank, spec)
    _drop_spent_keys([item for item in items if item.declared.key and not item.scale], findings)
    open_items = [item for item in items if item.scale is None and item.tally]
    _infer_options([i for i in open_items if i.declared.key and not i.declared.codes], answers)
    runs = [item for item in open_items if not item.declared.key and not item.declared.codes]
    if runs:
        _infer_runs(runs, bank, findings, is_rating=is_rating)
    for item in items:
        if item.scale is None and item.declared.codes:
            item.scale = _build_scale(item, findings)

    category = np.full(len(answers.kind_text), NO_ANSWER)
    treatment = {MISSING: "missing", OMITTED: spec.omitted_as, NOT_REACHED: spec.not_reached_as}
    strays: dict[int, _Item] = {}
    unanswered: dict[str, Counter[str]] = {reason: Counter() for reason in treatment}
    for item in items:
        lookup = _lookup(item.scale)
        for kind, code in item.kinds.items():
            label = item.variable.labels.get(answers.kind_text[kind])
            found = lookup.get(code, lookup.get(code_key(label)) if label else None)
            if found is None:
                strays[kind] = item
            else:
                category[kind] = found
        for kind, reason in item.absent.items():
            unanswered[reason][answers.kind_text[kind]] += int(answers.kind_counts[kind])
            if treatment[reason] == "wrong" and item.scale is not None:
                category[kind] = 0
    _report_strays(strays, answers, findings)
    for reason, texts in unanswered.items():
        if texts:
            counts = "wrong" if treatment[reason] == "wrong" else "not given"
            findings.note(
                f"Answers coded {listed(map(as_code, sorted(texts)))} ({reason}) count as "
                f"{counts}: {counted(texts.total(), 'cell')}."
            )
    return {item.id: item.scale for item in items if item.scale is not None}, category


def _sort_cells(
    answers: Answers, declared: Mapping[str, Declaration], bank: Mapping[str, Scale], spec: DataSpec
) -> list[_Item]:
    """Tell answers from codes for no answer. An item's own codes are always answers."""
    key_of = cache(code_key)
    general: dict[Code, str] = dict.fromkeys(MISSING_WORDS, MISSING)
    stated = {
        key_of(code): reason
        for reason, codes in (
            (MISSING, spec.missing),
            (OMITTED, spec.omitted),
            (NOT_REACHED, spec.not_reached),
        )
        for code in codes
    }
    kinds_of: dict[int, list[int]] = {}
    for kind in np.flatnonzero(answers.kind_counts).tolist():
        kinds_of.setdefault(int(answers.kind_item[kind]), []).append(kind)
    items = []
    for place, kinds in kinds_of.items():
        id_, variable = answers.items[place], answers.table.variable(answers.headers[place])
        item = _Item(id_, declared[id_], variable, bank.get(id_))
        absent = general | absent_codes(variable) | stated
        absent |= {
            key_of(text): stated[key_of(label)]
            for text, label in variable.labels.items()
            if key_of(label) in stated
        }
        if item.scale is None and item.declared.credit:
            credit = item.declared.credit
            item.scale = Scale(tuple(map(as_code, credit)), tuple(credit.values()))
        own = item.scale.codes if item.scale else item.declared.codes or variable.order
        own = (*own, *((item.scale or item.declared).labels or ()), *item.declared.key)
        own_keys = {key_of(code) for code in own} - {key_of(text) for text in variable.missing}
        if variable.order and not (item.scale or item.declared.codes):
            own_keys -= set(stated)
        for kind in kinds:
            code = key_of(answers.kind_text[kind])
            if code in absent and code not in own_keys:
                item.absent[kind] = absent[code]
            else:
                item.kinds[kind] = code
                item.tally[code] += int(answers.kind_counts[kind])
        if item.scale is None and item.declared.codes is None:
            in_file = labelled_scale(
                variable, {c: r for c, r in absent.items() if c not in own_keys}
            )
            if in_file and set(item.tally) <= set(map(key_of, in_file)):
                item.declared.codes = tuple(in_file)
                labels = tuple(filter(None, in_file.values()))
                item.declared.labels = item.declared.labels or labels or None
        items.append(item)
    return items


def _drop_spent_keys(keyed: list[_Item], findings: Findings) -> None:
    """An items table may list the keys of answers that come already scored as 0 and 1."""
    given = {code for item in keyed for code in (*item.tally, *(item.declared.codes or ()))}
    keys = {code_key(code) for item in keyed for code in item.declared.key}
    if given == {0, 1} and not keys <= given:
        findings.note("The keyed items are already scored 0 and 1, so the keys are not applied.")
        for item in keyed:
            item.declared.key = ()


def _infer_options(items: list[_Item], answers: Answers) -> None:
    """An item whose options are part of the commonest set gets that set, if it chose its key."""
    options = {item.id: tuple(undeclared.credible_options(item.tally)) for item in items}
    usual = max(Counter(options.values()).items(), key=lambda o: (o[1], len(o[0])), default=((), 0))
    spelling: dict[Code, Code] = {}
    for item in items:
        for kind, code in item.kinds.items():
            text = as_code(answers.kind_text[kind])
            spelling[code] = min(spelling.get(code, text), text, key=str)
    for item in items:
        own = options[item.id]
        if set(map(code_key, item.declared.key)) <= set(own) < set(usual[0]):
            own = usual[0]
        item.declared.codes = tuple(spelling[code] for code in own[:MAX_CODES])


def _infer_runs(
    items: list[_Item], bank: Mapping[str, Scale], findings: Findings, *, is_rating: bool
) -> None:
    if is_rating and len(shared := {(scale.codes, scale.labels) for scale in bank.values()}) == 1:
        for item in items:
            ((item.declared.codes, item.declared.labels),) = shared
        return
    numbers = {
        item.id: {c: n for c, n in item.tally.items() if isinstance(c, int)} for item in items
    }
    pooled: Counter[int] = Counter()
    for tally in numbers.values():
        pooled.update(tally)
    known = [run for scale in bank.values() if (run := scale.as_run) and run[0] in (0, 1)]
    pooled.update({code for run in known for code in run})
    highest = undeclared.highest_credible(pooled)
    tallies = {}
    for id_, tally in numbers.items():
        top = (
            highest if is_rating else min(highest, undeclared.highest_credible(tally, pooled=False))
        )
        if credible := {code: count for code, count in tally.items() if 0 <= code <= top}:
            tallies[id_] = credible
    if is_rating:
        runs = dict.fromkeys(tallies, undeclared.shared_run(c for t in tallies.values() for c in t))
        if misfits := undeclared.misfits(tallies):
            used = sorted({code for item in misfits for code in tallies[item]})
            findings.problem(
                f"Ratings share one scale, but the codes {listed(used, 12)} of {listed(misfits)} "
                "do not fit the other items. Use --ignore or --facets for what is not an item, "
                "or declare the scale with --scale, or item by item in the spec."
            )
    else:
        runs = undeclared.item_runs(tallies, known)
    for item in items:
        if item.id in runs:
            item.declared.codes = tuple(runs[item.id])
    if len(set(runs.values())) > 1 or any(len(tallies[i]) < len(run) for i, run in runs.items()):
        findings.note(
            "Scales that were not declared are taken from the codes in use. If one is wrong, "
            "declare it with --scale, or item by item in the spec."
        )
    _note_rare_ends(tallies, runs, findings)


def _note_rare_ends(
    tallies: Mapping[str, undeclared.Tally], runs: Mapping[str, range], findings: Findings
) -> None:
    """A slip of the hand, or 0 for no answer, would lengthen an undeclared scale."""
    by_run: dict[range, list[str]] = {}
    for item, run in runs.items():
        by_run.setdefault(run, []).append(item)
    for run, items in by_run.items():
        total = sum(sum(tallies[item].values()) for item in items)
        for code in (run[0], run[-1]) if len(run) > 2 else ():
            users = sorted(item for item in items if code in tallies[item])
            count = sum(tallies[item][code] for item in users)
            if 0 < count <= max(1, total // 2000) and total > 100:
                findings.note(
                    f"The scale {run[0]} to {run[-1]} rests on only {counted(count, 'answer')} of "
                    f"{code}, to {listed(users)}. If that is a slip, correct it; if it means no "
                    f"answer, use --missing {code}."
                )


def _build_scale(item: _Item, findings: Findings) -> Scale:
    declared = item.declared
    codes = cast(tuple[Code, ...], declared.codes)
    labels = declared.labels
    if labels is not None and len(labels) != len(codes):
        findings.problem(
            f"Item {quoted(item.id)} has {counted(len(labels), 'label')} for the codes "
            f"{listed(codes)}. Declare its codes, with one label each."
        )
        labels = None
    if not declared.key:
        categories = range(len(codes))
        return Scale(codes, tuple(reversed(categories) if declared.reverse else categories), labels)
    options = Scale(codes, tuple(range(len(codes))), labels)
    right = {_lookup(options).get(code_key(code)) for code in declared.key}
    if None in right:
        findings.problem(
            f"Item {quoted(item.id)} has the key {listed(declared.key)}, which is not among its "
            f"options {listed(codes)}. Correct the key; or, if nobody chose it, declare the "
            "options as the item's scale; or remove it if the answers are already scored."
        )
    elif len(right) == len(codes):
        findings.problem(
            f"Item {quoted(item.id)} has no wrong option: {listed(codes)} is its key. "
            "Declare all its options as the item's scale."
        )
    return Scale(codes, tuple(int(place in right) for place in options.categories), labels)


def _lookup(scale: Scale | None) -> dict[Code, int]:
    """The category for each spelling of an answer: its code, or else its label."""
    if scale is None:
        return {}
    by_label = dict(zip(map(code_key, scale.labels or ()), scale.categories, strict=False))
    return by_label | dict(zip(map(code_key, scale.codes), scale.categories, strict=True))


def _report_strays(strays: Mapping[int, _Item], answers: Answers, findings: Findings) -> None:
    wordy = {
        item.id: item
        for item in strays.values()
        if item.scale is None and any(isinstance(code, str) for code in item.tally)
    }
    if wordy:
        kinds = [kind for kind, item in strays.items() if item.id in wordy]
        texts = dict.fromkeys(answers.kind_text[kind] for kind in kinds)
        findings.problem(
            f"{answers.where(answers.cells_of(kinds)[0])}: the answers to {listed(wordy, 4)} are "
            f"not whole numbers, but {listed(texts, 12)}. Declare them from lowest to highest, as "
            'in --scale "Disagree|Neutral|Agree"; or give their codes and key in an items table, '
            "with --items; or leave out what is not an item with --ignore."
        )
    by_text: dict[str, list[int]] = {}
    for kind, item in strays.items():
        if item.id not in wordy:
            by_text.setdefault(answers.kind_text[kind], []).append(kind)

    def describe(kinds: list[int]) -> str:
        cell, *others = answers.cells_of(kinds)[:_ROWS_NAMED]
        count, rows = answers.kind_counts[kinds].sum(), answers.table.rows[answers.row[others]]
        again = f" It is in {count:,} cells; the next rows are {listed(rows)}." * bool(others)
        kind = int(answers.kind[cell])
        item, text = strays[kind], answers.kind_text[kind]
        scale = f"its scale is {item.scale}" if item.scale else "a scale starts at 0 or 1"
        code = code_key(text)
        limit = isinstance(code, int) and item.scale and len(item.scale.codes) == MAX_CATEGORIES
        return (
            f"{answers.where(cell)}: item {quoted(item.id)} has the score {quoted(as_code(text))}, "
            f"but {scale}{f' (the limit is {MAX_CATEGORIES} categories)' if limit else ''}. "
            "Correct it, declare the scale with --scale, or, if it means no answer, use --missing."
            f"{again}"
        )

    findings.each(list(by_text.values()), describe)
