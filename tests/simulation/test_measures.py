import numpy as np
import pandas as pd
import pytest

from setcat_bayes.simulation import measures
from setcat_bayes.simulation.measures import Outcome
from setcat_bayes.simulation.summaries import summarise

TRUTH = pd.DataFrame({"person": ["a", "b", "c", "d"], "theta": [-4.0, 0.2, 0.0, 9.0]})
SCORES = pd.DataFrame({"person": ["c", "a", "b"], "theta": [0.1, -3.0, 0.0], "theta_sd": 0.2})
GIVEN = {
    "x": np.array([[1, 1, 0, 0], [1, 1, 0, 0]], dtype=bool),
    "y": np.array([[0, 1, 1, 1], [0, 0, 1, 0]], dtype=bool),
}


def test_scores_are_matched_to_the_truth_by_id():
    accuracy = Outcome.of("theta", TRUTH, SCORES).accuracy()
    assert accuracy == pytest.approx(
        {
            "n": 3,
            "bias": 0.3,
            "rmse": np.sqrt(1.05 / 3),
            "reliability": np.corrcoef([-4, 0.2, 0], [-3, 0, 0.1])[0, 1] ** 2,
            "coverage": 2 / 3,
            "reported_sd": 0.2,
        }
    )


def test_a_tables_own_interval_is_used():
    assert Outcome.of("theta", TRUTH, SCORES.assign(lower=-5, upper=-1)).covered.tolist() == [
        True,
        False,
        False,
    ]


def test_overlap_is_the_common_share_of_the_longer_session():
    table = measures.overlap(GIVEN)
    assert table[["overlap", "n"]].to_numpy().ravel().tolist() == pytest.approx([0, 1, 1 / 3, 1])


def test_exposure_is_by_item_or_by_rank():
    assert measures.exposure(GIVEN, tuple("abcd"))["rate"].tolist()[4:] == [0, 0.5, 1, 0.5]
    assert measures.exposure(GIVEN, None)["rate"].tolist()[4:] == [1, 0.5, 0.5, 0]
    assert measures.usage(GIVEN["x"]) == {"mean_length": 2, "top_exposure": 1, "unused": 0.5}


def test_replications_pool_their_squared_errors():
    outcomes = [Outcome.of("theta", TRUTH, SCORES.assign(theta=value)) for value in (0.0, 2.0)]
    key = {"condition": 0, "parameter": "theta", "method": "x"}
    measured = {
        "accuracy": pd.DataFrame(
            [key | {"replication": r} | outcome.accuracy() for r, outcome in enumerate(outcomes)]
        ),
        "levels": pd.DataFrame([key | sums for outcome in outcomes for sums in outcome.by_level()]),
        "exposure": measures.exposure(GIVEN, None).assign(condition=0),
        "overlap": measures.overlap(GIVEN).assign(condition=0),
    }
    tables = summarise(measured, pd.DataFrame({"length": [5]}))
    errors = np.array([4, -0.2, 0, 6, 1.8, 2])
    summary = tables["summary"].iloc[0]
    assert (summary["length"], summary["replications"]) == (5, 2)
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert summary["bias_se"] == pytest.approx(1.0)
    lowest = tables["conditional"].iloc[0]
    assert lowest[["level", "n", "bias", "coverage"]].tolist() == [-3, 2, 5, 0]
    assert tables["overlap"].loc[0, ["mean", "max"]].tolist() == pytest.approx([1 / 6, 1 / 3])
