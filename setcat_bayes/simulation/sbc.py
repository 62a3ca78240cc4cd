"""Simulation-based calibration (Talts and others, 2018) of every inference path.

Parameters are drawn from the priors, data from the parameters, and the truth is ranked among the
posterior's draws. If the inference is right, the ranks are uniform. The priors are written out
here in NumPy, apart from their PyMC declaration, so that a slip in either one shows.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from setcat_bayes.irt.response import Floats, draw_categories
from setcat_bayes.simulation.runner import run_tasks
from setcat_bayes.workflow.calibrate import calibrate

type Truth = dict[tuple[str, tuple[int, ...]], float]  # by variable and place in it

PATHS = {"marginal": "marginal", "joint": "joint", "laplace": "auto"}
CASES = (
    *(("ratings", path) for path in PATHS),
    ("ratings with interaction", "joint"),
    *(("gpcm", path) for path in PATHS),
)
N_RANKS = 50

# Narrower than the defaults, so that every simulated trial is one that somebody might run.
_LOGNORMAL = {
    "slope_mean": (0.1, 0.15),
    "slope_sd": (-1.6, 0.3),
    "intercept_sd": (-0.5, 0.3),
    "step_sd": (-1.2, 0.3),
    "delta_sd": (-0.5, 0.3),
    "sigma_gamma": (-0.2, 0.3),
    "sigma_theta": (-0.2, 0.3),
    "sigma_interaction": (-0.5, 0.3),
}
_NORMAL = {"intercept_mean": (0.0, 0.5), "delta_mean": (0.0, 0.5), "step_pattern": (0.5, 0.5)}
_PRIORS = {
    name: {"distribution": distribution, "mu": mu, "sigma": sigma}
    for distribution, table in (("lognormal", _LOGNORMAL), ("normal", _NORMAL))
    for name, (mu, sigma) in table.items()
}


def simulation_based_calibration(
    replications: int = 200,
    cases: tuple[tuple[str, str], ...] = CASES,
    *,
    seed: int = 0,
    **running: Any,
) -> pd.DataFrame:
    """The truth's rank, from 0 to 49, by model, path, replication and parameter.

    ``running`` takes ``workers``, ``scheduler``, ``checkpoint`` and ``progress``.
    """
    tasks = [(model, path, seed, n) for model, path in cases for n in range(replications)]
    return run_tasks(_replicate, tasks, **running)["ranks"]


def uniformity(ranks: pd.DataFrame) -> pd.DataFrame:
    """For each parameter, p-values for a shift of the ranks and for a wrong spread."""

    def tests(part: pd.DataFrame) -> pd.Series:
        normal = stats.norm.ppf((np.arange(N_RANKS) + 0.5) / N_RANKS)
        scores = normal[part["rank"]] / normal.std()
        p_shift = 2 * stats.norm.sf(abs(scores.sum()) / np.sqrt(len(part)))
        below = stats.chi2.cdf((scores**2).sum(), len(part))
        p_spread = 2 * min(below, 1 - below)
        return pd.Series({"n": len(part), "p_shift": p_shift, "p_spread": p_spread})

    return ranks.groupby(["model", "path", "parameter"], sort=False).apply(tests).reset_index()


def _replicate(task: tuple[str, str, int, int]) -> dict[str, pd.DataFrame]:
    model, path, seed, number = task
    rng = np.random.default_rng([seed, number, CASES.index((model, path))])
    hyper = {name: rng.lognormal(*prior) for name, prior in _LOGNORMAL.items()}
    hyper |= {name: rng.normal(*prior) for name, prior in _NORMAL.items()}
    if model == "gpcm":
        inputs, truth = _test(hyper, rng, people=1000 if path == "laplace" else 200)
    else:
        inputs, truth = _ratings(hyper, rng, interaction="interaction" in model)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        fit = calibrate(
            **inputs,
            priors=_PRIORS,
            method="laplace" if path == "laplace" else "nuts",
            sampling={"chains": 2, "min_ess": 80, "max_rhat": 1.06, "path": PATHS[path]},
            data={"scale": "0..2"},
            seed=int(rng.integers(2**31)),
            progress=False,
        )
    posterior, rows = fit.draws()["posterior"], []
    for (name, place), value in truth.items():
        draws = np.asarray(posterior[name]).T[place[::-1]].T.ravel()
        thinned = draws[np.linspace(0, len(draws) - 1, N_RANKS - 1).astype(int)]
        rows.append((name, int((thinned < value).sum())))
    ranks = pd.DataFrame(rows, columns=["parameter", "rank"])
    used = {"method": fit.sampling["method"], "converged": fit.converged}
    return {"ranks": ranks.assign(model=model, path=path, replication=number, **used)}


def _scores(eta: Floats, item: NDArray[np.int64], steps: Floats, rng: np.random.Generator) -> Any:
    intercepts = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    sizes, guessing = np.full(len(steps), 3), np.zeros(len(steps))
    return draw_categories(eta, item, rng.random(len(eta)), intercepts, sizes, guessing)


def _steps(location: Floats, spacing: Floats | float) -> Floats:
    return location[:, None] + np.outer(spacing, [1, -1]) / np.sqrt(2)


def _test(hyper: dict[str, float], rng: np.random.Generator, people: int) -> tuple[dict, Truth]:
    n_items = 10
    a = hyper["slope_mean"] + hyper["slope_sd"] * rng.standard_t(7, n_items)
    a += 0.55 * np.maximum(a - 1.1, 0) ** 2
    location = hyper["intercept_mean"] + hyper["intercept_sd"] * rng.standard_t(7, n_items)
    location *= np.sqrt(0.2 + 0.8 * a**2)
    steps = _steps(location, hyper["step_pattern"] + hyper["step_sd"] * rng.standard_t(7, n_items))
    corr = 2 * rng.beta(2, 2) - 1
    theta = rng.multivariate_normal([0, 0], [[1, corr], [corr, 1]], people)
    person, item = np.indices((people, n_items)).reshape(2, -1)
    score = _scores(a[item] * theta[person, item % 2], item, steps, rng)
    inputs = {
        "responses": pd.DataFrame({"person": person, "item": item, "score": score}),
        "items": pd.DataFrame({"item": range(n_items), "dimension": ["x", "y"] * (n_items // 2)}),
    }
    truth: Truth = {("a", (0,)): a[0], ("d", (1, 0)): steps[1, 0], ("corr", (0, 1)): corr}
    return inputs, truth | {("slope_mean", ()): hyper["slope_mean"]}


def _ratings(
    hyper: dict[str, float], rng: np.random.Generator, *, interaction: bool
) -> tuple[dict, Truth]:
    n_items, n_ratees, n_raters = 5, 12, 60
    delta = hyper["delta_mean"] + hyper["delta_sd"] * rng.standard_t(7, n_items)
    steps = _steps(-delta, hyper["step_pattern"])
    theta = rng.normal(0, hyper["sigma_theta"], n_ratees)
    theta -= theta.mean()
    gamma = rng.normal(0, hyper["sigma_gamma"], n_raters)
    liking = rng.normal(0, hyper["sigma_interaction"], (n_raters, 3)) * interaction
    rater, turn, item = np.indices((n_raters, 3, n_items)).reshape(3, -1)
    ratee = (rater + turn * (1 + rater // n_ratees)) % n_ratees
    score = _scores(theta[ratee] - gamma[rater] + liking[rater, turn], item, steps, rng)
    table = pd.DataFrame({"rater": rater, "ratee": ratee, "item": item, "score": score})
    truth: Truth = {
        ("delta", (0,)): delta[0],
        ("tau", (1,)): hyper["step_pattern"] / np.sqrt(2),
        ("theta", (0,)): theta[0],
    }
    spreads = ["sigma_gamma", "sigma_theta", *["sigma_interaction"] * interaction]
    return {"responses": table, "interaction": interaction}, truth | {
        (n, ()): hyper[n] for n in spreads
    }
