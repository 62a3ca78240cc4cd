"""The demo: a field trial of each kind, its calibration, and adaptive tests from its bank."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.cat.loading import read_test
from setcat_bayes.cat.respondents import draw_abilities
from setcat_bayes.data import write_csv
from setcat_bayes.files import new_folder
from setcat_bayes.simulation import demo_items
from setcat_bayes.simulation.banks import generate_bank, generate_rating_bank, numbered
from setcat_bayes.simulation.measures import Outcome
from setcat_bayes.simulation.ratings import Classes, RatingWorld
from setcat_bayes.simulation.surveys import Sample, SurveyWorld
from setcat_bayes.simulation.trials import simulate_answers, simulate_ratings
from setcat_bayes.workflow.calibrate import calibrate
from setcat_bayes.workflow.fit import Fit

SEED = 1

RATINGS_TEST = """\
bank = "ratings/bank.json"
method = "joint"
length = 6

[service]
title = "Course evaluation"
"""
SURVEY_TEST = """\
bank = "survey/bank.json"
length = 12
quotas = { dimension = { algebra = 4, geometry = 4, statistics = 4 } }

[service]
title = "Mathematics survey"
"""
STUDY = """\
# How long should the course evaluation be, for small classes and for large ones?
test = "ratings-test.toml"
replications = 5

[people]
ratees = 30

[conditions]
length = [2, 4, 8]
class_size = [3, 10]
"""


def run_demo(out: str | Path, *, overwrite: bool = False) -> pd.DataFrame:
    """Write the demo's folder, and return how well each kind of value was recovered."""
    with new_folder(out, overwrite=overwrite) as folder:
        (folder / "data").mkdir()
        (folder / "study.toml").write_text(STUDY)
        rng = np.random.default_rng(SEED)
        rows = [
            {"step": step} | {"parameter": outcome.parameter} | outcome.accuracy()
            for part, seed in zip((_ratings, _survey), rng.spawn(2), strict=True)
            for step, outcomes in part(folder, seed).items()
            for outcome in outcomes
        ]
    return pd.DataFrame(rows)[["step", "parameter", "n", "rmse", "reliability", "coverage"]]


def _ratings(folder: Path, rng: np.random.Generator) -> dict[str, list[Outcome]]:
    print("Calibrating ratings: 300 students each rate 4 of 30 teachers, on 8 of 16 items.")
    truth = generate_rating_bank(16, thresholds=(-2.2, -0.9, 0.5, 2.6), first_code=1, seed=rng)
    truth = replace(truth, attributes=demo_items.rating_items(truth.items))
    theta = rng.standard_normal(30)
    # A first calibration measures from the mean ratee and the mean rater; so does this truth.
    trial = simulate_ratings(
        truth, theta - theta.mean(), 300, length=8, centre_harshness=True, seed=rng
    )
    data = _write(folder, "ratings", responses=trial.responses, items=trial.items)
    fit = _calibrate(data, folder / "ratings")
    roster = pd.DataFrame({"rater": ["s1", "s1", "s2"], "ratee": ["t01", "t02", "t01"]})
    settings = _write_test(folder, "ratings", RATINGS_TEST, roster)
    world = RatingWorld(fit.bank, truth, Classes(ratees=30, class_size=10), rng)
    return {
        "ratings: field trial": [
            Outcome.of("delta", truth.item_summary, fit.items),
            Outcome.of("theta", trial.ratees, fit.ratees),
            Outcome.of("gamma", trial.raters, fit.raters),
        ],
        "ratings: 6 adaptive items": world.score(*world.administer(settings), "bayes"),
    }


def _survey(folder: Path, rng: np.random.Generator) -> dict[str, list[Outcome]]:
    print("Calibrating a survey: 600 people each answer 24 of 36 items, on 3 dimensions.")
    truth = generate_bank(36, dimensions=demo_items.DIMENSIONS, slope_sd=0.4, seconds=30, seed=rng)
    truth = replace(truth, attributes=demo_items.survey_items(truth.items))
    theta = draw_abilities(truth, 600, rng)
    trial = simulate_answers(truth, theta, length=24, seed=rng)
    responses, persons = trial.responses.round({"seconds": 1}), _background(theta, rng)
    data = _write(folder, "survey", responses=responses, items=trial.items, persons=persons)
    fit = _calibrate(data, folder / "survey")
    roster = pd.DataFrame({"person": ["p1", "p2", "p3"]})
    settings = _write_test(folder, "survey", SURVEY_TEST, roster)
    world = SurveyWorld(fit.bank, truth, Sample(persons=500), None, rng)
    at_random = settings | {"criterion": "random"}
    return {
        "survey: field trial": [Outcome.of(name, truth.item_summary, fit.items) for name in "ab"],
        "survey: 12 random items": world.score(*world.administer(at_random), "joint"),
        "survey: 12 adaptive items": world.score(*world.administer(settings), "joint"),
    }


def _background(theta: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """A country and years of schooling that go with ability, and a sampling weight."""
    n = len(theta)
    in_north, schooling = theta.mean(axis=1) + rng.normal(0, 3, (2, n))
    return pd.DataFrame(
        {
            "person": numbered("p", n),
            "country": np.where(in_north > 0, "north", "south"),
            "years": np.rint(12 + 0.7 * schooling).astype(int),
            "weight": rng.uniform(0.5, 2, n).round(2),
        }
    )


def _write(folder: Path, name: str, **tables: pd.DataFrame) -> dict[str, Path]:
    paths = {part: folder / "data" / f"{name}_{part}.csv" for part in tables}
    paths["responses"] = folder / "data" / f"{name}.csv"
    for part, table in tables.items():
        write_csv(table, paths[part])
    return paths


def _calibrate(data: dict[str, Path], out: Path) -> Fit:
    fit = calibrate(data["responses"], items=data["items"], persons=data.get("persons"), seed=SEED)
    print("Writing the report, then giving adaptive tests to new people.\n")
    fit.save(out)
    return fit


def _write_test(folder: Path, name: str, text: str, roster: pd.DataFrame) -> dict[str, Any]:
    """Write a test's file and its roster, and return the test's settings."""
    write_csv(roster, folder / f"{name}-roster.csv")
    (folder / f"{name}-test.toml").write_text(text)
    return read_test(folder / f"{name}-test.toml")[1]
