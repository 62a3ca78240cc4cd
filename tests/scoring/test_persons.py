import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import minimize

from setcat_bayes import Bank, InputError
from setcat_bayes.bank import Regression
from setcat_bayes.data import Factor, Scale
from setcat_bayes.scoring import Scorer, score_persons
from setcat_bayes.simulation import generate_bank
from tests.scoring.people import (
    answer,
    as_responses,
    estimates,
    exact_moments,
    log_posterior,
    uncertain,
    with_values,
)

MIXED = ["2pl", "3pl", "gpcm"]


@pytest.fixture(scope="module")
def rich():
    """Every model, two dimensions, within-item loadings, testlets and a position effect."""
    effects = {"units": 2, "unit_size": 3, "testlet_sd": 0.8, "position_effect": 0.05}
    return generate_bank(12, model=MIXED, dimensions=2, cross_loadings=3, **effects, seed=3)


def scored(bank, patterns, **keywords):
    return estimates(bank, score_persons(bank, as_responses(bank, patterns, **keywords)))


def test_a_bank_with_every_effect_matches_brute_force(rich):
    patterns = answer(rich, 4, share=0.8)
    exact = np.array([exact_moments(rich, pattern, power=13) for pattern in patterns])
    mean, sd = scored(rich, patterns)
    np.testing.assert_allclose(mean, exact[:, 0], atol=0.005)
    np.testing.assert_allclose(sd, exact[:, 1], rtol=0.01)


@example(items=[(5.0, 2.5, 0.3, 1)], variance=9.0)
@given(
    items=st.lists(
        st.tuples(
            st.floats(0.1, 6) | st.floats(-2, -0.1),
            st.floats(-5, 5),
            st.sampled_from([0.0, 0.01, 0.3]),
            st.integers(0, 1),
        ),
        min_size=1,
        max_size=25,
    ),
    variance=st.sampled_from([0.04, 1.0, 9.0]),
)
def test_one_dimension_is_exact_for_any_pattern(items, variance):
    a, b, c, pattern = np.array(items).T
    bank = with_values(
        generate_bank(len(a), model="3pl"),
        slopes=a[:, None],
        intercepts=np.column_stack([0 * a, -a * b]),
        guessing=c,
        covariance=[[variance]],
    )
    mean, covariance = Scorer(bank).moments(range(len(a)), pattern)
    exact_mean, exact_sd = exact_moments(
        bank, pattern.astype(int), power=13, reach=10 + 7 / variance**0.5
    )
    np.testing.assert_allclose(mean, exact_mean, atol=2e-3 * exact_sd[0])
    np.testing.assert_allclose(np.sqrt(covariance[0]), exact_sd, rtol=2e-3)


def test_scores_follow_the_scale_of_the_population():
    bank = generate_bank(12, model=MIXED, dimensions=2)
    values = bank.values
    steps = np.arange(4) * (np.arange(4) < bank.n_categories[:, None])
    reported = with_values(
        bank,
        slopes=values.slopes / 100,
        intercepts=values.intercepts - 5 * values.slopes.sum(axis=1, keepdims=True) * steps,
        mean=[500, 500],
        covariance=values.covariance * 100**2,
    )
    patterns = answer(bank, 5)
    (mean, sd), (mean_500, sd_100) = scored(bank, patterns), scored(reported, patterns)
    np.testing.assert_allclose(mean_500, 500 + 100 * mean, atol=0.01)
    np.testing.assert_allclose(sd_100, 100 * sd, rtol=1e-4)


def test_the_banks_draws_widen_scores_as_brute_force_does():
    bank = uncertain(generate_bank(40, model=MIXED), n=20, shift=0.2)
    pattern = answer(bank, 1)[0]
    (mean, sd), exact = scored(bank, [pattern]), exact_moments(bank, pattern, power=9)
    fixed_sd = scored(replace(bank, draws=None), [pattern])[1]
    assert exact[1] > 1.07 * fixed_sd
    np.testing.assert_allclose(mean[0], exact[0], atol=0.01)
    np.testing.assert_allclose(sd[0], exact[1], rtol=0.02)


def test_very_uncertain_items_are_averaged_draw_by_draw():
    table = pd.DataFrame({"item": range(4), "a": 4.0, "b": [-1, 0, 0.5, 1]})
    bank = uncertain(Bank.from_table(table), n=20, error=0.8)
    patterns = [[1, 1, 0, 0], [-1, -1, -1, -1], [1, 0, 1, 1]]
    exact = np.array([exact_moments(bank, pattern, power=11) for pattern in patterns])
    np.testing.assert_allclose(scored(bank, patterns), exact.swapaxes(0, 1), atol=1e-4)


def test_a_row_with_no_answers_gets_the_prior_and_a_flag(rich):
    patterns = answer(rich, 3)
    table = score_persons(rich, as_responses(rich, np.insert(patterns, 1, -1, axis=0)))
    mean, sd = estimates(rich, table)
    assert table["flags"].tolist() == ["", "no_answers", "", ""]
    assert table["n_answers"].tolist() == [12, 0, 12, 12]
    assert (mean[1].tolist(), sd[1].tolist()) == ([0, 0], [1, 1])
    np.testing.assert_array_equal(np.delete(mean, 1, axis=0), scored(rich, patterns)[0])


