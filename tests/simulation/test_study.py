import json

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.errors import InputError, NotConvergedError
from setcat_bayes.simulation import generate_bank, replication, study
from setcat_bayes.simulation.study import simulate

QUIET = {"workers": 1, "progress": False}
RATINGS = {
    "kind": "ratings",
    "replications": 2,
    "people": {"ratees": 10, "class_size": 4},
    "conditions": {"length": [2, 12]},
}
STUDY = """
kind = "ratings"
replications = 2
people = { ratees = 6, class_size = 2 }
conditions = { length = [2, 4] }
methods = { joint = {}, "$GI^$" = { method = "gi", scoring = "jml" } }
"""


def by_method(results, measure, parameter="theta"):
    summary = results.summary
    return summary[summary["parameter"] == parameter].set_index("method")[measure]


def test_longer_questionnaires_are_more_precise():
    summary = simulate(**RATINGS, **QUIET).summary
    short, long = summary.loc[summary["parameter"] == "gamma", "rmse"]
    assert long < 0.8 * short
    assert summary["mean_length"].tolist() == pytest.approx([2, 2, 12, 12])


def test_a_method_gives_the_same_results_in_other_company():
    alone = simulate(**RATINGS | {"conditions": {"length": [12]}}, methods={"joint": {}}, **QUIET)
    beside = simulate(**RATINGS, methods={"gi": {"method": "gi"}, "joint": {}}, **QUIET).summary
    same = beside[(beside["method"] == "joint") & (beside["length"] == 12)]
    pd.testing.assert_frame_equal(alone.summary, same.reset_index(drop=True), check_exact=True)


def test_methods_that_give_the_whole_pool_get_the_same_answers():
    methods = {"gi": {"method": "gi"}, "joint": {}}
    results = simulate(**RATINGS, bank={"items": 12}, methods=methods, **QUIET)
    whole_pool = results.summary.query("length == 12 and parameter == 'theta'")
    assert np.ptp(whole_pool["rmse"]) < 1e-6
    assert results.tables["overlap"].query("length == 12")["min"].tolist() == [1]


def test_fixed_proficiency_an_outlier_and_anonymous_raters():
    people = {"ratees": 6, "class_size": 10, "proficiency": -2, "outlier": 3, "anonymous": 1}
    results = simulate(kind="ratings", replications=1, people=people, **QUIET)
    assert results.summary["parameter"].tolist() == ["theta", "outlier"]
    levels = results.tables["conditional"].query("parameter == 'theta'")
    assert levels[["level", "n"]].to_numpy().tolist() == [[-2, 5], [3, 1]]
    assert levels["bias"].abs().max() < 0.6


def test_an_interrupted_study_goes_on_and_leaves_no_trace(tmp_path, monkeypatch):
    ran, stops = [], {(0, 2)}

    def interrupted_once(plan, task):
        if task in stops:
            stops.clear()
            raise KeyboardInterrupt
        ran.append(task)
        return replication.replicate(plan, task)

    whole = simulate(**RATINGS, **QUIET)
    monkeypatch.setattr(study, "replicate", interrupted_once)
    monkeypatch.setattr("setcat_bayes.simulation.plots.save_plots", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        simulate(out=tmp_path / "out", **RATINGS, **QUIET)
    assert [path.name for path in tmp_path.iterdir()] == ["out.unfinished"]
    resumed = simulate(out=tmp_path / "out", **RATINGS, **QUIET)
    assert ran == [(0, 1), (1, 1), (0, 2), (1, 2)]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for name, table in whole.tables.items():
        pd.testing.assert_frame_equal(resumed.tables[name], table, check_exact=True)


def test_a_replication_that_does_not_converge_is_left_out_and_named(monkeypatch):
    measure = replication._measure

    def third_fails(condition, bank, entropy):
        if entropy[1] == 3 and "length = 2" in condition.source:
            raise NotConvergedError("R-hat is 1.4.")
        return measure(condition, bank, entropy)

    monkeypatch.setattr(replication, "_measure", third_fails)
    results = simulate(**RATINGS | {"replications": 3}, **QUIET)
    assert results.tables["failures"].to_numpy().tolist() == [[2, 3, "R-hat is 1.4."]]
    assert results.summary["replications"].tolist() == [2, 2, 3, 3]
    assert results.tables["anova"]["df"].tolist()[:2] == [1, 2]
    assert "did not converge" in repr(results)


def test_an_engines_refusal_names_the_condition_and_the_method():
    with pytest.raises(InputError, match=r"length = 12.*method 'campaign'"):
        simulate(**RATINGS, bank={"items": 5}, **QUIET)


@pytest.mark.slow
def test_the_command_writes_the_same_files_with_one_worker_or_two(setcat, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    one, two = tmp_path / "one", tmp_path / "two"
    for workers, out in enumerate((one, two), start=1):
        status, printed = setcat(
            "simulate", tmp_path / "study.toml", "--out", out, "--workers", workers
        )
        assert (status, "coverage" in printed) == (0, True)
    tables = ["anova", "conditional", "exposure", "overlap", "replications", "summary"]
    assert sorted(path.stem for path in one.glob("*.csv")) == tables
    for name in tables:
        assert (one / f"{name}.csv").read_text() == (two / f"{name}.csv").read_text()
    assert (one / "plots" / "rmse.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((one / "study.json").read_text())["replications"] == 2
    status, printed = setcat("simulate", tmp_path / "study.toml", "--out", one)
    assert (status, "--overwrite" in printed) == (2, True)


@pytest.mark.slow
def test_adaptive_items_and_joint_scoring_each_add_precision():
    bank = generate_bank(90, dimensions=3, correlation=0.85, slope_sd=0.4, seconds=20)
    methods = {
        "urand": {"criterion": "random", "scoring": "separate"},
        "mrand": {"criterion": "random"},
        "adaptive": {},
    }
    results = simulate(bank=bank, replications=1, test={"length": 12}, methods=methods, **QUIET)
    reliability, information = (
        by_method(results, m, "dim1") for m in ("reliability", "information")
    )
    assert reliability["urand"] + 0.05 < reliability["mrand"] < reliability["adaptive"] - 0.05
    assert information["urand"] == information["mrand"] < information["adaptive"]
    assert results.summary["coverage"].between(0.92, 0.98).all()
    assert results.summary["mean_seconds"].between(150, 500).all()


@pytest.mark.slow
def test_information_is_the_textbooks():
    bank = generate_bank(5)
    people = {"persons": 3, "proficiency": 0.5}
    results = simulate(bank=bank, replications=1, people=people, test={"length": 5}, **QUIET)
    a, b = bank.item_summary["a"], bank.item_summary["b"]
    p = 1 / (1 + np.exp(-a * (0.5 - b)))
    assert results.summary["information"].item() == pytest.approx((a**2 * p * (1 - p)).sum())


@pytest.mark.slow
def test_a_field_trial_and_a_joint_recalibration():
    results = simulate(
        kind="test",
        replications=1,
        bank={"items": 40, "dimensions": 2, "correlation": 0.8, "first_code": 1},
        field_trial={"persons": 400, "length": 20, "design": "balanced", "recalibrate": True},
        people={"persons": 600},
        test={"length": 12, "criterion": "random"},
        methods={"urand": {"scoring": "separate"}, "mrand": {}},
        **QUIET,
    )
    reliability = by_method(results, "reliability", "dim1")
    assert 0.4 < reliability["urand"] < reliability["mrand"] - 0.02
    assert results.summary["n"].tolist() == [600] * 4
    assert results.summary["coverage"].between(0.91, 0.98).all()
