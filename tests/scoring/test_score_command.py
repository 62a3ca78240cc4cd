import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import Bank
from setcat_bayes.bank import Regression
from setcat_bayes.data import read_table
from setcat_bayes.scoring import score, score_persons
from setcat_bayes.simulation import generate_bank, generate_rating_bank, simulate_ratings
from tests.scoring.people import answer, as_long, as_responses, with_values

BANK = generate_bank(8, model=["2pl", "gpcm"], dimensions=2, first_code=1)
PATTERNS = answer(BANK, 60, share=0.9)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BANK.save("bank.json")
    long = as_long(BANK, PATTERNS)
    long.sample(frac=1, random_state=0).to_csv("long.csv", index=False)
    people = pd.DataFrame({"person": long["person"].unique(), "Country": ["A", "B"] * 30, "w": 2})
    people.to_csv("people.csv", index=False)
    return tmp_path


def test_long_and_wide_files_give_the_same_scores(folder, setcat):
    wide = pd.read_csv("long.csv").pivot(index="person", columns="item", values="score")
    wide.loc["=silent"] = np.nan
    wide.iloc[::-1, ::-1].to_csv("wide.csv")
    assert setcat("score", "bank.json", "long.csv", "--out", "a")[0] == 0
    status, printed = setcat("score", "bank.json", "wide.csv", "--out", "b", "--workbook")
    assert status == 0 and "1 gave no answer" in printed and "EAP" in printed
    expected = score_persons(BANK, as_responses(BANK, PATTERNS))
    for out in "ab":
        table = pd.read_csv(f"{out}/persons.csv").set_index("person").loc[expected["person"]]
        assert list(table) == ["dim1", "dim1_sd", "dim2", "dim2_sd", "n_answers", "flags"]
        np.testing.assert_allclose(table.iloc[:, :5], expected.iloc[:, 1:6], atol=1e-12)
    silent = read_table("b/scores.xlsx").frame.set_index("person").loc["=silent"]
    assert silent.tolist() == ["0", "1", "0", "1", "0", "no_answers"]
    record = json.loads((folder / "a" / "scores.json").read_text())
    assert (record["bank"], record["method"]) == (BANK.digest, "eap")


def test_a_single_answer_in_the_banks_codes_is_scored():
    one = pd.DataFrame({"person": ["007"], "item": ["i1"], "score": [1]})
    row = score(BANK, one).persons.iloc[0]
    assert row["person"] == "007" and row["dim1"] < row["dim2"] < 0


def test_group_means_from_the_command_line(folder, setcat):
    design = ["--persons", "people.csv", "--group", "country", "--weight", "w"]
    status, printed = setcat("score", "bank.json", "long.csv", "--out", "out", *design)
    assert status == 0 and "given 'Country'" in printed and "use 50 sets" in printed
    setcat("score", "bank.json", "long.csv", "--out", "all", *design, "--plausible-values", 50)
    groups, kept = pd.read_csv("out/groups.csv"), pd.read_csv("out/plausible_values.csv")
    drawn = pd.read_csv("all/plausible_values.csv")
    assert kept.shape == (60, 21) and kept.equals(drawn[kept.columns])
    assert groups["mean"][3] == pytest.approx(drawn.filter(like="dim2")[1::2].mean(axis=None))
    assert setcat("score", "bank.json", "long.csv", "--out", "out", "--overwrite")[0] == 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == [
        "persons.csv",
        "scores.json",
    ]


def test_a_wide_file_may_carry_its_groups_and_weights(folder):
    wide = pd.read_csv("long.csv").pivot(index="person", columns="item", values="score")
    people = pd.read_csv("people.csv").assign(W_FSTR1=[1, 3, 3] * 20, W_FSTR2=[3, 1, 1] * 20)
    design = {"group": "country", "weight": "w", "replicate_weights": "W_FSTR*"}
    together = people.join(wide, on="person")
    apart = score(BANK, wide, persons=people, plausible_values=2, **design).groups
    joined = score(BANK, together, plausible_values=2, **design).groups
    np.testing.assert_array_equal(joined.iloc[:, 2:], apart.iloc[:, 2:])


