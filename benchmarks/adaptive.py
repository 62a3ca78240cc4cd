"""Speed and accuracy of adaptive tests.

    adaptive.py steps WORKLOADS [--bank BANK] [--peer-python CMD] [--rscript CMD]
    adaptive.py blueprint WORKLOADS [--bank BANK]
    adaptive.py large
    adaptive.py timed

WORKLOADS is a folder written by ../shared/workloads/make_workloads.py. BANK is a calibration of
its tks_field; without it, one is made. The peers run only if their commands are given.
"""

import argparse
import re
import shlex
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import common
import numpy as np
import pandas as pd

import setcat_bayes as sb
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.simulation import Respondent, generate_bank

PEERS = common.SHARED / "peers"
CHAPTER: dict[str, Any] = {"length": 30, "quotas": {"subdimension": 5, "transversal": 10}}


def true_bank(folder: Path) -> sb.Bank:
    truth = pd.read_csv(folder / "truth_items.csv").rename(columns={"b1": "b"})
    items = truth.merge(pd.read_csv(folder / "items.csv"), on=["item", "dimension"])
    names = list(truth["dimension"].unique())
    covariance = pd.DataFrame(0.3 * np.eye(len(names)) + 0.7, names, names)
    return sb.Bank.from_table(items, covariance=covariance)


def field_bank(arguments: argparse.Namespace) -> sb.Bank:
    if arguments.bank:
        return sb.Bank.load(arguments.bank)
    folder = arguments.workloads / "tks_field"
    return sb.calibrate(
        folder / "responses.csv", items=folder / "items.csv", seed=1, progress=False
    ).bank


def people(truth: sb.Bank, n: int, seed: int) -> tuple[np.ndarray, Iterator[Respondent]]:
    rng = np.random.default_rng(seed)
    theta = rng.multivariate_normal(truth.values.mean, truth.values.covariance, n)
    return theta, (Respondent(truth, row, int(rng.integers(2**32))) for row in theta)


def step_seconds(test: AdaptiveTest, truth: sb.Bank, n_people: int, seed: int) -> np.ndarray:
    """The time of each choice and answer. Starting and the final estimate are included."""
    steps = []
    for respondent in people(truth, n_people + 1, seed)[1]:
        last = time.perf_counter()
        session = test.start()
        while (item := session.next_item()) is not None:
            paused = time.perf_counter()
            score = respondent.answer(item)
            last += time.perf_counter() - paused
            session.answer(item, score)
            if session.finished:
                _ = session.estimate
            steps.append(time.perf_counter() - last)
            last = time.perf_counter()
    return np.array(steps[test.length :])  # the first test loads the kernels


def peer_seconds(command: str, *arguments: object) -> float:
    printed = common.timed(*shlex.split(command), *arguments).output
    return float(re.findall(r"([\d.]+) ms per item", printed)[0]) / 1000


def measure(test: AdaptiveTest, truth: sb.Bank, n_people: int, seed: int) -> dict[str, float]:
    theta, respondents = people(truth, n_people, seed)
    for respondent in respondents:
        respondent.take(test.start())
    scores, names = test.scores(), list(truth.dimensions)
    mean, sd = scores[names].to_numpy(), scores[[f"{name}_sd" for name in names]].to_numpy()
    correlations = [np.corrcoef(mean[:, d], theta[:, d])[0, 1] for d in range(len(names))]
    return {
        "reliability": float(np.mean(np.square(correlations))),
        "rmse": float(np.sqrt(np.mean((mean - theta) ** 2))),
        "coverage": float(np.mean(np.abs(mean - theta) <= 1.96 * sd)),
        "largest exposure": test.exposure()["rate"].max(),
        "broken rules": len(test.audit()),
        "items": scores["n_answers"].mean(),
        "minutes": test.responses()["seconds"].sum() / 60 / n_people,
    }


def steps(arguments: argparse.Namespace) -> pd.DataFrame:
    folder, seed = arguments.workloads / "tks_main", arguments.seed
    fixed, field = true_bank(folder), true_bank(arguments.workloads / "tks_field")
    drawn = field_bank(arguments)
    enemies = [{"type": "enemies", "items": drawn.items[:2]}]
    runs = {
        "fixed values": (AdaptiveTest(fixed, length=30), fixed),
        "blueprint, draws": (AdaptiveTest(drawn, **CHAPTER), field),
        "and exposure control": (
            AdaptiveTest(drawn, max_exposure=0.4, seed=seed, **CHAPTER),
            field,
        ),
        "and enemies, by HiGHS": (
            AdaptiveTest(drawn, max_exposure=0.4, seed=seed, blueprint=enemies, **CHAPTER),
            field,
        ),
    }
    ours = {name: step_seconds(*run, 200, seed).mean() for name, run in runs.items()}
    table = pd.DataFrame({"setcat-bayes, µs": pd.Series(ours) * 1e6})
    peers = {}
    if arguments.rscript:
        script = (arguments.rscript, PEERS / "mirtcat_simulate.R", folder, 20)
        peers["mirtCAT"] = [peer_seconds(*script), *[peer_seconds(*script, "shadow")] * 3]
    if arguments.peer_python:
        seconds = peer_seconds(arguments.peer_python, PEERS / "python_mirt.py", "adapt", folder, 20)
        peers["Python mirt"] = [seconds, *[np.nan] * 3]
    for name, times in peers.items():
        table[f"{name}, µs"] = np.array(times) * 1e6
        table[f"× {name}"] = table[f"{name}, µs"] / table["setcat-bayes, µs"]
    return table.round(1)


