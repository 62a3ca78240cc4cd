"""Print a rating study's results beside the tables of the paper that it repeats, as Markdown.

setcat simulate models/studies/rating_paper.toml --out rating-paper
setcat simulate models/studies/rating_paper_small_pool.toml --out small-pool
python benchmarks/rating_paper.py rating-paper small-pool
"""

import argparse
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, print_row

from setcat_bayes.simulation.anova import anova

PAPER = SHARED / "papers/000_4336a4c912b58fa4.txt"
COLUMNS = list(product((5, 10, 20), ("theta", "gamma")))
CELL = ["parameter", "class_size", "length"]
PAPERS_METHODS = ["GI", "MM 3", "MM 2", "MM 1", "IOM", "Hybrid"]
SYMBOLS = {"theta": "θ", "gamma": "γ"}


def read_paper(path: Path) -> pd.DataFrame:
    """Every number of the paper's Tables 1, 2 and 5, one to a row."""
    rows, table, measure, class_size = [], 0, "rmse", 20
    for line in path.read_text(encoding="utf-8").replace("−", "-").splitlines():
        label, *cells = line.split("\t")
        method = label.replace(" σ2 =", "")
        if heading := re.fullmatch(r"Table (\d)\.", line):
            table, measure = int(heading[1]), "rmse"
        elif heading := re.fullmatch(r"Class size = (\d+)", line):
            class_size = int(heading[1])
        elif line in ("Bias", "RMSE", "Reliability"):
            measure = line.lower()
        elif method in PAPERS_METHODS and len(cells) == len(COLUMNS):
            for (length, parameter), cell in zip(COLUMNS, cells, strict=True):
                rows.append((table, measure, parameter, class_size, length, method, float(cell)))
    return pd.DataFrame(rows, columns=["table", "measure", *CELL, "method", "value"])


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    print_row(*header, header=True)
    for row in rows:
        print_row(*row)


def print_beside(title: str, ours: pd.DataFrame, paper: pd.DataFrame, measure: str) -> None:
    """Our value in each cell, then the paper's in brackets."""
    our = ours.set_index([*CELL, "method"])[measure]
    their = paper[paper["measure"] == measure].set_index([*CELL, "method"])["value"]
    rows = []
    for class_size, method in product(paper["class_size"].unique(), [*PAPERS_METHODS, "joint"]):
        keys = [(parameter, class_size, length, method) for length, parameter in COLUMNS]
        cells = [f"{our[k]:z.3f}" + (f" ({their[k]:.3f})" if k in their else "") for k in keys]
        rows.append([str(class_size), method, *cells])
    header = [f"{SYMBOLS[parameter]}, {length} items" for length, parameter in COLUMNS]
    print_table(title, ["class", "method", *header], rows)


def print_gains(ours: pd.DataFrame, paper: pd.DataFrame) -> None:
    rmse = ours.pivot(index=CELL, columns="method", values="rmse")
    published = paper[paper["measure"] == "rmse"].groupby(CELL)["value"].min()
    gain = published / rmse["joint"]
    rows = [
        [str(size), *(f"{gain[parameter, size, length]:.2f}" for length, parameter in COLUMNS)]
        for size in paper["class_size"].unique()
    ]
    header = [f"{SYMBOLS[parameter]}, {length} items" for length, parameter in COLUMNS]
    print_table("The paper's lowest RMSE over that of joint", ["class", *header], rows)
    ratios = {
        "the paper's best, as printed / joint": gain,
        "the paper's best, as printed / our Hybrid": published / rmse["Hybrid"],
        "Hybrid / Hybrid with Bayesian scores": rmse["Hybrid"] / rmse["Hybrid, Bayes"],
        "Hybrid with Bayesian scores / joint": rmse["Hybrid, Bayes"] / rmse["joint"],
        "the best of our six / joint": rmse[PAPERS_METHODS].min(axis=1) / rmse["joint"],
        "joint with JML / joint": rmse["joint, JML"] / rmse["joint"],
        "random items with Bayesian scores / joint": rmse["random, Bayes"] / rmse["joint"],
    }
    rows = [[name, *(describe(ratio[p]) for p in SYMBOLS)] for name, ratio in ratios.items()]
    print_table("Geometric mean (and range) of RMSE ratios", ["ratio", *SYMBOLS.values()], rows)


def describe(ratios: pd.Series) -> str:
    return f"{np.exp(np.log(ratios).mean()):.2f} ({ratios.min():.2f}–{ratios.max():.2f})"


def print_anova(replications: pd.DataFrame) -> None:
    """The paper's analysis: its four methods by length by class size."""
    four = replications[replications["method"].isin(["GI", "MM 1", "IOM", "Hybrid"])]
    theta, gamma = (
        anova(four[four["parameter"] == parameter], "rmse", ["method", "length", "class_size"])
        for parameter in SYMBOLS
    )
    rows = [
        [t.effect, str(t.df), f"{t.F:.1f}", f"{t.p:.3f}", f"{g.F:.1f}", f"{g.p:.3f}"]
        for t, g in zip(theta[:-1].itertuples(), gamma[:-1].itertuples(), strict=True)
    ]
    print_table("ANOVA of RMSE", ["effect", "df", "F, θ", "p", "F, γ", "p"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path, help="the results of rating_paper.toml")
    parser.add_argument("small_pool", type=Path, nargs="?", help="rating_paper_small_pool.toml's")
    parser.add_argument("--paper", type=Path, default=PAPER, help="the paper as text")
    arguments = parser.parse_args()
    paper, ours = read_paper(arguments.paper), pd.read_csv(arguments.study / "summary.csv")
    for measure in ("rmse", "bias", "reliability"):
        print_beside(f"Table 1: {measure}", ours, paper[paper["table"] == 1], measure)
    print_beside("Table 2: rmse", ours, paper[paper["table"] == 2], "rmse")
    if arguments.small_pool:
        small_pool = pd.read_csv(arguments.small_pool / "summary.csv")
        print_beside("Table 5: rmse", small_pool, paper[paper["table"] == 5], "rmse")
    print_gains(ours, paper[paper["table"] < 3])
    print_anova(pd.read_csv(arguments.study / "replications.csv"))


if __name__ == "__main__":
    main()
