from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import Bank, InputError
from setcat_bayes.bank import Regression
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.data import read_responses
from setcat_bayes.scoring import draw_persons, score_persons
from tests.cat.builders import Grid, ability_bank, chances, run, scored, step, with_draws

ESTIMATORS = pytest.mark.parametrize("estimator", ["map", "eap"])


def follow(test, session, grid, seed=0):
    """Yield the estimate after each answer, with the grid kept in step."""
    rng = np.random.default_rng(seed)
    while step(test, session, rng):
        grid.learn(*scored(session)[-1])
        yield session.estimate


@pytest.mark.parametrize(
    "settings",
    [
        {"dimensions": 1},
        {"dimensions": 3, "cross_loadings": 8},
        {"units": 1, "unit_size": 12, "testlet_sd": 0.8, "position_effect": 0.1},
    ],
)
def test_eap_matches_brute_force_after_every_answer(settings):
    bank = ability_bank(20, **settings)
    test, grid = AdaptiveTest(bank, length=12, estimator="eap"), Grid(bank, nodes=31)
    session = test.start()
    for estimate in follow(test, session, grid):
        mean, sd = grid.moments()
        np.testing.assert_allclose(estimate.mean, mean, atol=0.02)
        np.testing.assert_allclose(estimate.sd, sd, rtol=0.03)
        np.testing.assert_allclose(session._belief[0], estimate.mean, atol=1e-3)


@ESTIMATORS
def test_spread_holds_in_eight_dimensions(estimator):
    bank, rng = ability_bank(48, dimensions=8, model="2pl"), np.random.default_rng(0)
    theta = rng.multivariate_normal(bank.values.mean, bank.values.covariance, 400_000)
    weight, test = np.ones(len(theta)), AdaptiveTest(bank, length=8, estimator=estimator)
    session = test.start()
    while step(test, session, rng):
        item, category, _ = scored(session)[-1]
        weight *= chances(bank, item, theta @ bank.values.slopes[item])[:, category]
        sd = np.sqrt(np.cov(theta.T, aweights=weight).diagonal())
        np.testing.assert_allclose(
            session.estimate.sd, sd, rtol=0.02 if estimator == "eap" else 0.07
        )


def test_map_is_the_mode_with_testlet_and_position_effects():
    bank = ability_bank(
        12, dimensions=1, model="gpcm", units=1, unit_size=8, testlet_sd=0.8, position_effect=0.1
    )
    test, grid = AdaptiveTest(bank, length=10), Grid(bank, nodes=301)
    for estimate in follow(test, test.start(), grid):
        np.testing.assert_allclose(estimate.mean, grid.theta[grid.weight.argmax()], atol=0.04)
        np.testing.assert_allclose(estimate.sd, grid.moments()[1], rtol=0.12)


@ESTIMATORS
def test_sd_allows_for_the_banks_draws(estimator):
    bank = with_draws(ability_bank(20, dimensions=1, model="2pl"), spread=0.4)
    test = AdaptiveTest(bank, length=15, estimator=estimator)
    run(test)
    session, means, variances = test.sessions[0], [], []
    for r in range(bank.n_draws):
        grid = Grid(bank, nodes=81, values=bank.draw(r))
        for answer in scored(session):
            grid.learn(*answer)
        means.append(grid.moments()[0] - session.estimate.mean)
        variances.append(grid.moments()[1] ** 2)
    expected = np.sqrt(np.mean(variances) + np.mean(np.square(means)))
    np.testing.assert_allclose(session.estimate.sd, expected, rtol=0.03)
    exact = AdaptiveTest(bank, length=15, estimator=estimator, bank_uncertainty=False).start()
    for answer in session.answers:
        exact.present(answer.item)
        exact.answer(answer.item, answer.score)
    assert exact.estimate.sd < session.estimate.sd


