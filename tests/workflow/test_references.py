"""Public data, against the estimates of mirt, TAM and lme4."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import setcat_bayes as sb
from setcat_bayes.cat import AdaptiveTest, RatingCampaign

pytestmark = pytest.mark.slow


@pytest.fixture
def fitted(shared):
    def fit(name, **spec):
        folder = shared / "reference" / name
        tables = {
            t: folder / f"{t}.csv" for t in ("items", "persons") if (folder / f"{t}.csv").exists()
        }
        result = sb.calibrate(next(folder.glob("responses.csv*")), progress=False, **tables, **spec)
        assert result.converged
        return result, json.loads((folder / "reference.json").read_text())

    return fit


def item_gaps(fit, reference):
    """Our estimate less theirs, with their standard error, by item and parameter."""
    ours, rows = fit.bank.item_summary.set_index("item"), []
    for item, theirs in reference["items"].items():
        for name in {"a", "b", "c", "delta"} & set(theirs):
            rows.append((item, name, ours.at[item, name], theirs[name], theirs.get(f"se_{name}")))
        for k, step in enumerate(theirs.get("steps", [])):
            column = f"b{k + 1}" if ours.at[item, "model"] == "gpcm" else "b"
            error = theirs["se_steps"][k] if "se_steps" in theirs else None
            rows.append((item, "step", ours.at[item, column], step, error))
    table = pd.DataFrame(rows, columns=["item", "parameter", "ours", "theirs", "se"])
    return table.assign(gap=(table["ours"] - table["theirs"]).abs())


def correlation(table, key, column, theirs):
    theirs = pd.Series(theirs)
    return np.corrcoef(table.set_index(key).loc[theirs.index, column], theirs)[0, 1]


def population(fit):
    return fit.population.set_index("parameter")["mean"]


@pytest.mark.parametrize(
    ("name", "spec", "standard_errors"),
    [
        ("lsat7", {}, 1),
        ("science", {}, 1.5),
        ("sat12", {"model": "3pl"}, 2),
        ("pisa2006_reading", {"group": "country"}, 1),
        ("timss2011_aus_twn", {"group": "country", "group_spreads": False}, 1),
    ],
)
def test_one_dimension(fitted, name, spec, standard_errors):
    fit, reference = fitted(name, **spec)
    gaps = item_gaps(fit, reference)
    if name == "sat12":
        # This item is nearly flat, which a slope near zero (the reference's mode) and a hard item
        # that people guess explain equally well. What the data determine is its curve.
        gaps = gaps[gaps["item"] != "item12"]
        theta, draws, theirs = np.linspace(-2, 1.5, 8), fit.bank.draws, reference["items"]["item12"]
        known = expit(draws.slopes[:, 11] * theta + draws.intercepts[:, 11, 1:])
        curve = (known + draws.guessing[:, 11, None] * (1 - known)).mean(axis=0)
        known = expit(theirs["a"] * (theta - theirs["b"]))
        np.testing.assert_allclose(curve, known + theirs["c"] * (1 - known), atol=0.06)
    assert correlation(fit.persons, "person", "theta", reference["persons"]) > 0.99
    for group, theirs in reference.get("groups", {}).items():
        tolerance = 0.04 if "pisa" in name else 0.06
        for statistic in ("mean", "sd"):
            ours = population(fit)[f"group_{statistic}[{group},theta]"]
            assert ours == pytest.approx(theirs[statistic], abs=tolerance)
    assert (gaps["gap"] / gaps["se"]).max() < standard_errors


def test_five_dimensions(fitted):
    fit, reference = fitted("bfi")
    gaps, names = item_gaps(fit, reference), reference["dimensions"]
    slopes, steps = (gaps[gaps["parameter"] == name] for name in ("a", "step"))
    assert fit.bank.dimensions == tuple(names)
    np.testing.assert_allclose(fit.bank.values.covariance, reference["correlation"], atol=0.04)
    for d, name in enumerate(names):
        theirs = {person: values[d] for person, values in reference["persons"].items()}
        assert correlation(fit.persons, "person", name, theirs) > 0.99

    session = AdaptiveTest(fit.bank, length=15).start("agrees with everything")
    while (item := session.next_item()) is not None:
        session.answer(item, 5)
    assert (session.estimate.mean > 0.5).all() and (session.estimate.sd < 0.9).all()
    assert (slopes["gap"] / slopes["theirs"]).max() < 0.1
    # A step far out in the tail is too uncertain to agree within 0.25 under any prior.
    sd = fit.bank.item_summary.filter(regex=r"b\d_sd").to_numpy().ravel()
    assert (steps["gap"] < np.maximum(0.25, 0.6 * sd)).all() and (steps["gap"] > 0.25).sum() <= 1


def test_few_raters(fitted):
    fit, reference = fitted("ratings1", interaction="off")
    gamma, delta = fit.raters.set_index("rater")["gamma"], fit.items.set_index("item")["delta"]
    for rater, theirs in reference["raters"].items():
        assert gamma[rater] - gamma.mean() == pytest.approx(
            theirs, abs=reference["se_raters"][rater]
        )
    for item, theirs in reference["items"].items():
        assert delta[item] + gamma.mean() == pytest.approx(theirs["delta"], abs=theirs["se_delta"])
    tau = population(fit)[["tau1", "tau2", "tau3"]].to_numpy()
    assert (np.abs(tau - reference["thresholds"]) < reference["se_thresholds"]).all()
    assert population(fit)["sigma_theta"] == pytest.approx(reference["sd"]["ratee"], rel=0.1)
    assert correlation(fit.ratees, "ratee", "theta", reference["ratees"]) > 0.99

    campaign = RatingCampaign(fit.bank, length=3)
    for ratee, score in {"strong": 3, "weak": 0}.items():
        session = campaign.start(ratee=ratee, rater="one rater")
        while (item := session.next_item()) is not None:
            session.answer(item, score)
    scores = campaign.scores().ratees.set_index("ratee")
    assert scores.at["strong", "theta"] > scores.at["weak", "upper"]


def test_one_item_and_many_ratees(fitted):
    fit, reference = fitted("insteval")
    assert fit.bank.values.interaction_sd is None
    assert correlation(fit.ratees, "ratee", "theta", reference["ratees"]) > 0.98
    assert correlation(fit.raters, "rater", "gamma", reference["raters"]) > 0.95
