"""Banks and calibration folders of every released format open whole. Never rewrite these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import setcat_bayes as sb

FOLDERS = sorted((Path(__file__).parent / "stored").glob("version-*/*"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: f"{f.parent.name}-{f.name}")


def test_both_kinds_are_stored():
    assert {folder.name for folder in FOLDERS} == {"ratings", "test"}


@each_folder
def test_a_stored_folder_holds_what_its_tables_say(folder):
    fit, bank = sb.Fit.load(folder), sb.Bank.load(folder / "bank.json")
    assert fit.converged and fit.bank.digest == bank.digest and bank.n_draws > 0
    items = pd.read_csv(folder / "items.csv")
    pd.testing.assert_frame_equal(bank.item_summary, items[bank.item_summary.columns], atol=1e-4)
    name = "delta" if bank.is_rating else "a"
    means = fit.posterior["posterior"][name].mean(["chain", "draw"])
    assert means.to_numpy() == pytest.approx(items[name].to_numpy(), abs=1e-4)
    people = pd.read_csv(folder / ("ratees.csv" if bank.is_rating else "persons.csv"))
    assert len(fit.responses) == people["n_answers"].sum()


@pytest.mark.slow
@each_folder
def test_a_stored_folder_gets_a_report_and_a_refit(folder, setcat, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert setcat("report", copy)[0] == 0 and (copy / "report.html").exists()
    assert setcat("refit", copy, "--out", tmp_path / "again", "--no-report")[0] == 0
    assert sb.Bank.load(tmp_path / "again").items == sb.Bank.load(folder).items
