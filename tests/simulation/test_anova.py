from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway

from setcat_bayes.errors import InputError
from setcat_bayes.simulation.anova import anova


def crossed(shape, replications, seed):
    cells = product(*(range(n) for n in shape), range(replications))
    table = pd.DataFrame(cells, columns=[*"abc"[: len(shape)], "replication"])
    table["y"] = np.random.default_rng(seed).normal(size=len(table))
    return table.sample(frac=1, random_state=seed)


def residual_sum_of_squares(table, terms):
    """Least squares on dummy variables for the cells of each term."""
    dummies = [pd.get_dummies(table.groupby(term).ngroup()).to_numpy(float) for term in terms]
    design = np.column_stack([np.ones(len(table)), *dummies])
    fitted = design @ np.linalg.lstsq(design, table["y"])[0]
    return ((table["y"] - fitted) ** 2).sum()


def test_one_factor_agrees_with_scipy():
    table = crossed([4], 6, seed=1)
    expected = f_oneway(*(rows["y"] for _, rows in table.groupby("a")))
    effect = anova(table, "y", ["a"]).iloc[0]
    assert (effect["F"], effect["p"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("shape", [(2, 3, 4), (3, 2, 2)])
def test_three_factors_agree_with_nested_regressions(shape):
    table = crossed(shape, 3, seed=2)
    result = anova(table, "y", ["a", "b", "c"])
    terms = [effect.split(" × ") for effect in result["effect"][:-1]]
    left = [residual_sum_of_squares(table, terms[:n]) for n in range(8)]
    assert result["sum_of_squares"].tolist() == pytest.approx([*-np.diff(left), left[-1]])


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(2, 3), st.integers(0, 99))
def test_the_effects_divide_the_whole(shape, replications, seed):
    table = crossed(shape, replications, seed)
    result = anova(table, "y", list("abc"[: len(shape)]))
    assert result["df"].sum() == len(table) - 1
    assert result["sum_of_squares"].sum() == pytest.approx(len(table) * table["y"].var(ddof=0))


def test_an_unbalanced_table_is_refused():
    with pytest.raises(InputError, match="equally many"):
        anova(crossed([2, 2], 3, seed=1).iloc[1:], "y", ["a", "b"])
