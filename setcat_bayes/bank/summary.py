"""The item and population tables of a bank, from a stack of draws."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank.conversions import (
    has_step,
    locations_and_thresholds,
    steps_from_intercepts,
    without_rounding_noise,
)
from setcat_bayes.bank.parameters import Floats, Parameters

if TYPE_CHECKING:
    from setcat_bayes.bank.bank import Bank

type Named = Iterator[tuple[str, Floats]]
type Mask = NDArray[np.bool_]

_ONE_SD = 0.15865525393145707  # the normal tail beyond one SD


def exact_mean(draws: Floats) -> Floats:
    """The mean over draws, free of rounding where all draws are equal."""
    return np.where((draws == draws[0]).all(axis=0), draws[0], draws.mean(axis=0))


def summarise_items(bank: "Bank", draws: Parameters) -> pd.DataFrame:
    """``item``, each parameter with its ``_sd``, then ``model`` and any ``dimension``."""
    columns: dict[str, object] = {"item": list(bank.items)}
    parameters = _rating_columns if bank.is_rating else _test_columns
    for name, applies, values in parameters(bank, draws):
        if applies.any():
            centre, spread = np.full((2, len(bank.items)), np.nan)
            # A ratio to a slope near zero has no mean.
            describe = median_and_spread if name.startswith("b") else _mean_and_sd
            centre[applies], spread[applies] = describe(values[:, applies])
            columns |= {name: centre, f"{name}_sd": spread}
    columns["model"] = list(bank.item_models)
    if bank.dimensions != ("theta",):
        names = np.array(bank.dimensions)
        columns["dimension"] = ["+".join(names[row]) for row in draws.slopes.any(axis=0)]
    return pd.DataFrame(columns)


def summarise_population(
    bank: "Bank", draws: Parameters, extra: Mapping[str, Floats]
) -> pd.DataFrame:
    """``parameter, mean, sd`` of all that is not an item's own."""
    rows = _rating_rows(bank, draws) if bank.is_rating else _test_rows(bank, draws)
    named = dict(rows) | dict(extra)
    described = np.array([_mean_and_sd(np.ravel(values)) for values in named.values()])
    mean, sd = described.reshape(-1, 2).T
    return pd.DataFrame({"parameter": pd.array(list(named), dtype="str"), "mean": mean, "sd": sd})


def _mean_and_sd(draws: Floats) -> tuple[Floats, Floats]:
    fixed = np.ptp(draws, axis=0) < 1e-13
    sd = draws.std(axis=0, ddof=min(1, len(draws) - 1))
    mean = np.where(fixed, without_rounding_noise(draws[0]), draws.mean(axis=0))
    return mean, np.where(fixed, 0.0, sd)


def median_and_spread(draws: Floats) -> tuple[Floats, Floats]:
    """Over the first axis: the mean and SD of normal draws, but safe from heavy tails."""
    in_rows = np.moveaxis(draws, 0, -1).copy()  # which sorts faster
    low, median, high = np.quantile(in_rows, [_ONE_SD, 0.5, 1 - _ONE_SD], axis=-1)
    return np.where(low == high, without_rounding_noise(median), median), (high - low) / 2


def _rating_columns(bank: "Bank", draws: Parameters) -> Iterator[tuple[str, Mask, Floats]]:
    delta, tau = locations_and_thresholds(draws.intercepts, bank.n_categories)
    yield "delta", np.ones(len(bank.items), dtype=bool), delta
    own = np.array(bank.item_models) == "pcm"
    for k, present in enumerate(has_step(bank.n_categories, tau.shape[-1]).T):
        yield f"tau{k + 1}", own & present, tau[..., k]