def test_neither_order_nor_company_nor_workers_change_a_score(rich):
    bank = uncertain(rich)
    patterns = answer(bank, 600, share=0.7)
    responses = as_responses(bank, patterns)
    table = score_persons(bank, responses, workers=1)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(responses)), rng.permutation(12)
    shuffled = replace(
        responses,
        item=Factor(responses.item.ids[columns], columns.argsort()[responses.item.index][rows]),
        scales=tuple(bank.scales[j] for j in columns),
        person=Factor(responses.person.ids, responses.person.index[rows]),
        category=responses.category[rows],
        position=responses.position[rows],
    )
    pd.testing.assert_frame_equal(score_persons(bank, shuffled, workers=3), table, check_exact=True)
    np.testing.assert_array_equal(
        scored(bank, patterns[[317]])[0], estimates(bank, table)[0][[317]]
    )


@pytest.mark.parametrize("given_items", [[5], [9, 0, 4, 2]])
def test_one_person_or_one_answer_equals_the_row_of_a_batch(rich, given_items):
    bank = uncertain(rich)
    patterns = answer(bank, 3)
    patterns[1, np.setdiff1d(range(12), given_items)] = -1
    item = np.array(given_items)
    mean, covariance = Scorer(bank).moments(item, patterns[1, item], item + 1)
    means, sds = scored(bank, patterns)
    np.testing.assert_array_equal(mean, means[1])
    np.testing.assert_array_equal(np.sqrt(covariance.diagonal()), sds[1])


@pytest.mark.parametrize("with_draws", [False, True])
@pytest.mark.parametrize("category", [0, 1])
def test_every_wrong_answer_lowers_the_score_and_every_right_one_raises_it(category, with_draws):
    table = pd.DataFrame({"item": range(40), "a": 1.5, "b": np.linspace(2, 4, 40), "c": 0.2})
    bank = uncertain(Bank.from_table(table)) if with_draws else Bank.from_table(table)
    mean, sd = scored(bank, np.where(np.tri(41, 40, -1), category, -1))
    assert np.isfinite(mean).all() and (sd > 0.1).all()
    assert (np.diff(mean[:, 0]) * (2 * category - 1) > 0).all()


@pytest.mark.parametrize("dimensions", [2, 8])
def test_the_spread_matches_brute_force_after_every_answer(dimensions):
    bank = generate_bank(8, model=MIXED, dimensions=dimensions, slope_sd=0.5)
    patterns = np.where(np.tri(5, 8), answer(bank, 1), -1)
    exact = np.array([exact_moments(bank, pattern, power=13)[1] for pattern in patterns])
    np.testing.assert_allclose(scored(bank, patterns)[1], exact, rtol=0.015)


def test_covariates_and_groups_set_the_prior():
    people = pd.DataFrame({"country": ["A", "B", "B", None, None], "age": [10, 14, None, 14, None]})
    regression = Regression.from_covariates(people, ["age"], "country")
    parts = {"coefficients": [[-0.5], [1.0], [0.2]], "group_covariance": [[[0.5]], [[0.25]]]}
    bank = uncertain(with_values(generate_bank(6), regression, **parts), n=20)
    patterns, age = answer(bank, 5), 38 / 3

    def priors(v):
        (base, b, slope), within = v.coefficients, v.group_covariance
        return [
            (base + slope * (10 - age), within[0]),
            (base + b + slope * (14 - age), within[1]),
            (base + b, within[1]),
            (base + b * 2 / 3 + slope * (14 - age), v.covariance),
            (v.mean, v.covariance),
        ]

    mean, sd = scored(bank, patterns, covariates=people)
    for p, person in people.iterrows():
        exact = exact_moments(bank, patterns[p], lambda v, p=p: priors(v)[p], power=8)
        np.testing.assert_allclose([mean[p], sd[p]], exact, atol=0.015)
        for ours, expected in zip(bank.prior_for(person), priors(bank.values)[p], strict=True):
            np.testing.assert_allclose(ours, expected)
        alone = Scorer(bank).moments(range(6), patterns[p], covariates=person)[0]
        np.testing.assert_allclose(alone, mean[p], atol=1e-12)


def test_answers_read_with_other_codes_are_refused():
    bank = generate_bank(3)
    responses = replace(as_responses(bank, [[0, 1, 1]]), scales=(Scale.run(2, 1),) * 3)
    with pytest.raises(InputError, match="other answer codes"):
        score_persons(bank, responses)
    with pytest.raises(InputError, match="one category"):
        Scorer(bank).moments([0], [2])


@pytest.mark.slow
def test_the_mode_is_that_of_a_general_optimiser(rich):
    patterns = answer(rich, 10)
    mean = estimates(rich, score_persons(rich, as_responses(rich, patterns), estimator="map"))[0]
    for pattern, ours in zip(patterns, mean, strict=True):
        best = minimize(
            lambda z, p=pattern: -log_posterior(rich, rich.values, p, z[None])[0], np.zeros(4)
        )
        np.testing.assert_allclose(ours, best.x[:2], atol=1e-4)


@pytest.mark.slow
def test_modes_and_their_errors_are_mirtcats(shared):
    folder = shared / "reference" / "cat_oracle"
    reference = json.loads((folder / "reference.json").read_text())
    bank = Bank.from_table(folder / "bank.csv", covariance=reference["prior_covariance"])
    patterns = pd.read_csv(folder / "patterns.csv").set_index(["person", "item"])["score"]
    for person, test in reference["criteria"]["DPrule"].items():
        answers = patterns[person][test["items"]]
        mode, covariance = Scorer(bank, "map").moments(bank.index_of(test["items"]), answers)
        np.testing.assert_allclose(mode, test["map"], atol=1e-3)
        np.testing.assert_allclose(np.sqrt(covariance.diagonal()), test["se"], atol=1e-3)
