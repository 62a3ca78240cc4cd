from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import Bank, InputError
from setcat_bayes.cat import AdaptiveTest
from tests.cat.builders import Grid, ability_bank, chances, run, scored, step, with_draws

CRITERIA = ["d-optimal", "a-optimal", "kl", "mutual-information", "random"]


def fisher(bank, item, eta, h=1e-4):
    below, at, above = chances(bank, item, eta + np.array([-h, 0, h]))
    return (((above - below) / (2 * h)) ** 2 / at).sum()


@pytest.mark.parametrize("criterion", ["d-optimal", "a-optimal"])
def test_matrix_criteria_are_about_the_dimensions_alone(criterion):
    """Against explicit matrices over the dimensions and both testlets' effects."""
    bank = ability_bank(
        24, cross_loadings=6, units=2, unit_size=8, testlet_sd=0.7, position_effect=0.08
    )
    values, rng = bank.values, np.random.default_rng(2)
    in_unit = bank.item_testlet[:, None] == np.arange(2)
    loadings = np.hstack([values.slopes, in_unit * 0.7 * values.slopes.sum(axis=1)[:, None]])
    test = AdaptiveTest(bank, length=10, criterion=criterion)
    session = test.start()
    while not session.finished:
        mode = np.append(session._belief[0], [0.0, 0.0])
        mode[2 + session._testlets] = session._effects[:, :2] @ mode[:2] + session._effects[:, 2]

        def added(item, position, mode=mode):
            eta = loadings[item] @ mode - 0.08 * (position - bank.position_centre)
            return fisher(bank, item, eta) * np.outer(loadings[item], loadings[item])

        precision = np.eye(4)
        precision[:2, :2] = np.linalg.inv(values.covariance)
        precision += sum(added(item, position) for item, _, position in scored(session))
        size = np.linalg.det if criterion == "d-optimal" else np.trace
        left = {
            name: size(np.linalg.inv(precision + added(j, len(session.answers) + 1))[:2, :2])
            for j, name in enumerate(bank.items)
            if name not in [answer.item for answer in session.answers]
        }
        assert session.next_item() == min(left, key=left.get)
        step(test, session, rng)


@pytest.mark.parametrize("criterion", ["kl", "mutual-information"])
def test_divergences_match_integration_over_the_prior(criterion):
    bank = ability_bank(16, cross_loadings=4, units=1, unit_size=6, testlet_sd=0.5)
    grid, expected = Grid(bank, nodes=41), []
    weight = (grid.weight / grid.weight.sum()).reshape(-1, 41)
    for item in range(16):
        joint = (weight[..., None] * grid.chances(item, 1).reshape(41 * 41, 41, -1)).sum(axis=1)
        given = joint / weight.sum(axis=1, keepdims=True)
        if criterion == "kl":
            centre = given[len(given) // 2]
            expected.append(weight.sum(axis=1) @ (centre * np.log(centre / given)).sum(axis=1))
        else:
            expected.append((joint * np.log(given / joint.sum(axis=0))).sum())
    scores = AdaptiveTest(bank, criterion=criterion).start()._item_scores()
    np.testing.assert_allclose(scores, expected, rtol=0.03)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("estimator", ["map", "eap"])
def test_every_criterion_works_with_every_model_from_the_first_item(criterion, estimator):
    bank = with_draws(ability_bank(16, units=1, unit_size=4, testlet_sd=0.5, first_code=1))
    test = AdaptiveTest(bank, length=16, criterion=criterion, estimator=estimator, seed=1)
    assert sorted(run(test)[0]) == list(bank.items)
    assert (test.sessions[0].estimate.sd < 0.7).all()


def twins(n=12):
    return Bank.from_table(pd.DataFrame({"item": [f"i{j}" for j in range(n)], "a": 1.0, "b": 0.0}))


@pytest.mark.parametrize("settings", [{}, {"top_n": 3}, {"blueprint": [
    {"type": "enemies", "items": ["i0", "i1"]}
]}])  # fmt: skip
def test_identical_items_are_never_repeated_and_ties_break_alike(settings):
    first, second = (run(AdaptiveTest(twins(), length=11, seed=3, **settings), 5) for _ in "ab")
    assert first == second
    assert all(len(set(items)) == 11 for items in first)


@pytest.mark.parametrize("criterion", ["d-optimal", "a-optimal"])
def test_top_n_draws_only_from_the_best(criterion):
    items = pd.DataFrame({"item": range(50), "a": np.random.default_rng(0).uniform(0.5, 2, 50)})
    test = AdaptiveTest(Bank.from_table(items.assign(b=0.0)), criterion=criterion, top_n=2, seed=1)
    firsts = pd.Series([test.start().next_item() for _ in range(200)]).value_counts()
    assert set(firsts.index) == set(items.nlargest(2, "a")["item"].astype(str))
    assert firsts.min() > 70


def test_an_uncertain_item_loses_to_its_certain_twin():
    bank = with_draws(twins(2), spread=0.0)
    intercepts = bank.draws.intercepts.copy()
    intercepts[:, 0, 1] = np.linspace(-1, 1, bank.n_draws)
    bank = replace(bank, draws=replace(bank.draws, intercepts=intercepts))
    assert AdaptiveTest(bank).start().next_item() == "i1"
    assert AdaptiveTest(bank, bank_uncertainty=False).start().next_item() == "i0"


@pytest.mark.parametrize("content", [{}, {"quotas": {"theme": 2, "format": 3}}])
def test_first_items(content):
    bank = ability_bank(dimensions=1, model="2pl")
    distance = bank.item_summary.set_index("item")["b"].abs()

    def firsts(rule):
        test = AdaptiveTest(bank, length=6, first_item=rule, seed=1, **content)
        return {test.start().next_item() for _ in range(150)}

    assert len(firsts("best")) == 1
    assert len(firsts("random")) > 45
    assert firsts("middling") == set(distance.nsmallest(12).index)


def timed_bank():
    items = {"item": range(20), "a": [1.5] * 10 + [1.2] * 10, "b": 0.0}
    return Bank.from_table(pd.DataFrame(items | {"expected_seconds": [90] * 10 + [30] * 10}))


def test_per_time_prefers_quick_items():
    assert all(int(i) >= 10 for i in run(AdaptiveTest(timed_bank(), length=3, per_time=True))[0])
    with pytest.raises(InputError, match="per_time needs item times"):
        AdaptiveTest(twins(), per_time=True)


def test_per_time_follows_the_respondents_own_pace():
    def third_item(pace):
        session = AdaptiveTest(timed_bank(), length=10, per_time=True, time_limit=520).start()
        for item, score in (("10", 0), ("11", 1)):
            session.present(item)
            session.answer(item, score, seconds=30 * pace)
        return int(session.next_item())

    assert third_item(pace=0.3) < 10 <= third_item(pace=1.3)
