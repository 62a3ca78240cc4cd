"""Continuous calibration: join a new wave to the earlier data, on the earlier scale."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.calibration.anchors import anchor_bank
from setcat_bayes.calibration.population import GROUP_IN_WAVE
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import (
    ROLES,
    WAVE,
    Factor,
    Responses,
    Source,
    describe,
    join_responses,
    read_responses,
)
from setcat_bayes.diagnostics import differential_functioning
from setcat_bayes.errors import InputError
from setcat_bayes.progress import Progress
from setcat_bayes.workflow.calibrate import reading_spec
from setcat_bayes.workflow.fit import Fit
from setcat_bayes.workflow.published import RETIRED

DRIFT_ALPHA = 0.005  # under one false alarm in a bank of 150 items


def update(
    earlier: Fit | str | Path,
    responses: Source,
    *,
    items: Source | None = None,
    persons: Source | None = None,
    progress: bool = True,
    **spec: Any,
) -> Fit:
    """Recalibrate with a new wave of responses.

    The wave gets its own population, new items are calibrated, and items that have drifted get new
    parameters from the new wave alone. ``earlier`` is a `Fit` or its folder, and ``spec``
    overrides keys of its spec.
    """
    before = earlier if isinstance(earlier, Fit) else Fit.load(earlier)
    resolved = ModelSpec.resolve(before.spec, **spec)
    later = read_responses(
        responses,
        items=items,
        persons=persons,
        scales=before.bank.scale_of,
        spec=reading_spec(resolved),
        # The first file may have had its own names for the columns, and the wave the standard ones.
        optional_columns=set(ROLES) - set(dict(spec.get("data") or {})),
    )
    later = later.without(later.item.ids.intersection(resolved.exclude))
    if not later.item.ids.isin(before.bank.items).any():
        raise InputError(
            "The new wave shares no item with the earlier calibration, so it cannot be put on "
            "the same scale. Check the items' ids."
        )
    with Progress(progress) as reporter:
        reporter.say(describe(later))
        joined = _with_groups(
            join_responses(_earlier_terms(before.responses, later), later), resolved
        )
        wave = _waves(joined)
        is_new = wave == wave.max()
        drifted = _drifted(before, joined, is_new)
        reporter.say(f"Drifted, and calibrated afresh: {', '.join(drifted) or 'no item'}.")
        joined, resolved = _set_free(joined, resolved, drifted, is_new, int(wave.max()))
        fit = Fit.of(joined, resolved, reporter)
    fit.sampling["drifted"] = drifted
    return fit


def _waves(responses: Responses) -> Any:
    """Each answer's wave, from 1."""
    if responses.person is None or responses.covariates is None:
        return responses.facets[WAVE].index + 1
    return responses.covariates[WAVE].astype(int).to_numpy()[responses.person.index]


def _earlier_terms(earlier: Responses, later: Responses) -> Responses:
    """A ratee may have changed, so their earlier self is set apart as "id (wave n)"."""
    if earlier.ratee is None or later.ratee is None:
        return earlier
    wave = np.ones(len(earlier.ratee), dtype=int)
    if WAVE in earlier.facets:
        wave[earlier.ratee.index] = _waves(earlier)
    ids = earlier.ratee.ids
    suffix = pd.Index([f" (wave {number})" for number in wave])
    while (taken := ids.isin(later.ratee.ids) | ids.duplicated()).any():
        ids = ids.where(~taken, ids + suffix)
    return replace(earlier, ratee=replace(earlier.ratee, ids=ids))


def _with_groups(joined: Responses, spec: ModelSpec) -> Responses:
    people = joined.covariates
    if people is None or spec.group is None:
        return joined
    group = people[spec.group]
    group = group.where(people[WAVE] == "1", group + " (wave " + people[WAVE] + ")")
    return replace(joined, covariates=people.assign(**{GROUP_IN_WAVE: group}))


def _drifted(before: Fit, joined: Responses, is_new: Any) -> list[str]:
    known = joined.item.ids.isin(before.bank.items)
    table = differential_functioning(
        before.bank,
        # The wave may bring groups that the bank's regression does not know.
        replace(joined.without(joined.item.ids[~known]), covariates=None),
        np.where(is_new, "new", "earlier")[known[joined.item.index]],
        alpha=DRIFT_ALPHA,
    )
    return list(table.loc[table["flagged"], "item"].unique())


def _set_free(
    joined: Responses, spec: ModelSpec, drifted: list[str], is_new: Any, wave: int
) -> tuple[Responses, ModelSpec]:
    """Move a drifted item's earlier answers to a copy of it.

    They are not dropped: in an adaptive test, later items were chosen because of them.
    """
    if not drifted:
        return joined, spec
    item, places = joined.item, joined.item.ids.get_indexer(drifted)
    copies = [f"{name} (before wave {wave})" for name in drifted]
    moved = np.arange(len(item))
    moved[places] = len(item) + np.arange(len(places))
    ids = item.ids.append(pd.Index(copies)).rename(item.ids.name)
    old = joined.attributes.iloc[places].assign(**{RETIRED: str(wave)})
    joined = replace(
        joined,
        item=Factor(ids, np.where(is_new, item.index, moved[item.index])),
        scales=(*joined.scales, *(joined.scales[place] for place in places)),
        attributes=pd.concat([joined.attributes, old]).astype("str").set_axis(ids),
    )
    models = {
        copy: spec.item_models[name]
        for name, copy in zip(drifted, copies, strict=True)
        if name in spec.item_models
    }
    changes: dict[str, Any] = {"item_models": spec.item_models | models}
    if anchors := anchor_bank(spec):
        changes["anchor_items"] = tuple(name for name in anchors.items if name not in drifted)
    return joined, spec.model_copy(update=changes)
