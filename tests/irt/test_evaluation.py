import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.irt.curves import Curves
from setcat_bayes.irt.evaluation import (
    log_likelihood,
    normaliser_table,
    posterior_moments,
    table_grid,
)
from tests.scoring.ratings import fisher, log_p, mixed_bank

BANK = mixed_bank()
GRID = table_grid(BANK.values.intercepts, BANK.n_categories)
ETA = np.linspace(-25, 25, 10_001)

answers = st.dictionaries(st.integers(0, 11), st.integers(0, 4), min_size=1).map(
    lambda given: (
        np.array(list(given)),
        np.minimum(list(given.values()), BANK.n_categories[list(given)] - 1),
    )
)


@pytest.fixture(scope="module")
def table():
    return normaliser_table(GRID, BANK.values.intercepts, BANK.n_categories)


@pytest.fixture(scope="module")
def exact():
    return log_p(BANK, ETA)


@given(answers=answers, eta=st.floats(-40, 40))
def test_the_interpolated_likelihood_is_the_formula_also_beyond_the_table(table, answers, eta):
    items, categories = answers
    value, _, information = log_likelihood(eta, categories.sum(), items, 0, len(items), table)
    constant = BANK.values.intercepts[items, categories].sum()
    assert value + constant == pytest.approx(log_p(BANK, eta)[items, categories].sum(), abs=1e-3)
    assert information == pytest.approx(fisher(BANK, eta)[items].sum(), rel=0.01, abs=1e-4)


@given(answers=answers, mean=st.floats(-6, 6), sd=st.floats(0.03, 2))
def test_moments_match_a_fine_grid(table, exact, answers, mean, sd):
    items, categories = answers
    log_weight = exact[:, items, categories].sum(axis=1) - 0.5 * ((ETA - mean) / sd) ** 2
    weight = np.exp(log_weight - log_weight.max())
    centre = np.average(ETA, weights=weight)
    spread = np.average((ETA - centre) ** 2, weights=weight) ** 0.5
    found = posterior_moments(mean, sd**2, categories.sum(), items, 0, len(items), table)
    assert found[0] == pytest.approx(centre, abs=0.02 * spread)
    assert found[1] ** 0.5 == pytest.approx(spread, rel=0.025)


def test_curves_hold_the_items_information():
    curves = Curves.of(GRID, BANK.values.intercepts, BANK.n_categories)
    assert curves.information == pytest.approx(fisher(BANK, GRID), abs=1e-9)


def test_an_uncertain_item_offers_less_at_its_peak():
    known = Curves.of(GRID, BANK.values.intercepts, BANK.n_categories)
    unsure = Curves.of(GRID, BANK.values.intercepts, BANK.n_categories, np.eye(12)[3])
    ratio = unsure.information.max(axis=0) / known.information.max(axis=0)
    assert ratio[3] < 0.7
    assert np.delete(ratio, 3) == pytest.approx(1)
