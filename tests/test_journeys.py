"""The two jobs of docs/journeys.md, by the commands and files on that page."""

import csv
import io
import re
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import setcat_bayes as sb
from setcat_bayes.simulation import (
    Respondent,
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.service.harness import answer, rows, serving, start

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs" / "journeys.md").read_text(encoding="utf-8")
WORDS = ["Never", "Sometimes", "Often", "Always"]
BACKWARD = "Q2_8"


class Journey:
    """One section of the page. Its TOML files are written, and its commands run in their order."""

    def __init__(self, heading, setcat):
        text = PAGE.partition(f"## {heading}")[2].partition("\n## ")[0]
        for content, name in re.findall(r"```toml\n(# (\S+)\n.*?)```", text, re.S):
            Path(name).write_text(content, encoding="utf-8")
        self.tables = re.findall(r"```csv\n(.*?)```", text, re.S)
        self.commands = [line.split() for line in re.findall(r"^setcat (.*)", text, re.M)]
        self.setcat = setcat

    def next_command(self, name):
        assert self.commands[0][0] == name
        return self.commands.pop(0)

    def run(self, name, *more):
        status, printed = self.setcat(*self.next_command(name), *more)
        assert status == 0, printed
        return printed

    @contextmanager
    def serve(self):
        with serving(Path(self.next_command("serve")[1])) as client:
            yield client


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def download(client, name):
    reply = client.get(f"/exports/{name}")
    assert reply.status_code == 200, reply.text
    Path(name).write_bytes(reply.content)
    return pd.read_csv(io.BytesIO(reply.content))


def box(item, category):
    """Which of the four boxes a student ticks."""
    return 3 - category if item == BACKWARD else category


def write_qualtrics_export(ratings, rng):
    words = [WORDS[box(*pair)] for pair in zip(ratings["item"], ratings["score"], strict=True)]
    words = np.where(rng.random(len(words)) < 0.02, "Not applicable", words)
    table = ratings.assign(score=words).pivot(index=["rater", "ratee"], columns="item")["score"]
    table = table.rename_axis(["RecipientEmail", "Instructor"]).reset_index()
    table["RecipientEmail"] += "@students.example"
    table.insert(0, "ResponseId", [f"R_{row}" for row in table.index])
    table.insert(0, "StartDate", "2027-01-02 10:00:00")
    table["Q3"] = rng.choice(["", "Too fast,\nbut fair"], len(table))
    with Path("export.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.columns)
        writer.writerow(f"Wording of {name}" for name in table.columns)
        writer.writerow(f'{{"ImportId":"{name}"}}' for name in table.columns)
        writer.writerows(table.to_numpy())


def evaluate_in_browser(client, address, student):
    page = client.post(f"{address}/start").text
    while step := re.search(r'name="step" value="(\d+)"', page):
        item = re.search(r"Wording of (\w+)", page)[1]
        choice = box(item, student.answer(item)) + 1
        page = client.post(address, data={"step": step[1], "choice": choice}).text


def test_an_evaluation_office(setcat):
    journey, rng = Journey("An evaluation office", setcat), np.random.default_rng(1)
    made_up = generate_rating_bank(12, seed=1).item_summary
    truth = sb.Bank.from_table(
        made_up[["delta"]].assign(item=[f"Q2_{number}" for number in range(1, 13)]),
        thresholds=[-1.5, 0, 1.5],
        interaction_sd=0.6,
    )
    trial = simulate_ratings(truth, 12, 120, seed=2)
    write_qualtrics_export(trial.responses, rng)

    assert "12 ratees, 120 raters, 480 evaluations, 12 items" in journey.run("check")
    assert "a rater-by-ratee effect" in journey.run("calibrate")
    assert "You can use this bank" in Path("spring/report.html").read_text(encoding="utf-8")
    written = [path.read_bytes() for path in Path("spring").rglob("*") if path.is_file()]
    assert not any(b"students.example" in content for content in written)

    journey.run("simulate", "--workers", 1, "--replications", 4)
    study = pd.read_csv("lengths/summary.csv").query("parameter == 'theta'")
    reliability = study.pivot(index="length", columns="class_size", values="reliability")
    assert reliability.at[2, 8] < min(reliability.at[8, 8], reliability.at[2, 20])

    theta = trial.ratees.set_index("ratee")["theta"]
    theta = theta - theta.mean() + 0.5  # everybody has improved
    returning = trial.raters.set_index("rater")["gamma"][:45]
    harshness = pd.concat([returning, pd.Series(rng.normal(size=45)).add_prefix("new")])
    harshness = harshness.add_suffix("@students.example")
    teachers_of = {rater: rng.choice(theta.index, 3, replace=False) for rater in harshness.index}
    roster = pd.Series(teachers_of, name="ratee").explode().to_csv(index_label="rater")
    with journey.serve() as client:
        for row in rows(client.post("/roster", content=roster)):
            for task, teacher in enumerate(teachers_of[row["rater"]], start=1):
                level = theta[teacher] - harshness[row["rater"]] + rng.normal(0, 0.6)
                student = Respondent(truth, level, seed=rng)
                evaluate_in_browser(client, f"{row['link']}/{task}", student)
        teachers = download(client, "teachers.csv").set_index("ratee").loc[theta.index]
        assert len(download(client, "responses.csv")) == 90 * 3 * 4
    assert theta.between(teachers["lower"], teachers["upper"]).sum() >= 10
    # The service finds returning students under their pseudonyms, as `setcat score` does.
    scored = sb.score("spring", "responses.csv", priors="spring").ratees.set_index("ratee")
    assert (scored["theta"] - teachers["theta"]).abs().max() < 0.002

    journey.run("update", "--no-report")
    scores = pd.read_csv("autumn/ratees.csv", index_col="ratee").loc[theta.index]
    assert theta.between(scores["lower"], scores["upper"]).sum() >= 10
    assert pd.read_csv("autumn/items.csv")["drifted"].sum() <= 1  # twelve tests at the 0.5% level
    assert not journey.commands


def test_an_assessment_team(setcat):
    journey, rng = Journey("An assessment team", setcat), np.random.default_rng(3)
    pool = (
        generate_bank(50, seed=3)
        .item_summary[["a", "b"]]
        .assign(
            item=[f"{letter}{number:02d}" for letter in "RM" for number in range(1, 26)],
            dimension=np.repeat(["reading", "maths"], 25),
        )
    )
    pool.loc[pool["item"] == "R03", "b"] = 0.0
    covariance = np.array([[1, 0.7], [0.7, 1]])
    truth = sb.Bank.from_table(pool, covariance=covariance)
    items = pool.assign(
        process=["locate", "reason"] * 25,
        text="Which is right?",
        options="this|that|both|neither",
        codes="A|B|C|D",
        key=rng.choice(list("ABCD"), 50),
    )[journey.tables[0].split("\n")[0].split(",")].set_index("item")
    new = ["R25", "M25"]
    items.drop(new).to_csv("items.csv")
    items.loc[new].to_csv("new.csv")

    def option(item, right):
        key = items.at[item, "key"]
        return key if right else rng.choice(sorted(set("ABCD") - {key}))

    def cohort(size):
        south = np.arange(size) % 7 < 3
        theta = rng.multivariate_normal([0, 0], covariance, size)
        return np.where(south, "south", "north"), theta + 0.6 * south[:, None]

    journey.run("design")
    country, theta = cohort(1200)
    trial = simulate_answers(truth, theta, booklets=pd.read_csv("booklets.csv"), seed=4)
    students, table = trial.persons[["person"]].assign(country=country), trial.responses
    in_south = table["person"].isin(students.loc[country == "south", "person"])
    table.loc[in_south & (table["item"] == "R03") & (rng.random(len(table)) < 0.6), "score"] = 0
    chosen = list(map(option, table["item"], table["score"]))
    table["score"] = np.where(rng.random(len(table)) < 0.02, "9", chosen)
    wide = table.pivot(index="person", columns="item", values="score")
    wide.to_csv("trial.csv", sep=";", index_label="Student ID")
    students.to_csv("students.csv", header=["Student ID", "country"], index=False)

    journey.run("calibrate")
    assert "dif" in pd.read_csv("trial/items.csv", index_col="item").at["R03", "flags"]
    journey.run("refit", "--no-report")

    Path("blueprint.csv").write_text(journey.tables[1])
    country, theta = cohort(400)
    sample = pd.DataFrame({"Student ID": [f"m{n}" for n in range(400)], "country": country})
    sample["weight"] = rng.uniform(20, 60, 400)
    sample.to_csv("sample.csv", index=False)
    with journey.serve() as client:
        assert len(rows(client.post("/roster", content=Path("sample.csv").read_bytes()))) == 400
        for person, home, abilities in zip(sample["Student ID"], country, theta, strict=True):
            student = Respondent(truth, abilities, seed=rng)
            session, item = start(client, person=person, covariates={"country": home})
            while item is not None:
                item = answer(client, session, item, option(item, student.answer(item)))
        given = download(client, "responses.csv").join(items, on="item")
    assert set(given.groupby(["person", "dimension"]).size()) == {7}
    assert (
        given.value_counts(["person", "dimension", "process"]).unstack([1, 2]).ge(2).all(axis=None)
    )
    assert given["item"].value_counts().max() <= 0.52 * 400

    journey.run("update", "--no-report")
    updated = pd.read_csv("main/items.csv", index_col="item")
    error = updated.loc[new, "b"] - pool.set_index("item").loc[new, "b"]
    assert "R03" not in updated.index and (error.abs() < 3 * updated.loc[new, "b_sd"]).all()

    journey.run("score")
    assert "reading_pv10" in pd.read_csv("results/plausible_values.csv")
    groups = pd.read_csv("results/groups.csv").set_index(["country", "dimension"])
    for name in ("north", "south"):
        true = np.average(theta, axis=0, weights=sample["weight"] * (country == name))
        for dimension, true_mean in zip(truth.dimensions, true, strict=True):
            mean, error = groups.loc[(name, dimension), ["mean", "mean_se"]]
            assert abs(mean - true_mean) < 3 * error < 0.45
    assert not journey.commands
