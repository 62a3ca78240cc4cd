"""What was understood of the responses, in words."""

from collections import Counter
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.data.connectivity import components
from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.side_tables import dimensions_of
from setcat_bayes.data.wording import counted, listed, quoted, span

_SHOWN = 10


def describe(responses: Responses) -> str:
    """Layout, counts, scales, missingness and connectivity, then the notes made while reading."""
    lines = [
        ("Layout", responses.layout),
        ("Counts", _counts(responses)),
        ("Dimensions", _dimensions(responses)),
        ("Covariates", "" if responses.covariates is None else listed(responses.covariates, 12)),
        ("Scale", _scales(responses)),
        ("Missing", _missingness(responses)),
        ("Connectivity", components(responses).description),
        *(("Note", note) for note in responses.notes),
    ]
    return "\n".join(
        f"{title + ':':<14}" + text.replace("\n", "\n" + " " * 14) for title, text in lines if text
    )


def category_counts(responses: Responses) -> NDArray[np.int64]:
    """Answers by item and category."""
    width = int(responses.n_categories.max(initial=1))
    cells = responses.item.index * width + responses.category
    return np.bincount(cells, minlength=len(responses.item) * width).reshape(-1, width)


def category_notes(responses: Responses, skip: Collection[str] = ()) -> list[str]:
    """Warnings about items on which everyone agrees, and about categories that nobody chose."""
    constant, unused = [], []
    for item, scale, counts in zip(
        responses.item.ids, responses.scales, category_counts(responses), strict=True
    ):
        empty = np.flatnonzero(counts[: scale.n_categories] == 0).tolist()
        if item in skip or not empty:
            continue
        if len(empty) == scale.n_categories - 1:
            constant.append(item)
        if scale.n_categories > 2:
            codes = [scale.code_for(c) if c in scale.categories else f"score {c}" for c in empty]
            unused.append(f"{listed(codes)} on item {quoted(item)}")
    notes = []
    if constant:
        notes.append(
            f"Everyone has the same score on {listed(constant)}. Such an item keeps its scale, "
            "but its parameters rest mostly on the prior."
        )
    if unused:
        more = f"; and likewise on {len(unused) - _SHOWN:,} more items" * (len(unused) > _SHOWN)
        notes.append(
            f"Nobody chose category {'; '.join(unused[:_SHOWN])}{more}. "
            "An unused category keeps its place in the scale."
        )
    return notes


def _people(responses: Responses) -> dict[str, Factor]:
    roles = {role: getattr(responses, role) for role in ("person", "ratee", "rater")}
    return {role: factor for role, factor in roles.items() if factor is not None}


def _counts(responses: Responses) -> str:
    parts = [counted(len(responses), "rating" if responses.is_rating else "answer")]
    parts += [counted(len(factor), role) for role, factor in _people(responses).items()]
    if responses.anonymous is not None and responses.anonymous.any():
        parts[-1] += f" ({int(responses.anonymous.sum()):,} anonymous, one per evaluation)"
    if responses.is_rating:
        parts.append(counted(len(responses.evaluation), "evaluation"))
    parts.append(counted(len(responses.item), "item"))
    parts += [f"{counted(len(f), 'level')} of {name}" for name, f in responses.facets.items()]
    return ", ".join(parts)


def _dimensions(responses: Responses) -> str:
    cells = responses.attributes.get("dimension", ())
    sizes = Counter(name for cell in cells for name in dimensions_of(cell))
    parts = [f"{quoted(name)} ({counted(size, 'item')})" for name, size in sizes.items()]
    if sizes and (unlisted := sum(not dimensions_of(cell) for cell in cells)):
        parts.append(f"and {counted(unlisted, 'item')} from the bank")
    return ", ".join(parts)


def _scales(responses: Responses) -> str:
    groups: dict[str, list[str]] = {}
    for item, scale in zip(responses.item.ids, responses.scales, strict=True):
        groups.setdefault(_scale_in_words(scale), []).append(item)
    if len(groups) == 1:
        return f"{next(iter(groups))}, on every item"
    lines = [
        f"{words}, on {counted(len(items), 'item')}: {listed(items, 6)}"
        for words, items in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]
    more = [f"and {len(lines) - _SHOWN:,} more scales"] * (len(lines) > _SHOWN)
    return "\n".join(lines[:_SHOWN] + more)


def _scale_in_words(scale: Scale) -> str:
    upwards = tuple(range(len(scale.codes)))
    if scale.categories in (upwards, upwards[::-1]):
        direction = "" if scale.categories == upwards else ", reversed"
        return f"{scale} ({scale.n_categories} categories{direction})"
    return f"options {scale}, scored 0 to {scale.n_categories - 1} by a key"


def _missingness(responses: Responses) -> str:
    if not len(responses):
        return "every answer"
    sittings, per_item = responses.evaluation, responses.item.counts
    unit = "evaluation" if responses.is_rating else "person"
    share = 1 - len(responses) / (len(sittings) * len(responses.item))
    amount = "none" if share <= 0 else "under 0.1%" if share < 0.001 else f"{share:.1%}"
    lines = [
        f"{amount} of the {unit}-by-item table; answers per {unit} {span(sittings.counts)}, "
        f"per item {span(per_item)}"
    ]
    for role, factor in _people(responses).items():
        if len(silent := factor.ids[factor.counts == 0]):
            lines.append(f"{counted(len(silent), role)} with no answers: {listed(silent)}")
    return "\n".join(lines)
