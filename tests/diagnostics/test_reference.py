"""Fit statistics against TAM's and mirt's, at their item values. reference/ has the recipe."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.bank import Bank
from setcat_bayes.diagnostics.fit import mean_squares
from tests.diagnostics.cases import beliefs_of, diagnosed

THEIRS = pd.read_csv(Path(__file__).parent / "reference" / "fit_statistics.csv")


def theirs(data, program, kind):
    rows = THEIRS.query("data == @data and program == @program and kind == @kind")
    return rows.pivot(index="id", columns="statistic", values="value")


def largest_gap(ours, reference):
    gap = (ours.loc[reference.index, reference.columns] - reference).abs().max(skipna=False)
    print(gap.to_dict())
    return gap.max(skipna=False)


@pytest.fixture
def science(shared):
    folder = shared / "reference" / "science"
    reference = json.loads((folder / "reference.json").read_text())
    rows = [
        {"item": name, "a": item["a"]} | {f"b{k}": b for k, b in enumerate(item["steps"], 1)}
        for name, item in reference["items"].items()
    ]
    return Bank.from_table(pd.DataFrame(rows)), folder / "responses.csv", reference


def test_items_of_science_fit_as_in_tam(science):
    bank, responses, _ = science
    items = diagnosed(bank, responses)["items"].set_index("item")
    assert largest_gap(items, theirs("science", "TAM", "item")) < 0.01
    assert largest_gap(items, theirs("science", "mirt", "item")[["item_rest"]]) < 1e-4


def test_at_point_estimates_the_mean_squares_are_mirts(science):
    bank, responses, reference = science
    beliefs = beliefs_of(bank, responses)
    answers = beliefs.answers
    theta = pd.Series(reference["persons"])[answers.respondent.ids].to_numpy()
    eta = answers.slope[answers.item] * theta[answers.respondent.index]
    at_estimates = beliefs.predict(eta, np.zeros(len(eta)))
    ours = pd.DataFrame(mean_squares(at_estimates, answers.item, 4), index=bank.items)
    assert largest_gap(ours, theirs("science", "mirt", "item")[["infit", "outfit"]]) < 0.001


def test_items_and_raters_of_ratings1_fit_as_in_tam(shared):
    folder = shared / "reference" / "ratings1"
    reference = json.loads((folder / "reference.json").read_text())
    items = pd.DataFrame(reference["items"]).T[["delta"]].rename_axis("item").reset_index()
    bank = Bank.from_table(
        items,
        thresholds=np.array(reference["thresholds"]) - np.mean(reference["thresholds"]),
        rater_sd=reference["sd"]["rater"],
        ratee_sd=reference["sd"]["ratee"],
    )
    found = diagnosed(bank, folder / "responses.csv")
    for kind in ("item", "rater"):
        ours = found[f"{kind}s"].set_index(kind)
        assert largest_gap(ours, theirs("ratings1", "TAM", kind)) < 0.02
