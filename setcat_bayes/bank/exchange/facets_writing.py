"""A bank as the anchors of a Facets specification file."""

import re
from dataclasses import replace

import numpy as np

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.conversions import locations_and_thresholds
from setcat_bayes.bank.exchange.writing import Written, refuse_items, scale_start, slopes_and_steps
from setcat_bayes.data import Scale
from setcat_bayes.errors import InputError

_HIGHEST_RATING = 254


def write(bank: Bank) -> Written:
    slope = slopes_and_steps(bank, "Facets")[0]
    refuse_items(bank, bank.values.guessing > 0, "Facets has no guessing")
    if np.ptp(slope) > 1e-12 or slope[0] < 0:
        raise InputError(
            "Facets holds only Rasch models, in which all items have one positive slope, and "
            "this bank's slopes differ. Calibrate with --model 1pl, or export to mirt."
        )
    notes = ["Add the people to Labels= and the ratings after Data=."]
    if slope[0] != 1:
        bank = _with_unit_slopes(bank, float(slope[0]))
        notes.append(
            f"Facets has slopes of 1, so its measures are {slope[0]:.6g} times the bank's."
        )

    delta, tau = locations_and_thresholds(bank.values.intercepts, bank.n_categories)
    blocks = [_categories(scale, row) for scale, row in zip(bank.scales, tau, strict=True)]
    names = {block: f"S{n}" for n, block in enumerate(dict.fromkeys(blocks), 1)}
    people = ["Ratee", "Rater"] if bank.is_rating else ["Person"]
    facets: list[tuple[str, dict[str, float]]] = [
        ("Item", dict(zip(bank.items, delta, strict=True)))
    ]
    effects = iter([] if bank.values.facet_effects is None else bank.values.facet_effects)
    facets += [(name, {v: next(effects) for v in levels}) for name, levels in bank.facets.items()]

    count = len(people) + len(facets)
    lines = ["Title = Anchors from setcat-bayes", f"Facets = {count}", "Positive = 1"]
    lines += ["Noncenter = 1", "Models ="]
    items = {"?": blocks[0]} if len(names) == 1 else dict(enumerate(blocks, 1))
    for item, block in items.items():
        lines.append(
            ",".join([*"?" * len(people), str(item), *"?" * len(bank.facets), names[block]])
        )
    lines.append("*")
    for block, name in names.items():
        lines += [f"Rating scale = {name},R{block[-1].split('=')[0]},G,K", *block, "*"]
    lines.append("Labels =")
    for number, name in enumerate(people, 1):
        lines += [f"{number},{name}", "; add the elements here", "*"]
    for number, (name, measures) in enumerate(facets, len(people) + 1):
        lines.append(f"{number},{label(name)},A")
        lines += [f"{n}={label(k)},{_number(v)}" for n, (k, v) in enumerate(measures.items(), 1)]
        lines.append("*")
    return Written("\r\n".join([*lines, "Data =", ""]), bank, notes=notes)


def label(text: str) -> str:
    """Text without the characters that Facets reads as syntax."""
    return re.sub(r'[,;=*"\x00-\x1f]', "_", text).strip()[:500]


def _number(value: float) -> str:
    return np.format_float_positional(round(value, 10) + 0.0, trim="-")


def _categories(scale: Scale, thresholds: np.ndarray) -> tuple[str, ...]:
    start, size = scale_start(scale), scale.n_categories
    start = start if 0 <= start <= _HIGHEST_RATING - size else 0
    plain = scale.labels and scale.categories == tuple(range(size))
    labels = scale.labels if plain and scale.labels else [""] * size
    values = [0.0, *thresholds[: size - 1]]
    return tuple(f"{start + k}={label(labels[k])},{_number(values[k])},A" for k in range(size))


def _with_unit_slopes(bank: Bank, slope: float) -> Bank:
    """The same probabilities, on a scale stretched by ``slope``."""
    values = bank.values
    stretched = replace(
        values,
        slopes=np.ones_like(values.slopes),
        mean=values.mean * slope,
        covariance=values.covariance * slope**2,
        testlet_sd=None if values.testlet_sd is None else values.testlet_sd * slope,
    )
    return replace(bank, values=stretched, draws=None)