def blueprint(arguments: argparse.Namespace) -> pd.DataFrame:
    truth, bank = true_bank(arguments.workloads / "tks_field"), field_bank(arguments)
    variants: dict[str, dict[str, Any]] = {"map": {}, "eap": {"estimator": "eap"}}
    variants["map, bank taken as exact"] = {"bank_uncertainty": False}
    rows = {
        name: measure(
            AdaptiveTest(bank, max_exposure=0.4, seed=arguments.seed, **CHAPTER, **settings),
            truth,
            arguments.people or 2000,
            arguments.seed,
        )
        for name, settings in variants.items()
    }
    return pd.DataFrame(rows).T.drop(columns=["items", "minutes"]).round(4)


def large_design(seed: int) -> tuple[sb.Bank, list[dict[str, Any]]]:
    """3,000 items on six dimensions, 40 units of 25, and 50 rules of every type."""
    bank = generate_bank(3000, dimensions=6, units=40, unit_size=25, testlet_sd=0.5, seed=seed)
    rng = np.random.default_rng(seed)
    levels = {"theme": 3, "format": 4, "process": 5, "context": 8}
    attributes = bank.attributes.assign(
        **{name: rng.integers(n, size=3000).astype(str) for name, n in levels.items()},
        words=rng.integers(10, 120, 3000),
        expected_seconds=rng.lognormal(3.8, 0.4, 3000).round(),
    )
    # The units' items are spread over the dimensions, as a vignette's are.
    order = rng.permutation(3000)
    values = replace(bank.values, slopes=bank.values.slopes[order])
    attributes["dimension"] = attributes["dimension"].to_numpy()[order]
    singles = iter(rng.permutation(attributes.index[attributes["unit"].isna()]))

    def counts(name: str, least: int, most: int) -> list[dict[str, Any]]:
        return [
            {"type": "count", "where": {name: level}, "min": least, "max": most}
            for level in sorted(attributes[name].unique())
        ]

    def sets(kind: str, n: int, size: int) -> list[dict[str, Any]]:
        return [{"type": kind, "items": [next(singles) for _ in range(size)]} for _ in range(n)]

    rules = [
        *counts("dimension", 5, 5),
        *counts("theme", 10, 10),
        *counts("format", 6, 9),
        *counts("process", 5, 7),
        *counts("context", 2, 5),
        {"type": "count", "each": "dimension + theme", "min": 1, "max": 2},
        {"type": "sum", "of": "expected_seconds", "min": 1300, "max": 1400},
        {"type": "mean", "of": "words", "max": 55},
        *sets("enemies", 15, 20),
        *sets("together", 4, 2),
        *sets("require", 1, 1),
        *sets("exclude", 1, 30),
    ]
    return replace(bank, attributes=attributes, values=values), rules


def large(arguments: argparse.Namespace) -> pd.DataFrame:
    bank, rules = large_design(arguments.seed)
    warnings.filterwarnings("ignore", "max_exposure")  # the required item is in every test
    rows = {}
    for name, cap in (("no exposure control", None), ("max_exposure=0.2", 0.2)):
        started = time.perf_counter()
        test = AdaptiveTest(
            bank, blueprint=rules, units=1, unit_items=8, max_exposure=cap, seed=arguments.seed
        )
        ready = time.perf_counter() - started
        times = 1000 * step_seconds(test, bank, arguments.people or 30, arguments.seed)
        rows[name] = {
            "rules": len(rules),
            "set-up, s": ready,
            "median, ms": np.median(times),
            "99%, ms": np.quantile(times, 0.99),
            "longest, ms": times.max(),
            "broken rules": len(test.audit()),
            "mean SD": test.scores().filter(like="_sd").to_numpy().mean(),
        }
    return pd.DataFrame(rows).T.round(3)


def timed(arguments: argparse.Namespace) -> pd.DataFrame:
    """Selection per unit of time against plain D-optimal, on the same people."""
    bank = generate_bank(150, dimensions=3, seconds=60, seed=arguments.seed)
    rows = {}
    for minutes in (15, 30, None):
        for per_time in (False, True):
            test = AdaptiveTest(
                bank, length=30, time_limit=minutes and 60 * minutes, per_time=per_time
            )
            name = (f"{minutes} minutes" if minutes else "no limit", f"per_time={per_time}")
            rows[name] = measure(test, bank, arguments.people or 4000, arguments.seed)
    return pd.DataFrame(rows).T[["items", "minutes", "reliability", "rmse"]].round(3)


def main() -> None:
    jobs = {job.__name__: job for job in (steps, blueprint, large, timed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("workloads", type=Path, nargs="?")
    parser.add_argument("--bank", type=Path)
    parser.add_argument("--peer-python", help="a Python that has the package mirt")
    parser.add_argument("--rscript", help="the Rscript of an R that has mirtCAT and lpSolve")
    parser.add_argument("--people", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.job in ("steps", "blueprint") and arguments.workloads is None:
        parser.error(f"{arguments.job} needs WORKLOADS")
    print(jobs[arguments.job](arguments).to_string())


if __name__ == "__main__":
    main()
