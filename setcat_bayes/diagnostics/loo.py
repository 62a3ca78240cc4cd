"""Model comparison by PSIS-LOO, leaving out whole persons or raters.

A person's likelihood has their abilities integrated out; a rater's has harshness integrated out,
and the ratees as the other raters know them. Draws are taken one at a time, so only draws ×
people numbers are ever held.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from setcat_bayes.bank import Parameters
from setcat_bayes.data import read_table
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.quadrature import linearise
from setcat_bayes.diagnostics.sums import totals
from setcat_bayes.diagnostics.uncertainty import draws_of, each_draw
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats

UNRELIABLE_K = 0.7
EVEN_WEIGHTS = 0.7  # weights worth this share of the draws have no tail to smooth
FEWEST_DRAWS = 40
# The larger the data, the less one person moves the posterior, and the fewer draws are needed.
_ANSWERS_TIMES_DRAWS = 6e6


def leave_one_out(beliefs: Beliefs) -> pd.DataFrame | None:
    """``person`` or ``rater``, ``n, elpd, p, efficiency, pareto_k``. None without enough draws."""
    answers, respondent = beliefs.answers, beliefs.answers.respondent
    if answers.bank.n_draws < FEWEST_DRAWS:
        return None
    most = max(FEWEST_DRAWS, int(_ANSWERS_TIMES_DRAWS / len(answers.item)))
    answered = respondent.counts > 0
    log_likelihood = log_likelihoods(beliefs, draws_of(answers.bank, most))[:, answered].T
    log_weights = -log_likelihood - logsumexp(-log_likelihood, axis=1, keepdims=True)
    efficiency = 1 / (np.exp(2 * log_weights).sum(axis=1) * log_weights.shape[1])
    pareto_k, uneven = np.full(len(efficiency), np.nan), efficiency < EVEN_WEIGHTS
    if uneven.any():
        log_weights[uneven], pareto_k[uneven] = array_stats.psislw(log_likelihood[uneven])
    elpd = logsumexp(log_likelihood + log_weights, axis=1)
    fitted = logsumexp(log_likelihood, b=1 / log_likelihood.shape[1], axis=1)
    return pd.DataFrame(
        {
            answers.respondent_name: respondent.ids[answered],
            "n": respondent.counts[answered],
            "elpd": elpd,
            "p": fitted - elpd,
            "efficiency": efficiency,
            "pareto_k": pareto_k,
        }
    )


def log_likelihoods(beliefs: Beliefs, draws: Parameters) -> Floats:
    """``(draws, respondents)``: the accurate value at the bank's means, plus each draw's change."""
    at_means = _log_likelihood(beliefs) - _bound(beliefs, beliefs.answers.bank.values)
    return np.array([at_means + _bound(beliefs, draw) for draw in each_draw(draws)])


def _log_likelihood(beliefs: Beliefs) -> Floats:
    """The estimate of expectation propagation: each normal factor is scaled to predict as well
    as the answer that it stands for."""
    answers, precision, shift = beliefs.answers, beliefs.precision, beliefs.shift
    mean, variance = beliefs.mean_without, beliefs.variance_without
    growth = 1 + variance * precision
    factor = mean * (shift - 0.5 * precision * mean)
    factor += 0.5 * (variance * (shift - precision * mean) ** 2 / growth - np.log(growth))
    chance = beliefs.prediction.probabilities[np.arange(len(mean)), answers.category]
    scales = totals(answers.respondent.index, np.log(chance) - factor, len(answers.respondent))
    return scales + beliefs.structure.log_evidence(precision, shift, beliefs.solution)


def _bound(beliefs: Beliefs, values: Parameters) -> Floats:
    """The log likelihood with each answer's log probability replaced by its nearest parabola."""
    answers, solution = beliefs.answers, beliefs.solution
    mean, variance = solution.mean, solution.variance
    value, slope, precision = linearise(
        mean + answers.offset(values), variance, *answers.item_arguments(values)
    )
    value += 0.5 * precision * (variance - mean * mean) - slope * mean
    constant = totals(answers.respondent.index, value, len(answers.respondent))
    structure = answers.structure(values)
    return constant + structure.log_evidence(precision, slope + precision * mean, solution)


def loo_summary(pointwise: pd.DataFrame) -> dict[str, float]:
    """``elpd``, its ``se``, the effective number of parameters ``p``, and the count of high k."""
    return {
        "elpd": pointwise["elpd"].sum(),
        "se": _error_of_sum(pointwise["elpd"]),
        "p": pointwise["p"].sum(),
        "high_k": int((pointwise["pareto_k"] > UNRELIABLE_K).sum()),
    }


def compare(models: Mapping[str, Any]) -> pd.DataFrame:
    """Rank models of the same responses by how well they predict a new person or rater.

    Each model is a fit, its `Diagnostics`, a ``loo`` table, or a calibration folder.
    ``difference`` is from the best model; one within two ``difference_se`` is as good.
    """
    tables = {name: _pointwise(name, model) for name, model in models.items()}
    if len(tables) < 2:
        raise InputError('Give at least two models, as {"2pl": fit, "1pl": "other-folder"}.')
    summary = pd.DataFrame([{"model": name} | loo_summary(t) for name, t in tables.items()])
    summary = summary.sort_values("elpd", ascending=False, ignore_index=True)
    best = tables[summary["model"][0]]
    for name, table in tables.items():
        if not table["n"].equals(best["n"]):
            raise InputError(
                f"{name!r} and {summary['model'][0]!r} were fitted to different people or "
                "answers, so their predictions cannot be compared. Fit both to the same responses."
            )
    gaps = [tables[name]["elpd"] - best["elpd"] for name in summary["model"]]
    return summary.assign(
        difference=[gap.sum() for gap in gaps], difference_se=[_error_of_sum(gap) for gap in gaps]
    )


def _error_of_sum(values: pd.Series) -> float:
    return float(np.sqrt(len(values) * values.var(ddof=0)))


def _pointwise(name: str, model: Any) -> pd.DataFrame:
    if isinstance(model, str | Path):
        path = Path(model) / "loo.csv"
        table = read_table(path).frame if path.is_file() else None
    elif isinstance(model, pd.DataFrame):
        table = model
    else:
        table = getattr(model, "diagnostics", model).tables.get("loo")
    if table is None or not {"n", "elpd", "p", "pareto_k"} <= set(table):
        raise InputError(
            f"{name!r} has no leave-one-out table. For a calibration folder, run `setcat report` "
            "on it first."
        )
    return table.set_index(table.columns[0]).sort_index().astype(float)
