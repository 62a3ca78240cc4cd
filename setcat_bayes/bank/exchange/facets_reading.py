"""A Facets anchor file as item values, with the population that its other measures suggest."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from setcat_bayes.bank.exchange.facets_syntax import Facet, Line, Specification, parse
from setcat_bayes.bank.exchange.item_values import ItemValues, from_steps
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.data import Scale, Source
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_ITEMS, require_within
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError

_ITEM_NAMES = (r"\bitems?\b", r"criteri|question|trait|categor", r"task")
_RATER_NAME = r"\b(rater|judge|examiner|marker|reader|assessor)s?\b"


def read(source: Source, options: TableOptions) -> ItemValues:
    if not isinstance(source, str | os.PathLike):
        raise InputError("Facets anchors are read from a file: give its path.")
    spec = parse(Path(source), options.encoding)
    _check_whole(spec, source)
    positive = _positive_facets(spec)
    item_facet = _item_facet(spec, options.item_facet, source)
    elements = spec.facets[item_facet].elements
    require_within(str(source), len(elements), MAX_ITEMS, "items")
    if not elements:
        raise InputError(f"{source} lists no items in {quoted(spec.facets[item_facet].name)}.")
    lines = list(elements.values())
    ids = [line.text(1) or str(number) for number, line in elements.items()]

    steps, scales = np.full((len(ids), MAX_CATEGORIES - 1), np.nan), []
    models = [(line, _model_items(spec, line, item_facet)) for line in spec.models]
    models = [(line, items) for line, items in models if items != range(0)]
    for j, (number, line) in enumerate(elements.items()):
        model = next((m for m, items in models if items is None or number in items), None)
        measure = line.number(2)
        if model is None or measure is None:
            lacks = "no line of Models=" if model is None else "no measure"
            raise line.error(f"item {quoted(ids[j])} has {lacks}. Give the file of Anchorfile=.")
        scale, thresholds = _rating_scale(spec, model)
        steps[j, : len(thresholds)] = thresholds + (-measure if item_facet in positive else measure)
        scales.append(scale)

    values = ItemValues(
        name=str(source),
        where=lambda j: lines[j].where,
        ids=ids,
        slopes=np.ones((len(ids), 1)),
        intercepts=from_steps(np.ones(len(ids)), steps),
        scales=scales,
        notes=[f"The items are the facet {quoted(spec.facets[item_facet].name)}."],
    )
    _add_population(values, spec, item_facet, positive)
    return values


def _check_whole(spec: Specification, source: Source) -> None:
    if "facets" not in spec.settings or not spec.models or not spec.facets:
        raise InputError(
            f"{source} is not a Facets anchor file: it needs Facets=, Models= and Labels=. "
            "Have Facets write one with Anchorfile=."
        )
    stated = spec.settings["facets"]
    if stated.whole(0) != len(spec.facets) or max(spec.facets) != len(spec.facets):
        raise stated.error(f"Labels= lists the facets {listed(spec.facets)}. Is it cut short?")
    origin, unit = spec.settings.get("umean"), spec.settings.get("uscale")
    for line, place, usual in ((origin, 0, 0.0), (origin, 1, 1.0), (unit, 0, 1.0)):
        if line and line.number(place) not in (None, usual):
            raise line.error("these measures are not in logits. Rerun Facets without rescaling.")


def _positive_facets(spec: Specification) -> set[int]:
    def numbers(line: Line) -> set[int]:
        return {line.whole(place) for place, text in enumerate(line.fields) if text}

    if "positive" in spec.settings:
        return numbers(spec.settings["positive"])
    if "negative" in spec.settings:
        return set(spec.facets) - numbers(spec.settings["negative"])
    return {1}


def _item_facet(spec: Specification, wanted: str | None, source: Source) -> int:
    names = {number: facet.name for number, facet in spec.facets.items()}
    patterns = _ITEM_NAMES if wanted is None else [f"^{re.escape(str(wanted))}$"]
    for pattern in patterns:
        found = [
            number
            for number, name in names.items()
            if re.search(pattern, name, re.IGNORECASE) or str(number) == str(wanted)
        ]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{source} has the facets {listed(names.values())}. Say which holds the items, by name "
        "or number, with --item-facet (item_facet= in Python)."
    )


def _model_items(spec: Specification, model: Line, item_facet: int) -> range | None:
    """The items that a line of Models= covers; None for all."""
    if model.text(len(spec.facets)).upper() == "M":  # treats ratings as missing
        return range(0)
    codes = [re.sub(r"[bB]$", "", model.text(number - 1)) for number in sorted(spec.facets)]
    own = codes.pop(item_facet - 1)
    if set(codes) - {"?", "$"} or not re.fullmatch(r"[?$#]|\d+( *- *\d+)?", own):
        raise model.error(
            "only models in which every facet counts, and thresholds differ at most by item, can "
            "be held: write ? for every other facet."
        )
    return None if own in "?$#" else Line(model.where, (own,)).span(0)


def _rating_scale(spec: Specification, model: Line) -> tuple[Scale, np.ndarray]:
    name = model.text(len(spec.facets))
    if name.casefold() not in spec.scales:
        if name.upper() in ("D", "R1"):
            return Scale.run(2), np.zeros(1)
        raise model.error(
            f"the scale {quoted(name)} has no anchored thresholds. Give the file of Anchorfile=."
        )
    heading, *categories = spec.scales[name.casefold()]
    if not categories and heading.text(1).upper() in ("D", "R1"):
        return Scale.run(2), np.zeros(1)
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        raise heading.error(f"a scale needs a line for each of 2 to {MAX_CATEGORIES} categories.")
    codes = [line.whole(0) for line in categories]
    keeps = any(part.upper().startswith("K") for part in heading.fields[2:])
    for line, step in zip(categories[1:], np.diff(codes), strict=True):
        if step < 1 or (keeps and step > 1):
            raise line.error("the categories must ascend, and none that is kept may be left out.")
        if line.number(2) is None or line.text(3).upper() not in ("", "A") or line.text(4):
            raise line.error("each category needs an anchored threshold, and no recoding.")
    labels = tuple(line.text(1) or str(code) for line, code in zip(categories, codes, strict=True))
    labelled = any(line.text(1) for line in categories)
    scale = Scale(tuple(codes), tuple(range(len(codes))), labels if labelled else None)
    return scale, np.array([line.number(2) for line in categories[1:]])


def _add_population(
    values: ItemValues, spec: Specification, item_facet: int, positive: set[int]
) -> None:
    """Find who is rated and who rates. Other facets keep their measures as effects."""
    others = {n: f for n, f in spec.facets.items() if n != item_facet and f.flag != "D"}
    rater = next((n for n, f in others.items() if re.search(_RATER_NAME, f.name, re.I)), None)
    if "interrater" in spec.settings and spec.settings["interrater"].whole(0) in others:
        rater = spec.settings["interrater"].whole(0)
    rest = sorted((n for n in others if n != rater), key=lambda n: (n not in positive, n))
    if not rest:
        return

    def severities(number: int) -> dict[str, float]:
        return _measures(others[number], -1.0 if number in positive else 1.0)

    ratee = rest.pop(0)
    rater = rest.pop(0) if rater is None and rest else rater
    theta = -np.array(list(severities(ratee).values()))
    gamma = np.array([] if rater is None else list(severities(rater).values()))
    implied: dict[str, Any] = {}
    if len(theta) > 1 and theta.std() > 0:
        # Raters average zero here, so their mean goes to those whom they rate.
        shift = gamma.mean() if len(gamma) else 0.0
        implied |= {"mean": [theta.mean() - shift], "covariance": [[theta.var(ddof=1)]]}
    if len(gamma) > 1 and gamma.std() > 0:
        implied["rater_sd"] = float(gamma.std(ddof=1))
    values.implied, values.is_rating = implied, rater is not None
    values.facets = {others[n].name: found for n in rest if (found := severities(n))}
    values.notes.append(
        f"Those measured are {quoted(others[ratee].name)}"
        + ("." if rater is None else f", and the raters are {quoted(others[rater].name)}.")
    )
    if implied:
        values.notes.append(
            "Unless given, the population is that of their measures, whose spread includes their "
            "errors. Individual measures are not part of a bank."
        )


def _measures(facet: Facet, sign: float) -> dict[str, float]:
    found = ((line.text(1) or str(n), line.number(2)) for n, line in facet.elements.items())
    return {label: sign * measure for label, measure in found if measure is not None}
