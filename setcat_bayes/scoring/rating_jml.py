"""Joint maximum likelihood for ratees and raters, with the bank's values fixed."""

import numpy as np
import pandas as pd

from setcat_bayes.data import Components, Factor
from setcat_bayes.irt.evaluation import log_likelihoods
from setcat_bayes.irt.response import Floats
from setcat_bayes.scoring.rating_design import Evaluations
from setcat_bayes.scoring.rating_gaussian import Network
from setcat_bayes.scoring.rating_tables import normal_summary

EXTREME_ADJUSTMENT = 0.3  # score points by which a perfect or zero total moves inwards
# Keeps a whole group finite when all its links to the rest are extreme; elsewhere it is not felt.
_RIDGE = 1e-4


def jml_scores(evaluations: Evaluations, groups: Components) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Estimates with raters averaging zero in each connected component, and model errors."""
    ratee, rater = evaluations.ratee, evaluations.rater
    network = Network(len(evaluations))
    ratees = network.add(ratee.index, len(ratee), 1.0)
    raters = network.add(rater.index, len(rater), -1.0)
    network.finish()
    offset = evaluations.facet_offsets(evaluations.bank.values.facet_effects)
    adjustment = np.clip(
        _adjustment(evaluations, ratee) + _adjustment(evaluations, rater),
        -EXTREME_ADJUSTMENT,
        EXTREME_ADJUSTMENT,
    )

    def evaluate(x: Floats) -> tuple[float, Floats, Floats]:
        eta = network.matrix @ x + offset
        value, slope, information = log_likelihoods(
            eta, evaluations.total, evaluations.items, evaluations.start, evaluations.table
        )
        gradient = network.transposed @ (slope + adjustment) - _RIDGE * x
        return value.sum() + adjustment @ eta - _RIDGE * x @ x / 2, gradient, information

    x, ridge = np.zeros(network.size), np.full(network.size, _RIDGE)
    value, gradient, information = evaluate(x)
    for _ in range(200):
        step = network.solve(information, ridge, gradient, 1e-2)
        if gradient @ step < 1e-7:
            break
        step *= min(1.0, 3.0 / np.abs(step).max())
        while (trial := evaluate(x + step))[0] < value - 1e-9 * abs(value):
            step /= 2
        x += step
        value, gradient, information = trial

    assert groups.ratee is not None and groups.rater is not None
    group = np.append(groups.ratee, groups.rater)
    rated = group >= 0
    x -= pd.Series(x[raters]).groupby(group[raters]).mean().reindex(group).to_numpy()
    x[~rated] = np.nan
    precision = np.bincount(network.columns, information[network.rows], network.size)
    error = np.where(rated, precision + _RIDGE, np.nan) ** -0.5
    return (
        normal_summary("theta", x[ratees], error[ratees]),
        normal_summary("gamma", x[raters], error[raters]),
    )


def _adjustment(evaluations: Evaluations, people: Factor) -> Floats:
    """Each evaluation's share of the adjustment of its person's extreme total."""
    total = np.bincount(people.index, evaluations.total, len(people))
    highest = np.bincount(people.index, evaluations.highest_total, len(people))
    direction = 1.0 * (total == 0) - (total == highest)
    return EXTREME_ADJUSTMENT * direction[people.index] / people.counts[people.index]
