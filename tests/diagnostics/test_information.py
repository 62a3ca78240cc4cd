import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from setcat_bayes.bank import Bank
from setcat_bayes.diagnostics import bank_information, coverage
from setcat_bayes.diagnostics.curves import response_curves
from setcat_bayes.diagnostics.significance import discoveries
from setcat_bayes.simulation import generate_bank
from tests.diagnostics.cases import category_chances, with_draws

BANK = generate_bank(
    12, model=["2pl", "3pl", "gpcm"], dimensions=2, attributes={"theme": ["a", "b"]}
)


def test_information_is_fishers_and_the_areas_add_up():
    table = bank_information(BANK).query("dimension == 'dim2'")
    whole = table[table["attribute"].isna()]
    theta, exact = whole["theta"].to_numpy(), 0.0
    for j in range(6, 12):
        below, above = (
            category_chances(
                BANK.values, BANK.n_categories, j, BANK.values.slopes[j, 1] * (theta + h)
            )
            for h in (-1e-5, 1e-5)
        )
        exact += (((above - below) / 2e-5) ** 2 / above).sum(axis=1)
    assert whole["information"].to_numpy() == pytest.approx(exact, rel=1e-3)
    by_area = table[table["attribute"] == "theme"].groupby("theta")["information"].sum()
    assert by_area.to_numpy() == pytest.approx(exact, rel=1e-3)


def test_bands_come_from_the_draws():
    for table, value in ((bank_information, "information"), (response_curves, "expected")):
        fixed, uncertain = table(BANK), table(with_draws(BANK))
        assert (fixed["lower"] == fixed["upper"]).all()
        assert fixed[value].between(uncertain["lower"], uncertain["upper"], "neither").mean() > 0.95


def test_an_easy_content_area_has_a_gap_at_the_top():
    items = pd.DataFrame(
        {"item": list("pqrstu"), "a": 1.2, "b": [-2, -1, -1.5, 0, 1, 2], "area": list("eeehhh")}
    )
    table = coverage(bank_information(Bank.from_table(items)))
    assert table["gap"].tolist() == ["", "high", "low"]
    assert table["peak_at"][1] == -1.5 and table["n_items"].tolist() == [6, 3, 3]


@given(st.lists(st.floats(0, 0.2), min_size=1, max_size=30))
def test_discoveries_follow_benjamini_and_hochberg(p):
    adjusted = stats.false_discovery_control(p)
    clear = np.abs(adjusted - 0.05) > 1e-9
    found = discoveries(np.array([*p, np.nan]))
    assert not found[-1] and (found[:-1] == (adjusted <= 0.05))[clear].all()
