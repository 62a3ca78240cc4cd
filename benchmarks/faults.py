"""Plant faults in the benchmark workloads, calibrate, and count what the flags find.

    python benchmarks/faults.py [--raters 3] [--items 5] [--dif 60] [--seed 101] [--method nuts]

Each replication has new items, people and faults. A fault is found when it gets its own word;
a sound item or rater is a false alarm when it gets any word at all.
"""

import argparse
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import setcat_bayes as sb
from setcat_bayes.data import read_responses
from setcat_bayes.diagnostics import differential_functioning

WORKLOADS = Path(__file__).resolve().parents[2] / "shared" / "workloads" / "make_workloads.py"
RATERS_PER_FAULT = 20
DIF_ITEMS = 12
DIF, COUNTRY_GAP, COPIED = 0.8, 0.5, 0.5

type Tables = dict[str, pd.DataFrame]
type Planted = dict[str, tuple[str, str]]  # id to the fault and the word that should name it


def careless_raters(tables: Tables, rng: np.random.Generator) -> Planted:
    frame = tables["responses"]
    evaluation = frame.groupby(["rater", "ratee"]).ngroup().to_numpy()
    rater, raters = pd.factorize(frame["rater"])
    faults = {
        "random, all categories alike": ("misfit", rng.integers(0, 4, len(frame))),
        "random, in the usual proportions": ("misfit", rng.permutation(frame["score"])),
        "one answer throughout": ("straight_lining", rng.integers(0, 4, len(raters))[rater]),
        "one answer per evaluation": (
            "straight_lining",
            rng.integers(0, 4, len(frame))[evaluation],
        ),
    }
    chosen = rng.choice(raters, (len(faults), RATERS_PER_FAULT), replace=False)
    planted: Planted = {}
    for ids, (fault, (word, scores)) in zip(chosen, faults.items(), strict=True):
        frame["score"] = frame["score"].mask(frame["rater"].isin(ids), scores)
        planted |= dict.fromkeys(ids, (f"rater: {fault}", word))
    return planted


def faulty_items(tables: Tables, rng: np.random.Generator, spoilt: int = 3) -> Planted:
    """Two countries of unequal ability answer with DIF; ``spoilt`` keys and pairs are added."""
    frame, items = tables["responses"], tables["truth_items"].set_index("item")
    people = tables["truth_persons"].set_index("person")
    south = pd.Series(rng.permutation(len(people)) % 2, people.index)
    tables["persons"] = south.map({0: "north", 1: "south"}).rename("country").reset_index()

    # Items ten apart share their booklets, and within a run of fifty their dimension.
    firsts = 50 * np.arange(spoilt) + rng.integers(0, 40, spoilt)
    pairs = list(zip(items.index[firsts], items.index[firsts + 10], strict=True))
    others = rng.permutation(items.index.difference(np.ravel(pairs)))
    miskeyed, shifted = others[:spoilt], others[-DIF_ITEMS:]
    shift = pd.Series(rng.choice([-DIF, DIF], len(shifted)), shifted).reindex(items.index).fillna(0)

    item, in_south = items.loc[frame["item"]], south[frame["person"]].to_numpy()
    theta = people.stack()[list(zip(frame["person"], item["dimension"], strict=True))].to_numpy()
    logit = item["a"] * (theta + COUNTRY_GAP * in_south - item["b1"])
    logit = logit.to_numpy() - shift[frame["item"]].to_numpy() * in_south
    frame["score"] = (rng.logistic(size=len(frame)) < logit).astype(int)
    frame["score"] = frame["score"].mask(frame["item"].isin(miskeyed), 1 - frame["score"])
    for first, second in pairs:
        source = frame["person"].map(frame[frame["item"] == first].set_index("person")["score"])
        copies = (frame["item"] == second) & (rng.random(len(frame)) < COPIED)
        frame["score"] = frame["score"].mask(copies, source).astype(int)
    return (
        dict.fromkeys(miskeyed, ("item: miskeyed", "miskeyed"))
        | dict.fromkeys(np.ravel(pairs), ("item: in a dependent pair", "dependent"))
        | dict.fromkeys(shifted, (f"item: DIF of {DIF} logits", "dif"))
    )


PLANTERS = {"set_bank": careless_raters, "tks_main": faulty_items}


def outcomes(name: str, seed: int, method: str) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    tables = workload(name, rng)
    planted = PLANTERS[name](tables, rng)
    sides = {"items": tables["items"], "persons": tables.get("persons")}
    fit = sb.calibrate(tables["responses"], **sides, method=method, seed=seed, progress=False)
    print(f"{name}, seed {seed}: {fit!r}", file=sys.stderr, flush=True)
    for kind in ("rater", "item") if name == "set_bank" else ("item",):
        table = fit.diagnostics[f"{kind}s"]
        for member, flags in zip(table[kind], table["flags"].str.split(), strict=True):
            fault, word = planted.get(member, (f"{kind}: sound", None))
            flagged = word in flags if word else bool(flags)
            yield {"workload": name, "planted": fault, "seed": seed, "flagged": flagged}


def dif_outcomes(seed: int) -> Iterator[dict[str, Any]]:
    """DIF alone, at the true item values. With no calibration, many replications are cheap."""
    rng = np.random.default_rng(seed)
    tables = workload("tks_main", rng)
    planted, items = faulty_items(tables, rng, spoilt=0), tables["truth_items"]
    names = tables["truth_persons"].columns[1:]
    covariance = pd.DataFrame(0.7 + 0.3 * np.eye(len(names)), names, names)
    bank = sb.Bank.from_table(items.rename(columns={"b1": "b"}), covariance=covariance)
    responses = read_responses(tables["responses"], persons=tables["persons"])
    country = responses.covariates["country"].iloc[responses.person.index]
    table = differential_functioning(bank, responses, country)
    for item, flagged in table.groupby("item")["flagged"].any().items():
        fault = planted[item][0] if item in planted else "item: sound"
        yield {
            "workload": "tks_main, true values",
            "planted": fault,
            "seed": seed,
            "flagged": flagged,
        }


def workload(name: str, rng: np.random.Generator) -> Tables:
    return runpy.run_path(str(WORKLOADS))["WORKLOADS"][name](rng, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=3, help="replications of set_bank")
    parser.add_argument("--items", type=int, default=5, help="replications of tks_main")
    parser.add_argument("--dif", type=int, default=60, help="replications at the true values")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--method", choices=("nuts", "laplace"), default="nuts")
    options = parser.parse_args()
    first, method = options.seed, options.method
    runs = [
        *(outcomes("set_bank", first + r, method) for r in range(options.raters)),
        *(outcomes("tks_main", first + r, method) for r in range(options.items)),
        *(dif_outcomes(first + r) for r in range(options.dif)),
    ]
    rows = pd.DataFrame(row for run in runs for row in run)
    print(
        "| Workload | Planted | Cases | Flagged | Range over replications |\n" + "| --- " * 5 + "|"
    )
    for (name, fault), cases in rows.groupby(["workload", "planted"]):
        rates = cases.groupby("seed")["flagged"].mean()
        print(
            f"| {name} | {fault} | {len(cases):,} | {cases['flagged'].mean():.1%} "
            f"| {rates.min():.1%} to {rates.max():.1%} |"
        )


if __name__ == "__main__":
    main()
