"""The two whole jobs that the manual describes, by its commands alone."""

import io
import json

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
from setcat_bayes.simulation.trials import items_table
from tests.service.harness import answer, serving, start

pytestmark = pytest.mark.slow

WORDS = ["Never", "Sometimes", "Often", "Always"]


@pytest.fixture
def run(setcat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def succeed(command):
        status, printed = setcat(*command.split())
        assert status == 0, printed
        return printed

    return succeed


def sit(client, respondent, codes=None, **who):
    session, item = start(client, **who)
    while item is not None:
        score = respondent.answer(item)
        item = answer(client, session, item, codes[score] if codes else score)


def download(client, name, folder):
    reply = client.get(f"/exports/{name}")
    assert reply.status_code == 200, reply.text
    (folder / name).write_bytes(reply.content)
    return pd.read_csv(io.BytesIO(reply.content))


def test_an_evaluation_office(run, tmp_path):
    truth, rng = generate_rating_bank(12, interaction_sd=0.6, seed=1), np.random.default_rng(1)
    trial = simulate_ratings(truth, 12, 120, seed=2)
    export = trial.responses.assign(score=np.array(WORDS)[trial.responses["score"]])
    export = export.pivot(index=["rater", "ratee"], columns="item", values="score").reset_index()
    export = export.rename(columns={"rater": "Email Address", "ratee": "Teacher"})
    export["Email Address"] += "@students.example"
    export.insert(0, "Timestamp", "2027/01/02 10:00:00")
    export.to_csv("export.csv", index=False)
    (tmp_path / "spec.toml").write_text(
        f'[data]\nrater = "Email Address"\nratee = "Teacher"\nscale = {json.dumps(WORDS)}\n'
    )
    assert "12 ratees" in run("check export.csv --model spec.toml")
    assert "a rater-by-ratee effect" in run("calibrate export.csv --model spec.toml --out autumn")
    written = [path.read_bytes() for path in (tmp_path / "autumn").rglob("*") if path.is_file()]
    assert (tmp_path / "autumn/report.html").exists()
    assert not any(b"students.example" in content for content in written)

    (tmp_path / "study.toml").write_text(
        'bank = "autumn/bank.json"\nreplications = 4\n[people]\nratees = 12\nclass_size = 5\n'
        "[conditions]\nlength = [2, 6]\n"
    )
    run("simulate study.toml --out lengths --workers 1")
    errors = pd.read_csv("lengths/summary.csv").query("parameter == 'theta'").set_index("length")
    assert errors.at[6, "rmse"] < errors.at[2, "rmse"]

    theta = trial.ratees.set_index("ratee")["theta"]
    theta = theta - theta.mean() + 0.5  # everybody has improved
    (tmp_path / "spring.toml").write_text(
        'bank = "autumn/bank.json"\nlength = 6\npriors = "autumn"\n'
    )
    with serving(tmp_path / "spring.toml") as client:
        for student in range(90):
            harshness = rng.normal()
            for teacher in rng.choice(theta.index, 3, replace=False):
                level = theta[teacher] - harshness + rng.normal(0, 0.6)
                sit(
                    client,
                    Respondent(truth, level, seed=rng),
                    WORDS,
                    ratee=teacher,
                    rater=f"n{student}",
                )
        teachers = download(client, "teachers.csv", tmp_path).set_index("ratee")
        download(client, "responses.csv", tmp_path)
    assert theta.between(teachers["lower"], teachers["upper"]).sum() >= 10

    run("update autumn responses.csv --out spring --no-report")
    scores = pd.read_csv("spring/ratees.csv", index_col="ratee").loc[theta.index]
    assert theta.between(scores["lower"], scores["upper"]).sum() >= 10
    assert pd.read_csv("spring/items.csv")["drifted"].sum() <= 1  # twelve tests at the 1% level


def test_an_assessment_team(run, tmp_path):
    truth = generate_bank(48, dimensions=2, attributes={"theme": ["pure", "applied"]}, seed=3)
    rng, gap = np.random.default_rng(3), 0.6

    def cohort(size):
        south = np.arange(size) % 7 < 3
        theta = rng.multivariate_normal([0, 0], truth.values.covariance, size)
        return np.where(south, "south", "north"), theta + gap * south[:, None]

    items_table(truth).to_csv("items.csv", index=False)
    run("design items.csv --length 24 --out booklets.csv")
    country, theta = cohort(1200)
    trial = simulate_answers(truth, theta, booklets=pd.read_csv("booklets.csv"), seed=4)
    persons, table = trial.persons[["person"]].assign(country=country), trial.responses
    biased = truth.item_summary.loc[truth.item_summary["b"].abs().idxmin(), "item"]
    in_south = table["person"].isin(persons.loc[country == "south", "person"])
    table.loc[in_south & (table["item"] == biased) & (rng.random(len(table)) < 0.6), "score"] = 0
    table.to_csv("trial.csv", index=False)
    persons.to_csv("people.csv", index=False)

    run("calibrate trial.csv --items items.csv --persons people.csv --group country --out trial")
    assert "dif" in pd.read_csv("trial/items.csv", index_col="item").at[biased, "flags"]
    run(f"refit trial --exclude {biased} --out clean --no-report")

    (tmp_path / "blueprint.csv").write_text("type,each,min,max\ncount,dimension+theme,3,3\n")
    (tmp_path / "main.toml").write_text(
        'bank = "clean/bank.json"\nlength = 12\nblueprint = "blueprint.csv"\nmax_exposure = 0.5\n'
    )
    country, theta = cohort(400)
    with serving(tmp_path / "main.toml") as client:
        for n in range(400):
            who = {"person": f"m{n}", "covariates": {"country": country[n]}}
            sit(client, Respondent(truth, theta[n], seed=rng), **who)
        answers = download(client, "responses.csv", tmp_path)
        download(client, "persons.csv", tmp_path)
    cells = answers.join(truth.attributes, on="item").groupby(["person", "dimension", "theme"])
    assert set(cells.size()) == {3} and answers["item"].value_counts().max() <= 0.52 * 400

    run("update clean responses.csv --persons persons.csv --out main --no-report")
    assert biased not in sb.Bank.load("main").items
    run("score main/bank.json responses.csv --persons persons.csv --group country --out results")
    groups = pd.read_csv("results/groups.csv").set_index(["country", "dimension"])
    for name in ("north", "south"):
        for d, dimension in enumerate(truth.dimensions):
            mean, error = groups.loc[(name, dimension), ["mean", "mean_se"]]
            assert abs(mean - theta[country == name, d].mean()) < 3 * error < 0.45