def _test_columns(bank: "Bank", draws: Parameters) -> Iterator[tuple[str, Mask, Floats]]:
    models = np.array(bank.item_models)
    loads = draws.slopes.any(axis=0)
    single, stepped = loads.sum(axis=1) == 1, models == "gpcm"
    slope = draws.slopes.sum(axis=-1)
    steps = steps_from_intercepts(slope, draws.intercepts, bank.n_categories)
    present = has_step(bank.n_categories, steps.shape[-1]).T
    yield "a", single, slope
    yield "b", single & ~stepped, steps[..., 0]
    for k, has in enumerate(present):
        yield f"b{k + 1}", single & stepped & has, steps[..., k]
    yield "c", models == "3pl", draws.guessing
    for d, dimension in enumerate(bank.dimensions):
        yield f"a_{dimension}", ~single & (loads[:, d] | ~loads.any(axis=1)), draws.slopes[..., d]
    yield "d", ~single & ~stepped, draws.intercepts[..., 1]
    for k, has in enumerate(present, start=1):
        yield f"d{k}", ~single & stepped & has, draws.intercepts[..., k]


def _rating_rows(bank: "Bank", draws: Parameters) -> Named:
    tau = locations_and_thresholds(draws.intercepts, bank.n_categories)[1]
    shared = [j for j, model in enumerate(bank.item_models) if model == "rsm"]
    first_of_size = {bank.n_categories[j]: j for j in reversed(shared)}
    for size, j in sorted(first_of_size.items()):
        suffix = f"[{size} categories]" if len(first_of_size) > 1 else ""
        yield from ((f"tau{k + 1}{suffix}", tau[:, j, k]) for k in range(size - 1))
    for j, (item, model) in enumerate(zip(bank.items, bank.item_models, strict=True)):
        if model == "pcm":
            size = bank.n_categories[j]
            yield from ((f"tau{k + 1}[{item}]", tau[:, j, k]) for k in range(size - 1))
    if draws.rater_sd is not None:
        yield "sigma_gamma", draws.rater_sd
    yield "sigma_theta", np.sqrt(draws.covariance[:, 0, 0])
    if np.abs(draws.mean).max() > 1e-9:
        yield "mean_theta", draws.mean[:, 0]
    if draws.interaction_sd is not None:
        yield "sigma_interaction", draws.interaction_sd
    if draws.facet_sd is not None:
        yield from zip((f"sigma_{name}" for name in bank.facets), draws.facet_sd.T, strict=True)
    if draws.facet_effects is not None:
        names = (f"{name}[{level}]" for name, levels in bank.facets.items() for level in levels)
        yield from zip(names, draws.facet_effects.T, strict=True)


def _test_rows(bank: "Bank", draws: Parameters) -> Named:
    sd = np.sqrt(draws.covariance.diagonal(axis1=1, axis2=2))
    for (d, first), (e, second) in combinations(enumerate(bank.dimensions), 2):
        yield f"corr[{first},{second}]", draws.covariance[:, d, e] / (sd[:, d] * sd[:, e])
    for d, dimension in enumerate(bank.dimensions):
        if np.abs(draws.mean[:, d]).max() > 1e-9:
            yield f"mean[{dimension}]", draws.mean[:, d]
        if np.abs(sd[:, d] - 1).max() > 1e-9:
            yield f"sd[{dimension}]", sd[:, d]
    yield from _regression_rows(bank, draws)
    if draws.testlet_sd is not None:
        names = (f"testlet_sd[{unit}]" for unit in bank.testlets)
        yield from zip(names, draws.testlet_sd.T, strict=True)
    if draws.position_effect is not None:
        yield "position_effect", draws.position_effect


def _regression_rows(bank: "Bank", draws: Parameters) -> Named:
    regression = bank.regression
    if regression is None or draws.coefficients is None or draws.group_covariance is None:
        return
    sd = np.sqrt(draws.group_covariance.diagonal(axis1=2, axis2=3))
    # Each group, with every other covariate at its mean.
    typical = pd.DataFrame(None, index=regression.groups, columns=regression.columns)
    if regression.group is not None:
        typical[regression.group] = regression.groups
    group_means = regression.design(typical) @ draws.coefficients
    for d, dimension in enumerate(bank.dimensions):
        for t, term in enumerate(regression.terms):
            yield f"beta[{term.name},{dimension}]", draws.coefficients[:, t, d]
        if not regression.groups:
            yield f"residual_sd[{dimension}]", sd[:, 0, d]
        for g, group in enumerate(regression.groups):
            yield f"group_mean[{group},{dimension}]", group_means[:, g, d]
            yield f"group_sd[{group},{dimension}]", sd[:, g, d]
