"""Plant faults in the benchmark workloads, calibrate, and count what the flags find.

    python benchmarks/faults.py [--raters 3] [--items 5] [--dif 60] [--seed 101] [--method nuts]
        [--gap 0.5]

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
from scipy.special import expit

import setcat_bayes as sb
from setcat_bayes.data import read_responses
from setcat_bayes.diagnostics import differential_functioning

WORKLOADS = Path(__file__).resolve().parents[2] / "shared" / "workloads" / "make_workloads.py"
RATERS_PER_FAULT = 20
DIF_ITEMS, SPOILT = 12, 3  # items with DIF; miskeyed items, and dependent pairs
DIF, COPIED = 0.8, 0.5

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


def true_logits(tables: Tables) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's logit before any fault, and whether it is from the south."""
    frame, people = tables["responses"], tables["truth_persons"].set_index("person")
    item = tables["truth_items"].set_index("item").loc[frame["item"]]
    person = people.index.get_indexer(frame["person"])
    theta = people.to_numpy()[person, people.columns.get_indexer(item["dimension"])]
    south = (tables["persons"]["country"] == "south").to_numpy()[person]
    return (item["a"] * (theta - item["b1"])).to_numpy(), south


def faulty_items(tables: Tables, rng: np.random.Generator, gap: float) -> Planted:
    """Two countries, ``gap`` SDs apart, answer with DIF; wrong keys and pairs are added."""
    frame, items = tables["responses"], tables["truth_items"].set_index("item")
    people = tables["truth_persons"].set_index("person")
    south = pd.Series(rng.permutation(len(people)) % 2, people.index)
    tables["persons"] = south.map({0: "north", 1: "south"}).rename("country").reset_index()
    tables["truth_persons"] = people.add(gap * south, axis=0).reset_index()

    # Items ten apart share their booklets, and within a run of fifty their dimension.
    firsts = 50 * np.arange(SPOILT) + rng.integers(0, 40, SPOILT)
    pairs = list(zip(items.index[firsts], items.index[firsts + 10], strict=True))
    others = rng.permutation(items.index.difference(np.ravel(pairs)))
    miskeyed, shifted = others[:SPOILT], others[-DIF_ITEMS:]
    shift = pd.Series(rng.choice([-DIF, DIF], len(shifted)), shifted).reindex(items.index).fillna(0)

    logit, in_south = true_logits(tables)
    logit = logit - shift[frame["item"]].to_numpy() * in_south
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


def outcomes(name: str, seed: int, method: str, gap: float) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    tables = workload(name, rng)
    planted = careless_raters(tables, rng) if name == "set_bank" else faulty_items(tables, rng, gap)
    sides = {"items": tables["items"], "persons": tables.get("persons")}
    fit = sb.calibrate(tables["responses"], **sides, method=method, seed=seed, progress=False)
    print(f"{name}, seed {seed}: {fit!r}", file=sys.stderr, flush=True)
    for kind in ("rater", "item") if name == "set_bank" else ("item",):
        table = fit.diagnostics[f"{kind}s"]
        for member, flags in zip(table[kind], table["flags"].str.split(), strict=True):
            fault, word = planted.get(member, (f"{kind}: sound", None))
            flagged = word in flags if word else bool(flags)
            yield {"workload": name, "planted": fault, "seed": seed, "flagged": flagged}


def dif_outcomes(seed: int, gap: float) -> Iterator[dict[str, Any]]:
    """DIF in the same data, at the true item values, and by a test that knows the abilities."""
    rng = np.random.default_rng(seed)
    tables = workload("tks_main", rng)
    planted, items = faulty_items(tables, rng, gap), tables["truth_items"]
    word = items["item"].map(lambda item: planted.get(item, (None, ""))[1])
    items = items.assign(a=items["a"].mask(word == "miskeyed", -items["a"]))
    names = tables["truth_persons"].columns[1:]
    covariance = pd.DataFrame(0.7 + 0.3 * np.eye(len(names)), names, names)
    bank = sb.Bank.from_table(items.rename(columns={"b1": "b"}), covariance=covariance)
    responses = read_responses(tables["responses"], persons=tables["persons"])
    country = responses.covariates["country"].iloc[responses.person.index]
    table = differential_functioning(bank, responses, country)
    tests = {
        "true item values": table.groupby("item")["flagged"].any(),
        "true abilities too": ideal_test(tables),
    }
    for knowing, flagged in tests.items():
        for item in items.loc[word.isin(["", "dif"]), "item"]:
            fault = planted.get(item, ("item: sound",))[0]
            row = {"workload": f"tks_main, {knowing}", "planted": fault}
            yield row | {"seed": seed, "flagged": flagged[item]}


def ideal_test(tables: Tables) -> pd.Series:
    """A 5% test of equal shifts in two logistic regressions on the true logits: a ceiling."""
    logit, south = true_logits(tables)
    item, items = pd.factorize(tables["responses"]["item"])
    cell, shift = 2 * item + south, np.zeros(2 * len(items))
    for _ in range(8):
        chance = expit(logit + shift[cell])
        weight = np.bincount(cell, chance * (1 - chance))
        shift += (np.bincount(cell, tables["responses"]["score"] - chance) / weight).clip(-1, 1)
    z = (shift[1::2] - shift[::2]) / np.sqrt(1 / weight[1::2] + 1 / weight[::2])
    return pd.Series(np.abs(z) > 1.96, items)


def workload(name: str, rng: np.random.Generator) -> Tables:
    return runpy.run_path(str(WORKLOADS))["WORKLOADS"][name](rng, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=3, help="replications of set_bank")
    parser.add_argument("--items", type=int, default=5, help="replications of tks_main")
    parser.add_argument("--dif", type=int, default=60, help="replications at the true values")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--method", choices=("nuts", "laplace"), default="nuts")
    parser.add_argument("--gap", type=float, default=0.5, help="between the countries, in SDs")
    options = parser.parse_args()
    first, method, gap = options.seed, options.method, options.gap
    runs = [
        *(outcomes("set_bank", first + r, method, gap) for r in range(options.raters)),
        *(outcomes("tks_main", first + r, method, gap) for r in range(options.items)),
        *(dif_outcomes(first + r, gap) for r in range(options.dif)),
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