def test_covariates_may_be_in_either_table(folder):
    people = pd.read_csv("people.csv")
    regression = Regression.from_covariates(people.rename(columns=str.lower), group="country")
    parts = {"coefficients": [[0, 0], [2, 2]], "group_covariance": [np.eye(2)] * 2}
    bank = with_values(BANK, regression, **parts)
    apart = score(bank, "long.csv", persons="people.csv").persons
    joined = score(bank, pd.read_csv("long.csv").merge(people[["person", "Country"]])).persons
    pd.testing.assert_frame_equal(joined, apart)
    without = score(bank, "long.csv")
    assert "no persons table" in without.notes[-1]
    assert (apart["dim1"] > without.persons["dim1"])[1::2].all()


@pytest.mark.parametrize(
    ("row", "message"),
    [("p,i9,1", "'i9' is not in the bank"), ("p,i1,0", "row 2"), ("p,i2,5", "row 2")],
)
def test_answers_outside_the_bank_are_refused_and_nothing_is_written(folder, setcat, row, message):
    (folder / "bad.csv").write_text(f"person,item,score\n{row}\n")
    status, printed = setcat("score", "bank.json", "bad.csv", "--out", "out")
    assert status == 2 and message in printed and not (folder / "out").exists()


def test_inputs_and_earlier_results_are_never_replaced(folder, setcat):
    (folder / "in").mkdir()
    persons = (folder / "people.csv").rename(folder / "in" / "persons.csv")
    before = persons.read_bytes()
    command = ["score", "bank.json", "long.csv", "--persons", persons, "--out", "in"]
    assert "already exists" in setcat(*command)[1]
    assert setcat(*command, "--overwrite")[0] == 2
    assert persons.read_bytes() == before


def test_ratings_need_a_rating_bank(folder, setcat):
    (folder / "ratings.csv").write_text("rater,ratee,item,score\ns,t,i1,1\n")
    status, printed = setcat("score", "bank.json", "ratings.csv", "--out", "out")
    assert status == 2 and "bank of a test" in printed


@pytest.mark.slow
def test_ratees_and_raters_are_scored(folder, setcat):
    bank = generate_rating_bank(10, first_code=1)
    bank.save("ratings.json")
    trial = simulate_ratings(bank, 20, raters=100, seed=1)
    trial.responses.to_csv("ratings.csv", index=False)
    assert setcat("score", "ratings.json", "ratings.csv", "--out", "out")[0] == 0
    ratees = pd.read_csv("out/ratees.csv").merge(trial.ratees, on="ratee")
    assert np.corrcoef(ratees["theta_x"], ratees["theta_y"])[0, 1] > 0.95
    assert len(pd.read_csv("out/raters.csv")) == 100
    first = score(bank, trial.responses)
    again = score(bank, trial.responses, priors=first)
    assert (again.ratees["theta_sd"] < first.ratees["theta_sd"]).all()
    assert (
        "had an earlier score"
        in setcat("score", "ratings.json", "ratings.csv", "--out", "next", "--priors", "out")[1]
    )


@pytest.mark.slow
def test_scoring_imports_no_sampler(folder):
    script = (
        "import sys; from setcat_bayes.scoring import score\n"
        "score('bank.json', 'long.csv', persons='people.csv', group='country')\n"
        "print({'pymc', 'pytensor', 'arviz', 'xarray', 'matplotlib'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "set()"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lsat7", "science", "sat12"])
def test_scores_at_mirts_item_values_are_mirts(shared, name):
    reference = json.loads((shared / "reference" / name / "reference.json").read_text())
    items = pd.DataFrame(reference["items"]).T.rename_axis("item")
    if "steps" in items:
        steps = pd.DataFrame(items.pop("steps").tolist(), items.index)
        items = items.join(steps.rename(columns=lambda k: f"b{k + 1}"))
    bank = Bank.from_table(items.filter(regex=r"^(a|b\d*|c)$"))
    ours = score(bank, shared / "reference" / name / "responses.csv").persons.set_index("person")
    theirs = pd.DataFrame({key: reference[key] for key in ("persons", "se_persons")})
    np.testing.assert_allclose(ours.loc[theirs.index, ["theta", "theta_sd"]], theirs, atol=1e-3)
