"""From what a reader found to a checked bank of fixed values."""

from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.checks import first_problem
from setcat_bayes.bank.conversions import locations_and_thresholds
from setcat_bayes.bank.exchange.columns import Mask
from setcat_bayes.bank.exchange.details import attributes_of, scale_of, testlets_of
from setcat_bayes.bank.exchange.item_values import ItemValues, family_of
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.parameters import Parameters
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_DIMENSIONS, require_within
from setcat_bayes.data.scale import Scale
from setcat_bayes.data.wording import Findings, listed, quoted
from setcat_bayes.errors import InputError


def assemble(found: ItemValues, details: pd.DataFrame, options: TableOptions) -> Bank:
    """``details`` has a row per item, and the items' ids as its index."""
    given_sd = (options.rater_sd, options.ratee_sd, options.interaction_sd)
    is_rating = found.is_rating or any(sd is not None for sd in given_sd)
    dimensions = _dimensions(found, options, is_rating)
    sizes = 1 + (~np.isnan(found.intercepts)).sum(axis=1)
    require_within(found.name, int(sizes.max()), MAX_CATEGORIES, "categories in an item")
    intercepts = np.pad(np.nan_to_num(found.intercepts[:, : sizes.max() - 1]), ((0, 0), (1, 0)))
    testlets = testlets_of(details, options)
    effects: dict[str, Any] = {
        "testlet_sd": list(testlets.values()) or None,
        "position_effect": options.position_effect,
        "rater_sd": options.rater_sd or 1.0 if is_rating else None,
        "interaction_sd": options.interaction_sd or None,
    }
    if facets := [list(levels.values()) for levels in found.facets.values()]:
        effects["facet_effects"] = np.concatenate(facets)
        effects["facet_sd"] = [np.sqrt(np.mean(np.square(levels))) for levels in facets]
    values = Parameters(
        slopes=found.slopes * options.metric,
        intercepts=intercepts * options.metric,
        guessing=np.zeros(len(sizes)) if found.guessing is None else np.nan_to_num(found.guessing),
        mean=options.mean_of(dimensions),
        covariance=options.covariance_of(dimensions),
        **{name: np.array(value, float) for name, value in effects.items() if value is not None},
    )
    models = _item_models(found, details, values, sizes, is_rating)
    attributes = attributes_of(details)
    if dimensions != ("theta",):
        loads = (np.array(dimensions)[row != 0] for row in values.slopes)
        attributes["dimension"] = pd.array(["+".join(names) or None for names in loads], "str")
    bank = Bank.from_values(
        values,
        items=details.index,
        item_models=models,
        scales=_scales(found, details, sizes, options),
        attributes=attributes,
        dimensions=dimensions,
        testlets=testlets,
        position_centre=options.position_centre or 0.0,
        facets=found.facets,
        provenance={"method": "table", "notes": found.notes + _assumed(options, values)},
    )
    if problem := first_problem(bank):
        raise InputError(f"{found.name} does not make a bank: {problem}.")
    return bank


def _assumed(options: TableOptions, values: Parameters) -> list[str]:
    notes = []
    if options.covariance is None and options.ratee_sd is None:
        related = ", with uncorrelated dimensions" * (len(values.mean) > 1)
        notes.append(f"No population was given, so its variance is taken to be 1{related}.")
    if values.rater_sd is not None and options.rater_sd is None:
        notes.append("No spread of raters was given, so its SD is taken to be 1.")
    return notes


def _dimensions(found: ItemValues, options: TableOptions, is_rating: bool) -> tuple[str, ...]:
    count = found.slopes.shape[1]
    require_within(found.name, count, MAX_DIMENSIONS, "dimensions")
    unnamed = ("theta",) if count == 1 else tuple(f"F{d + 1}" for d in range(count))
    names = found.dimensions or options.dimensions or unnamed
    if len(names) != count or (is_rating and count > 1):
        wanted = "a rating bank has one" if is_rating else f"covariance has {listed(names)}"
        raise InputError(f"{found.name} has slopes on {count} dimensions, but {wanted}.")
    return ("theta",) if is_rating else names


def _item_models(
    found: ItemValues, details: pd.DataFrame, values: Parameters, sizes: np.ndarray, is_rating: bool
) -> list[str]:
    findings = Findings()

    def refuse(rows: Mask, cause: str) -> None:
        findings.each(np.flatnonzero(rows), lambda j: f"{found.where(j)}: {cause}")

    own = pd.Series(found.models or None, index=details.index, dtype="str")
    beside = details.reindex(columns=["model", "itemtype"]).astype("str")
    # Ours is the more exact name where an export gave both.
    stated = beside["model"].fillna(own).fillna(beside["itemtype"]).fillna("").tolist()
    for names in (own, beside["model"], beside["itemtype"]):
        for name in names.dropna().unique():
            if family_of(name) is None:
                cause = f"the model {quoted(name)} cannot be held. Use 1pl, 2pl, 3pl or gpcm."
                refuse((names == name).to_numpy(), cause)
    families = np.array([family_of(name) or "" for name in stated])
    guessing, rasch = values.guessing, np.isin(values.slopes, (0, 1)).all(axis=1)
    refuse((guessing < 0) | (guessing >= 1), "the lower asymptote must be from 0 to below 1.")
    refuse((guessing > 0) & (sizes > 2), "an item with more than two categories has no guessing.")
    refuse((guessing > 0) & ~np.isin(families, ("", "3pl")), "only the model 3pl has guessing.")
    named_rasch = np.array([header_key(name) == "rasch" for name in stated])  # mirt's has steps
    refuse(
        (sizes > 2) & ~np.isin(families, ("", "gpcm")) & ~named_rasch,
        "an item with several steps needs the model gpcm.",
    )
    if is_rating:
        unfit = (values.slopes[:, 0] != 1) | (guessing > 0)
        refuse(unfit, "a rating item has the slope 1 and no guessing.")
    findings.stop_on_problems()

    if is_rating:
        tau = np.nan_to_num(locations_and_thresholds(values.intercepts, sizes)[1])
        own_steps = np.array([header_key(name) == "pcm" for name in stated])
        for size in np.unique(sizes):
            sharing = (sizes == size) & ~own_steps
            if sharing.any() and np.ptp(tau[sharing], axis=0).max() > 1e-8:
                own_steps |= sharing
        return np.where(own_steps, "pcm", "rsm").tolist()
    guessed = np.where(guessing > 0, "3pl", "1pl" if rasch.all() else "2pl")
    return np.where(sizes > 2, "gpcm", np.where(families == "", guessed, families)).tolist()


def _scales(
    found: ItemValues, details: pd.DataFrame, sizes: np.ndarray, options: TableOptions
) -> list[Scale]:
    coding = details.filter(["codes", "code_scores", "labels", "min_category", "reverse", "key"])
    records = coding.to_dict("records") or [{}] * len(details)
    scales = []
    for j, (item, cells) in enumerate(zip(details.index, records, strict=True)):
        read = found.scales[j] if found.scales else None
        try:
            scales.append(scale_of(cells, int(sizes[j]), options, read))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{found.where(j)}, item {quoted(item)}: {error}.") from None
    return scales