@ESTIMATORS
@pytest.mark.parametrize("model", ["2pl", "3pl"])
@pytest.mark.parametrize("score", [0, 1])
def test_wrong_answers_never_raise_the_estimate(estimator, model, score):
    items = pd.DataFrame({"item": list("abcdefgh"), "a": 1.5, "b": np.linspace(2.1, 3.5, 8)})
    bank = Bank.from_table(items.assign(c=0.2) if model == "3pl" else items)
    session, path = AdaptiveTest(bank, estimator=estimator).start(), [0.0]
    while (item := session.next_item()) is not None:
        session.answer(item, score)
        path.append(session.estimate.mean[0])
    assert np.isfinite(path).all()
    assert (np.diff(path) * (1 if score else -1) > 0).all()


@ESTIMATORS
def test_no_answers_give_the_prior_and_a_flag(estimator):
    test = AdaptiveTest(ability_bank(), length=5, estimator=estimator)
    run(test, 2)
    before = test.scores()
    test.start("absent")
    scores = test.scores()
    pd.testing.assert_frame_equal(scores[:2], before)
    assert scores.iloc[2][["person", "n_answers", "flags"]].tolist() == ["absent", 0, "no_answers"]
    np.testing.assert_allclose(scores.iloc[2, 1:5].astype(float), [0, 1, 0, 1], atol=1e-9)


@ESTIMATORS
@pytest.mark.parametrize("length", [1, 10])
def test_a_session_equals_its_row_of_a_shuffled_batch(estimator, length):
    bank = ability_bank(units=3, unit_size=6, testlet_sd=0.6, position_effect=0.05)
    test = AdaptiveTest(bank, length=length, estimator=estimator, first_item="random", seed=1)
    run(test, 12)
    shuffled = test.responses().sample(frac=1, random_state=1)
    batch = score_persons(bank, read_responses(shuffled, scales=bank.scale_of), estimator=estimator)
    ours = test.scores().set_index("person").iloc[:, :5]
    pd.testing.assert_frame_equal(
        ours, batch.set_index("person").loc[ours.index, ours.columns], atol=1e-4
    )


@pytest.mark.slow
def test_plausible_values_do_not_depend_on_the_workers():
    bank = with_draws(ability_bank())
    test = AdaptiveTest(bank, length=4)
    run(test, 1500)
    responses = read_responses(test.responses(), scales=bank.scale_of)
    one, two = (draw_persons(bank, responses, 3, seed=5, workers=n).theta for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def regression_bank():
    bank = ability_bank(dimensions=1, model="2pl")
    regression = Regression.from_covariates(pd.DataFrame({"years": [0.0, 20.0]}), ["years"])
    values = replace(
        bank.values, coefficients=np.array([[0.0], [0.15]]), group_covariance=np.array([[[0.5]]])
    )
    return replace(bank, regression=regression, values=values)


@ESTIMATORS
def test_covariates_set_the_prior_and_the_first_item(estimator):
    bank = regression_bank()
    test = AdaptiveTest(bank, length=6, estimator=estimator)
    novice, veteran = (test.start(covariates={"years": y, "name": "x"}) for y in (0, np.int64(20)))
    np.testing.assert_allclose(veteran.estimate.mean, [1.5])
    np.testing.assert_allclose(veteran.estimate.sd, [0.5**0.5])
    b = bank.item_summary.set_index("item")["b"]
    assert b[novice.next_item()] < 0 < b[veteran.next_item()]
    grid = Grid(bank, nodes=201, prior=(np.array([1.5]), np.array([[0.5]])))
    for estimate in follow(test, veteran, grid):
        np.testing.assert_allclose(estimate.mean, grid.moments()[0], atol=0.06)


def test_covariates_that_cannot_be_used_are_refused():
    with pytest.raises(InputError, match="no latent regression"):
        AdaptiveTest(ability_bank()).start("p", {"years": 3})
    test = AdaptiveTest(regression_bank())
    for covariates in ({"yaers": 3}, {"years": "many"}, {"years": [1, 2]}):
        with pytest.raises(InputError):
            test.start("p", covariates)
    assert not test.sessions
