"""How well the scores tell people apart, and where the variance of ratings comes from."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.bank.conversions import locations_and_thresholds
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.uncertainty import bounds, draws_of
from setcat_bayes.irt.response import Floats

type Measures = tuple[str, pd.Series | Floats, pd.Series | Floats]


def separation_table(label: str, measures: Iterable[Measures]) -> pd.DataFrame:
    r"""Reliability, separation and strata, from named sets of posterior means and SDs.

    Posterior means are already shrunk, so their variance is the part that is not error:

    .. math:: R = \frac{s^2}{s^2 + \text{RMSE}^2}, \quad G = s / \text{RMSE}, \quad
              H = (4G + 1) / 3
    """
    rows = []
    for name, mean, sd in measures:
        mean, sd = pd.Series(mean, dtype=float), pd.Series(sd, dtype=float)
        rows.append((name, len(mean), mean.mean(), mean.std(), np.sqrt((sd**2).mean())))
    table = pd.DataFrame(rows, columns=[label, "n", "mean", "sd", "rmse"])
    separation = table["sd"] / table["rmse"].where(table["rmse"] > 0)
    return table.assign(
        reliability=separation**2 / (1 + separation**2),
        separation=separation,
        strata=(4 * separation + 1) / 3,
    )


def bank_measures(bank: Bank) -> list[Measures]:
    """The items of a rating bank, and its further facets."""
    draws = draws_of(bank)
    effects = {"item": locations_and_thresholds(draws.intercepts, bank.n_categories)[0]}
    if draws.facet_effects is not None:
        ends = np.cumsum([len(levels) for levels in bank.facets.values()])
        effects |= zip(bank.facets, np.split(draws.facet_effects, ends[:-1], axis=1), strict=True)
    # Uncertainty that all members share does not blur the differences between them.
    return [
        (name, values.mean(axis=0), (values - values.mean(axis=1, keepdims=True)).std(axis=0))
        for name, values in effects.items()
    ]


def variance_components(beliefs: Beliefs) -> pd.DataFrame:
    """In squared logits. ``residual`` is the error variance of one answer: 1 / its information."""
    bank, draws = beliefs.answers.bank, draws_of(beliefs.answers.bank)
    assert draws.rater_sd is not None
    parts = {"ratee": draws.covariance[:, 0, 0], "rater": draws.rater_sd**2}
    if draws.interaction_sd is not None:
        parts["rater by ratee"] = draws.interaction_sd**2
    if draws.facet_sd is not None:
        parts |= zip(bank.facets, draws.facet_sd.T**2, strict=True)
    if len(bank.items) > 1:
        delta = locations_and_thresholds(draws.intercepts, bank.n_categories)[0]
        parts["item"] = delta.var(axis=1, ddof=1)
    parts["residual"] = np.full(len(draws.mean), 1 / beliefs.prediction.model_variance.mean())
    variance = np.column_stack(list(parts.values()))
    share = variance / variance.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {"component": list(parts), "variance": variance.mean(axis=0)}
        | bounds(variance)
        | {"share": share.mean(axis=0), "share_sd": share.std(axis=0)}
    )
