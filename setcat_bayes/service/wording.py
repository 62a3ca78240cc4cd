"""What the respondent's page shows of each item, and what each option scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from setcat_bayes.cat import Engine
from setcat_bayes.data import Code, Scale, read_table
from setcat_bayes.data.spec import split_list
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError

_COLUMNS = ("text", "stimulus", "options", "key")


@dataclass(frozen=True, slots=True)
class Wording:
    """An item without options takes a written answer. ``scores`` never leave the server."""

    text: str
    stimulus: str
    options: tuple[str, ...]
    scores: tuple[Code, ...]


def read_wording(engine: Engine[Any], path: Path | None) -> tuple[dict[str, Wording], Findings]:
    """Each item's wording, and the problems of the items that cannot be shown.

    Cells of the table at ``path`` override the bank's attributes.
    """
    pool = engine.pool
    attributes = pool.attributes.filter(["unit", *_COLUMNS]).reindex(list(pool.items))
    cells = {str(item): _filled(row) for item, row in attributes.to_dict("index").items()}
    if path is not None:
        table = read_table(path, required=["item"], optional=_COLUMNS)
        ids = table.frame["item"]
        if len(again := ids[ids.duplicated() & ids.notna()]):
            raise table.error(again.index[0], f"item {quoted(again.iloc[0])} is listed twice.")
        if not ids.isin(cells).any():
            raise InputError(f"{table.name} has none of the items {listed(cells)}. Use these ids.")
        for row in table.frame.filter(["item", *_COLUMNS]).to_dict("records"):
            if row["item"] in cells:
                cells[row["item"]] |= _filled(row)
    stimuli = {
        row["unit"]: row["stimulus"] for row in cells.values() if {"unit", "stimulus"} <= {*row}
    }
    wording, problems = {}, []
    for (item, row), scale in zip(cells.items(), pool.scales, strict=True):
        try:
            choices = ((), ()) if item in engine.human_coded else _choices(row, scale)
        except ValueError as error:
            problems.append(f"Item {quoted(item)} {error}.")
            continue
        stimulus = row.get("stimulus") or stimuli.get(row.get("unit", ""), "")
        wording[item] = Wording(row.get("text", item), stimulus, *choices)
    findings = Findings()
    findings.each(problems, str)
    return wording, findings


def _filled(row: Mapping[Any, Any]) -> dict[str, str]:
    return {name: cell.strip() for name, cell in row.items() if isinstance(cell, str) and cell}


def _choices(row: Mapping[str, str], scale: Scale) -> tuple[tuple[str, ...], tuple[Code, ...]]:
    options = tuple(split_list(row["options"])) if "options" in row else scale.labels
    two_scores = len(scale.codes) == 2 and all(isinstance(code, int) for code in scale.codes)
    if options is None:
        if two_scores:
            raise ValueError("has no options to choose from, only the scores for right and wrong")
        options = tuple(map(str, scale.codes))
    # A bank calibrated on raw answers has the key in its scale. One scored 0 and 1 does not.
    if "key" in row and two_scores and (scale.codes == scale.categories or len(options) > 2):
        right = {_place(key.strip(), options) for key in row["key"].split("|")}
        return options, tuple(scale.code_for(int(i in right)) for i in range(len(options)))
    if len(options) != len(scale.codes):
        raise ValueError(
            f"has {len(options)} options for {len(scale.codes)} codes"
            + (", and no key" if two_scores else "")
        )
    return options, scale.codes


def _place(key: str, options: tuple[str, ...]) -> int:
    """The option with this letter, number or text, if all readings agree."""
    places = [
        place
        for place, option in enumerate(options)
        if key.casefold() in (chr(ord("a") + place), str(place + 1), option.casefold())
    ]
    if len(places) != 1:
        how_many = "more than one" if places else "none"
        raise ValueError(f"has the key {quoted(key)}, which names {how_many} of its options")
    return places[0]
