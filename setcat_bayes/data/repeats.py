"""Answers that are given more than once."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data.answers import Answers
from setcat_bayes.data.coding import NO_ANSWER
from setcat_bayes.data.ids import is_rising
from setcat_bayes.data.layout import Layout
from setcat_bayes.data.people import People
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.data.wording import Findings, quoted


def single_answers(
    answers: Answers,
    kind_category: NDArray[np.int64],
    people: People,
    layout: Layout,
    spec: DataSpec,
    findings: Findings,
) -> NDArray[np.intp] | slice:
    """The cells that hold an answer, once repeats are refused or resolved."""
    identified = np.ones(len(answers.table), dtype=bool)
    for role, factor in (*people.roles.items(), *people.facets.items()):
        if role != "rater":
            identified &= factor.index >= 0
    held = (kind_category != NO_ANSWER)[answers.kind] & identified[answers.row]
    chosen = slice(None) if held.all() else np.flatnonzero(held)  # a slice copies nothing
    place, kind = answers.row[chosen], answers.kind[chosen]
    key = people.sitting[place] * len(answers.items)
    key += answers.kind_item[kind]
    if is_rising(key) or is_rising(np.sort(key)):
        return chosen
    cells = np.flatnonzero(held)
    repeats = pd.Index(key).duplicated(keep="last" if spec.duplicates == "last" else "first")
    if spec.duplicates != "refuse":
        findings.note(
            f"Of repeated answers the {spec.duplicates} is kept: {int(repeats.sum()):,} left out."
        )
        return cells[~repeats]

    def describe(entry: int) -> str:
        who = " on ".join(
            f"{role} {quoted(factor.ids[factor.index[place[entry]]])}"
            for role, factor in people.roles.items()
            if factor.index[place[entry]] >= 0
        )
        item = answers.items[answers.kind_item[kind[entry]]]
        earlier = answers.table.rows[place[np.argmax(key == key[entry])]]
        occasions = ", name the column that tells them apart with --facets," * layout.is_rating
        return (
            f"{answers.table.where(place[entry])}: a duplicate answer of {who} to item "
            f"{quoted(item)}, which row {earlier} already holds. Delete one{occasions} or choose "
            "with --duplicates first or last."
        )

    entries = np.flatnonzero(repeats)
    findings.each(entries[np.unique(place[entries], return_index=True)[1]], describe)
    return cells
