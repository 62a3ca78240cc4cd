"""The Bayesian scores beside a sampler that shares no code with them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from setcat_bayes.scoring.ratings import score_ratings
from setcat_bayes.simulation import generate_rating_bank
from tests.scoring.ratings import log_p, ratings_frame, read, with_facet

GRID = np.linspace(-20, 20, 2001)


def log_t(x, scale, degrees):
    """The documented prior: a t, and one person in a hundred from a wide normal."""
    constant = {1: 1 / np.pi, 4: 3 / 8}[degrees]
    body = constant / scale * (1 + (x / scale) ** 2 / degrees) ** (-(degrees + 1) / 2)
    return np.log(0.99 * body + 0.01 * np.exp(-0.5 * (x / 3.3) ** 2) / (3.3 * 2.5066))


def sample(bank, frame, normal_effects, rng):
    """Draws of theta and of the normal effects, by differential evolution."""
    evaluations = frame.drop_duplicates("evaluation")
    answers = log_p(bank, GRID)[:, bank.index_of(frame["item"]), frame["score"]]
    curves = pd.DataFrame(answers.T).groupby(frame["evaluation"], sort=False).sum().to_numpy()
    ratees = pd.get_dummies(evaluations["ratee"], dtype=float)
    blocks = [pd.get_dummies(ids[evaluations.index]) * sd for ids, sd in normal_effects]
    design = np.hstack([ratees, *blocks])
    n, rows = ratees.shape[1], np.arange(len(curves))

    def log_posterior(x):
        place = np.clip((x[:, :-2] @ design.T + 20) / 0.02, 0, 1999)
        node = place.astype(int)
        left, right = curves[rows, node], curves[rows, node + 1]
        mean, log_ratio = x[:, -2], x[:, -1]
        return (
            (left + (place - node) * (right - left)).sum(axis=1)
            + log_t(x[:, :n] - mean[:, None], 0.85 * np.exp(log_ratio)[:, None], 4).sum(axis=1)
            - 0.5 * (x[:, n:-2] ** 2).sum(axis=1)
            + log_t(mean, 1 / 3, 1)
            + np.log(0.75 * norm.pdf(log_ratio, 0, 0.2) + 0.25 * norm.pdf(log_ratio, 0, 0.8))
        )

    chains, size, kept = 300, design.shape[1] + 2, []
    x = rng.normal(0, 0.5, (2, chains, size))
    density = np.array([log_posterior(half) for half in x])
    for step in range(9000):
        own, other = step % 2, x[1 - step % 2]
        jump = other[rng.permutation(chains)] - other[rng.permutation(chains)]
        trial = x[own] + 1.4 / size**0.5 * jump
        trial_density = log_posterior(trial)
        accepted = np.log(rng.random(chains)) < trial_density - density[own]
        x[own, accepted], density[own, accepted] = trial[accepted], trial_density[accepted]
        if step > 4000 and step % 25 == 0:
            kept.append(x[own].copy())
    draws = np.concatenate(kept)
    first = blocks[0].columns
    return (
        pd.DataFrame(draws[:, :n], columns=ratees.columns),
        pd.DataFrame(draws[:, n : n + len(first)] * abs(normal_effects[0][1]), columns=first),
    )


def campus(case, rng):
    """Three closed classes of four ratees, whose students rate nobody else."""
    bank = generate_rating_bank(10, seed=1, interaction_sd=0.6 if case == "facets" else 0.0)
    rows = [(f"s{s}", f"t{4 * (s // 4) + t}") for s in range(12) for t in range(4)]
    ids = pd.DataFrame(rows, columns=["rater", "ratee"])
    if case == "facets":
        bank = with_facet(bank, "course", {"old": 0.0}, 0.5)
        ids = pd.concat([ids[:32], ids[:8]], ignore_index=True)
        ids["course"] = ["a"] * 16 + ["b"] * 16 + ["c"] * 8
    theta = dict(zip(ids["ratee"].unique(), [3.0, *rng.normal(size=11)], strict=False))
    gamma = dict(zip(ids["rater"].unique(), rng.normal(size=12), strict=False))
    eta = ids["ratee"].map(theta) - ids["rater"].map(gamma)
    ids["evaluation"] = [f"e{n}" for n in ids.index]
    frame = ratings_frame(bank, ids, eta.to_numpy(), 1 if case == "one item" else 5, rng)
    if case == "mixed":
        frame["rater"] = frame["rater"].mask(frame["rater"].isin(["s1", "s2", "s5", "s9"]))
    effects = [(frame["rater"].fillna(frame["evaluation"]), -1.0)]
    if case == "facets":
        effects += [(frame["rater"] + frame["ratee"], 0.6), (frame["course"], -0.5)]
    return bank, frame, effects


@pytest.mark.slow
@pytest.mark.parametrize("case", ["named", "mixed", "one item", "facets"])
def test_scores_are_the_posterior(case):
    rng = np.random.default_rng(5)
    bank, frame, effects = campus(case, rng)
    scores = score_ratings(bank, read(bank, frame, bank.facets))
    theta, gamma = sample(bank, frame, effects, rng)
    for table, draws, name in ((scores.ratees, theta, "theta"), (scores.raters, gamma, "gamma")):
        draws = draws[table.iloc[:, 0]].to_numpy()
        sd = draws.std(axis=0)
        assert np.abs((table[name] - draws.mean(axis=0)) / sd).max() < 0.15
        assert table[f"{name}_sd"].to_numpy() == pytest.approx(sd, rel=0.12)
        ends = np.quantile(draws, [0.025, 0.975], axis=0)
        assert np.abs((table[["lower", "upper"]].to_numpy().T - ends) / sd).max() < 0.4
