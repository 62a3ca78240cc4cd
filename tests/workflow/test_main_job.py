"""From a file to a folder to an adaptive test, as a user runs it."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import setcat_bayes as sb
from setcat_bayes.cat import RatingCampaign
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)

TRUTH = generate_rating_bank(6, first_code=1, seed=1)


@pytest.fixture
def ratings_file(tmp_path):
    table = simulate_ratings(TRUTH, 10, 80, seed=2).responses
    table["ratee"] = table["ratee"].str.replace("t", "0")
    table.to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


def test_ratings_to_a_bank_to_a_campaign(setcat, ratings_file, tmp_path):
    out = tmp_path / "out"
    status, printed = setcat("calibrate", ratings_file, "--out", out, "--no-report")
    assert status == 0 and "mfrsm" in printed
    record = json.loads((out / "diagnostics.json").read_text())
    assert record["converged"] and record["min_ess_bulk"] >= 400 and record["max_rhat"] <= 1.01
    assert record["divergences"] == 0 and "sum to zero" in " ".join(record["constraints"])
    assert "posterior means" in record["estimator"] and "sigma_gamma" in record["priors"]
    items = pd.read_csv(out / "items.csv")
    assert np.abs(items["delta"] - TRUTH.item_summary["delta"]).max() < 1
    ratees = pd.read_csv(out / "ratees.csv", dtype={"ratee": str})
    assert list(ratees)[:5] == ["ratee", "theta", "theta_sd", "lower", "upper"]
    assert ratees["theta"].sum() == pytest.approx(0, abs=1e-4)
    with xr.open_datatree(out / "posterior.nc") as tree:
        assert tree["posterior"]["theta"].coords["ratee"].values[0] == ratees["ratee"][0] == "001"

    session = RatingCampaign(sb.Bank.load(out), length=3).start(ratee="new", rater="s")
    while (item := session.next_item()) is not None:
        session.answer(item, 4)
    assert session.estimate.mean[0] > 0

    status, printed = setcat("calibrate", ratings_file, "--out", out)
    assert status == 2 and "--overwrite" in printed
    status, printed = setcat("calibrate", ratings_file, "--out", tmp_path, "--overwrite")
    assert status == 2 and "holds the input" in printed
    again, other = (sb.calibrate(ratings_file, seed=seed, progress=False) for seed in (1, 2))
    assert again.bank.digest == sb.Bank.load(out).digest != other.bank.digest


def test_a_fit_that_does_not_converge_is_no_bank(setcat, ratings_file, tmp_path):
    out, spec = tmp_path / "out", tmp_path / "brief.toml"
    assert setcat("calibrate", ratings_file, "--out", out, "--no-report")[0] == 0
    spec.write_text("[sampling]\nmax_draws = 20\n")
    status, printed = setcat(
        "calibrate", ratings_file, "--out", out, "--model", spec, "--no-report", "--overwrite"
    )
    assert status == 3 and "did not converge" in printed and "Traceback" not in printed
    assert {entry.name for entry in out.iterdir()} == {"diagnostics.json", "inputs", "posterior.nc"}
    with pytest.raises(sb.NotConvergedError):
        _ = sb.Fit.load(out).bank
    with pytest.raises(sb.InputError, match="converge"):
        sb.Bank.load(out / "inputs" / "fitted.json")


def test_separate_panels_are_named_and_flagged(setcat, ratings_file, tmp_path):
    table = pd.read_csv(ratings_file, dtype=str)
    apart = table.head(96).assign(rater="x" + table["rater"], ratee=lambda t: "x" + t["ratee"])
    pd.concat([table, apart]).to_csv(ratings_file, index=False)
    status, printed = setcat("calibrate", ratings_file, "--out", tmp_path / "out", "--no-report")
    assert status == 0 and "disconnected" in printed
    ratees = pd.read_csv(tmp_path / "out" / "ratees.csv", dtype=str).fillna("")
    assert (
        ratees.loc[ratees["ratee"].str.startswith("x"), "flags"].str.contains("disconnected").all()
    )


@pytest.mark.slow
def test_divergences_lead_to_smaller_steps_and_are_never_silent(ratings_file, monkeypatch):
    from setcat_bayes.calibration import nuts

    reckless = nuts.Attempt(tune=60, target_accept=0.01)
    keys = {"sampling": {"path": "joint", "max_draws": 2000}, "progress": False}
    monkeypatch.setattr(nuts, "QUICK", reckless)
    retried = sb.calibrate(ratings_file, **keys)
    assert retried.converged and "diverged" in retried.sampling["notes"][0]
    monkeypatch.setattr(nuts, "CAREFUL", (reckless,))
    with pytest.warns(RuntimeWarning, match="did not converge"):
        failed = sb.calibrate(ratings_file, **keys)
    assert failed.sampling["divergences"] == failed.posterior["sample_stats"]["diverging"].sum() > 0


@pytest.mark.slow
def test_an_interrupted_fit_writes_nothing(ratings_file, tmp_path):
    script = f"""
