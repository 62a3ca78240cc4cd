"""The normal beliefs against brute-force integration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from setcat_bayes.diagnostics.answers import Answers
from setcat_bayes.diagnostics.loo import log_likelihoods
from setcat_bayes.diagnostics.uncertainty import each_draw
from setcat_bayes.errors import InputError
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import beliefs_of, category_chances, read, with_draws

BANKS = {
    "short": {"items": 4, "model": "gpcm"},
    "guessing": {"items": 8, "model": ["3pl", "2pl", "gpcm"]},
    "crossed": {"items": 8, "dimensions": 2, "cross_loadings": 2, "position_effect": 0.1},
    "testlet": {"items": 8, "units": 1, "unit_size": 4, "testlet_sd": 0.9},
}


def on_a_grid(bank, values, answers):
    """Log weights of nodes, and each answer's category probabilities there."""
    size = len(bank.dimensions)
    nodes = np.array(list(product(np.linspace(-5, 5, 41), repeat=size + len(bank.testlets))))
    theta = nodes[:, :size] @ np.linalg.cholesky(values.covariance).T
    chances = []
    for item, position in zip(answers["item"], answers["position"], strict=True):
        j = bank.items.index(item)
        eta = theta @ values.slopes[j] - (values.position_effect or 0) * (position - 1)
        if bank.item_testlet[j] >= 0:
            eta = eta + values.slopes[j].sum() * values.testlet_sd[0] * nodes[:, -1]
        chances.append(category_chances(values, bank.n_categories, j, eta))
    prior = -0.5 * (nodes**2).sum(axis=1)
    observed = np.log([p[:, score] for p, score in zip(chances, answers["score"], strict=True)])
    return prior - logsumexp(prior), chances, observed


@pytest.mark.parametrize("kind", BANKS)
def test_each_answer_is_predicted_as_by_integrating_over_the_others(kind):
    bank = generate_bank(**BANKS[kind], seed=1)
    frame = simulate_answers(bank, 25, seed=2).responses.sort_values(["person", "item"])
    exact = []
    for _, answers in frame.groupby("person"):
        prior, chances, observed = on_a_grid(bank, bank.values, answers)
        for p, own in zip(chances, observed, strict=True):
            weights = np.exp(prior + observed.sum(axis=0) - own)
            exact.append(weights @ p @ np.arange(p.shape[1]) / weights.sum())
    error = beliefs_of(bank, frame).prediction.expected - exact
    assert np.sqrt(np.mean(error**2)) < 0.01


@pytest.mark.parametrize("kind", BANKS)
def test_each_persons_likelihood_follows_the_draws(kind):
    bank = with_draws(generate_bank(**BANKS[kind], seed=1), sd=0.15, n=4)
    frame = simulate_answers(bank, 12, seed=2).responses
    exact = np.zeros((4, 12))
    for s, draw in enumerate(each_draw(bank.draws)):
        for p, (_, answers) in enumerate(frame.groupby("person")):
            prior, _, observed = on_a_grid(bank, draw, answers)
            exact[s, p] = logsumexp(prior + observed.sum(axis=0))
    assert exact.std(axis=0).mean() > 0.1
    assert log_likelihoods(beliefs_of(bank, frame), bank.draws) == pytest.approx(exact, abs=0.04)


def test_a_raters_likelihood_integrates_harshness_and_the_ratee_as_others_saw_them():
    bank = with_draws(generate_rating_bank(5, interaction_sd=0.6, seed=1), sd=0.15, n=2)
    frame = simulate_ratings(bank, 1, 6, ratees_per_rater=1, seed=3).responses
    grid = np.linspace(-8, 8, 161)
    blur = np.exp(-0.5 * np.subtract.outer(grid, grid) ** 2 / (1 + 0.6**2))

    def given_theta(values):
        rows = []
        for _, answers in frame.groupby("rater"):
            chances = [
                category_chances(values, bank.n_categories, bank.items.index(item), grid)[:, score]
                for item, score in zip(answers["item"], answers["score"], strict=True)
            ]
            rows.append(blur @ np.prod(chances, axis=0) / blur.sum(axis=1))
        return np.array(rows)

    fitted = given_theta(bank.values)
    others = np.exp(-0.5 * grid**2) * fitted.prod(axis=0) / fitted
    exact = [
        np.log((others * given_theta(draw)).sum(axis=1) / others.sum(axis=1))
        for draw in each_draw(bank.draws)
    ]
    ours = log_likelihoods(beliefs_of(bank, frame), bank.draws)
    assert ours == pytest.approx(np.array(exact), abs=0.03)


@given(st.integers(0, 1000))
def test_messages_between_raters_and_ratees_find_the_exact_normal_mean(seed):
    rng = np.random.default_rng(seed)
    ratings = RATINGS.structure(RATING_BANK.values)
    size = len(ratings.sitting)
    precision, shift = rng.uniform(0, 0.6, size), rng.normal(0.3, 0.5, size)
    solution = None
    for _ in range(8):
        solution = ratings.solve(precision, shift, solution)

    def same(index):
        return np.equal.outer(index[ratings.sitting], index[ratings.sitting])

    prior = same(ratings.ratee) + 0.49 * same(ratings.rater) + 0.25 * same(np.arange(size))
    exact = np.linalg.solve(np.eye(size) + prior * precision, prior @ shift)
    assert solution.mean == pytest.approx(exact, abs=1e-3)


RATING_BANK = generate_rating_bank(3, rater_sd=0.7, interaction_sd=0.5)
RATINGS = Answers(
    RATING_BANK,
    read(RATING_BANK, simulate_ratings(RATING_BANK, 5, 8, ratees_per_rater=2).responses),
)


def test_a_bank_of_the_other_kind_is_refused():
    with pytest.raises(
        InputError, match="The bank is for answers to a test, but these are ratings"
    ):
        Answers(generate_bank(3), RATINGS.responses)
