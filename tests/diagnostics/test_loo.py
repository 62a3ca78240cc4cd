import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import logsumexp

from setcat_bayes.data import write_csv
from setcat_bayes.diagnostics.loo import compare, leave_one_out
from setcat_bayes.diagnostics.sampling import sampling_table
from setcat_bayes.errors import InputError
from setcat_bayes.simulation import generate_bank, simulate_answers
from tests.diagnostics.cases import (
    beliefs_of,
    category_chances,
    changed,
    diagnosed,
    rebuilt,
    with_draws,
)


def test_loo_matches_refitting_without_each_person():
    """With one unknown intercept, every posterior is known on a grid."""
    bank = generate_bank(4, model=["gpcm", "2pl", "2pl", "2pl"], seed=1)
    frame = simulate_answers(bank, 8, seed=3).responses
    scores = frame.pivot(index="person", columns="item", values="score").to_numpy()
    theta, shifts = np.linspace(-6, 6, 61), np.linspace(-4, 4, 401)
    log_likelihood = np.zeros((len(shifts), 8, len(theta))) - 0.5 * theta**2
    for j, slope in enumerate(bank.values.slopes[:, 0]):
        eta = slope * theta + (j == 0) * shifts[:, None]
        chances = category_chances(bank.values, bank.n_categories, j, eta)
        log_likelihood += np.log(chances[..., scores[:, j]]).transpose(0, 2, 1)
    log_likelihood = logsumexp(log_likelihood, axis=2) - logsumexp(-0.5 * theta**2)
    posterior = log_likelihood.sum(axis=1) - 0.5 * shifts**2
    exact = logsumexp(posterior) - logsumexp(posterior[:, None] - log_likelihood, axis=0)

    cumulative = np.exp(posterior - logsumexp(posterior)).cumsum()
    drawn = np.interp((np.arange(200) + 0.5) / 200, cumulative, shifts + 0.01)
    draws = bank.values.map(lambda part: np.repeat(part[None], 200, axis=0))
    draws.intercepts[:, 0] += drawn[:, None] * np.arange(4)
    loo = leave_one_out(beliefs_of(rebuilt(bank, draws), frame))
    assert loo["elpd"].to_numpy() == pytest.approx(exact, abs=0.05)
    assert 0.3 < loo["p"].sum() < 1.5


def test_uneven_weights_are_smoothed_and_get_a_pareto_k():
    bank = with_draws(generate_bank(20, seed=1), sd=0.3)
    loo = leave_one_out(beliefs_of(bank, simulate_answers(bank, 40).responses))
    assert 0 < loo["pareto_k"].count() == (loo["efficiency"] < 0.7).sum()


@pytest.mark.slow
def test_the_true_model_wins_whether_given_as_a_folder_or_in_memory(tmp_path):
    bank = generate_bank(12, slope_sd=0.6, seed=1)
    frame = simulate_answers(bank, 1500, seed=1).responses
    rasch = changed(replace(bank, item_models=("1pl",) * 12), slopes=np.ones((12, 1)))
    true, wrong = (diagnosed(with_draws(b), frame, full=True) for b in (bank, rasch))
    write_csv(wrong["loo"], tmp_path / "loo.csv")
    table = compare({"1pl": tmp_path, "2pl": true})
    assert table["model"].tolist() == ["2pl", "1pl"] and table["difference"][0] == 0
    assert table["difference"][1] < -3 * table["difference_se"][1]
    assert table["elpd"][1] == pytest.approx(wrong["loo"]["elpd"].sum(), abs=0.01)

    with pytest.raises(InputError, match="different people or answers"):
        compare({"all": true, "some": true["loo"][1:]})
    with pytest.raises(InputError, match="run `setcat report`"):
        compare({"full": true, "bare": tmp_path / "elsewhere"})
    with pytest.raises(InputError, match="at least two"):
        compare({"one": true})


def test_the_sampling_table_shows_a_stuck_chain_and_what_the_data_added():
    rng = np.random.default_rng(0)
    a = rng.normal(1, 0.1, (4, 300, 3))
    a[0, :, 1] += 0.5
    a[..., 2] = 1.0
    dims, coords = ("chain", "draw", "item"), {"item": ["x", "y", "fixed"]}
    groups = {
        "posterior": xr.Dataset({"a": (dims, a), "spread": (dims[:2], a[..., 0])}, coords),
        "prior": xr.Dataset({"a": (dims, rng.normal(1, 0.2, (1, 4000, 3)))}, coords),
    }
    table = sampling_table(xr.DataTree.from_dict(groups)).set_index("parameter")
    assert table.index.tolist() == ["a[x]", "a[y]", "spread"]
    assert table.loc["a[x]", "rhat"] < 1.01 < 1.3 < table.loc["a[y]", "rhat"]
    assert table.loc["a[y]", "ess_bulk"] < 50 < 900 < table.loc["a[x]", "ess_bulk"]
    assert table.loc["a[x]", "contraction"] == pytest.approx(0.75, abs=0.05)
    assert pd.isna(table.loc["spread", "contraction"])


@pytest.mark.slow
def test_the_quick_checks_load_nothing_heavy():
    code = """
import sys
from setcat_bayes.data import read_responses
from setcat_bayes.diagnostics import diagnose
from setcat_bayes.scoring import score_persons
from setcat_bayes.simulation import generate_bank, simulate_answers
bank = generate_bank(5)
responses = read_responses(simulate_answers(bank, 50).responses)
diagnose(bank, responses, score_persons(bank, responses), full=False)
print(sorted({"scipy.stats", "arviz_stats", "xarray", "matplotlib"} & set(sys.modules)))
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout.strip() == "[]"