from setcat_bayes.calibration import nuts
from setcat_bayes.cli import main
advance = nuts._advance
nuts._advance = lambda *arguments: (print("sampling", flush=True), advance(*arguments))[1]
main(["calibrate", {str(ratings_file)!r}, "--out", "out", "--model", "long.toml"])
"""
    (tmp_path / "long.toml").write_text("[sampling]\nmin_ess = 1e6\nmax_draws = 100000\n")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, preexec_fn=restore, **pipes
    ) as run:
        assert run.stdout.readline() == "sampling\n"
        time.sleep(0.5)
        run.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=120)[1]
    assert run.returncode == 130 and "Traceback" not in errors
    assert {entry.name for entry in tmp_path.iterdir()} == {"ratings.csv", "long.toml"}


@pytest.mark.slow
def test_a_report_later_then_a_refit_without_the_flagged_item(setcat, tmp_path):
    bank = generate_bank(14, dimensions=2, seed=3)
    trial = simulate_answers(bank, 500, seed=4)
    table = trial.responses
    table.loc[table["item"] == bank.items[2], "score"] ^= 1
    first, second = tmp_path / "first", tmp_path / "second"
    sb.calibrate(table, items=trial.items, progress=False).save(first, report=False)
    before = (first / "bank.json").read_bytes()
    assert setcat("report", first)[0] == 0
    assert (first / "bank.json").read_bytes() == before
    assert "miskeyed" in (first / "report.html").read_text(encoding="utf-8")
    assert (first / "results.xlsx").exists()
    assert setcat("refit", first, "--out", second, "--drop-flagged", "--no-report")[0] == 0
    assert set(bank.items) - set(sb.Bank.load(second).items) == {bank.items[2]}


@pytest.mark.slow
def test_the_form_of_the_file_does_not_change_the_calibration(ratings_file, tmp_path):
    table = pd.read_csv(ratings_file, dtype=str)
    wide = table.pivot(index=["rater", "ratee"], columns="item", values="score").reset_index()
    wide.sample(frac=1, random_state=0).to_csv(tmp_path / "wide.csv", sep=";", index=False)
    forms = ratings_file, tmp_path / "wide.csv", table.iloc[::-1]
    assert len({sb.calibrate(form, progress=False).bank.digest for form in forms}) == 1


@pytest.mark.slow
def test_thousands_of_raters_and_ratees_need_no_table_of_both():
    trial = simulate_ratings(
        generate_rating_bank(3, seed=1), 9000, 3000, ratees_per_rater=12, seed=2
    )
    brief = {"chains": 2, "min_ess": 30, "max_rhat": 1.1}
    fit = sb.calibrate(trial.responses, sampling=brief, progress=False)
    assert fit.posterior.nbytes < 5e6
    covered = trial.ratees["theta"].between(fit.ratees["lower"], fit.ratees["upper"])
    assert 0.92 < covered.mean() < 0.97
