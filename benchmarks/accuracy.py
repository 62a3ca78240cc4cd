"""RMSE and the coverage of 95% intervals over replications, with default settings, as Markdown.

python benchmarks/accuracy.py items [--replications N] [--mirt PYTHON --mirt-replications N]
python benchmarks/accuracy.py ratees [--replications N]
python benchmarks/accuracy.py drift [--replications N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_row, timed, workloads

import setcat_bayes as sb
from setcat_bayes.booklets import linked_forms
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from setcat_bayes.simulation.trials import items_table


def field_trial(scratch: Path, seed: int) -> tuple[Path, pd.DataFrame]:
    folder = workloads(scratch, "tks_field", seed=seed) / "tks_field"
    return folder, pd.read_csv(folder / "truth_items.csv").rename(columns={"b1": "b"})


def wide_slopes(scratch: Path, seed: int) -> tuple[Path, pd.DataFrame]:
    bank = generate_bank(150, dimensions=3, slope_sd=0.5, seed=seed)
    trial = simulate_answers(
        bank, 500, booklets=linked_forms(items_table(bank), 30).table, seed=seed + 1000
    )
    trial.responses.to_csv(scratch / "responses.csv", index=False)
    trial.items.to_csv(scratch / "items.csv", index=False)
    return scratch, bank.item_summary


def rmse(errors: pd.Series) -> str:
    return f"{np.sqrt((errors**2).mean()):.3f}"


def items(options: argparse.Namespace, scratch: Path) -> None:
    print_row("trial", "parameter", "coverage", "± 1.96 SD", "RMSE", "where mirt ran", "mirt's",
              "best common slope", header=True)  # fmt: skip
    for label, make in {"`tks_field`": field_trial, "log-slope SD 0.5": wide_slopes}.items():
        rows = []
        for n in range(options.replications):
            folder, truth = make(scratch, options.seed + n)
            fit = sb.calibrate(folder / "responses.csv", items=folder / "items.csv", progress=False)
            summary = fit.bank.item_summary.set_index("item")
            truth, posterior = truth.set_index("item").loc[summary.index], fit.draws()["posterior"]
            theirs = pd.DataFrame(np.nan, summary.index, ["a", "b"])
            if options.mirt and n < options.mirt_replications:
                try:
                    timed(options.mirt, Path(__file__).with_name("mirt_estimates.py"), folder)
                    theirs = pd.read_csv(folder / "mirt.csv", index_col="item")
                except RuntimeError:  # on so few answers its latent covariance can be singular
                    print(f"mirt failed on {label}, seed {options.seed + n}.", file=sys.stderr)
            a = posterior["a"].to_numpy()
            for name, draws in {"a": a, "b": -posterior["d"].to_numpy()[..., 0] / a}.items():
                lower, upper = np.quantile(draws, [0.025, 0.975], axis=(0, 1))
                error = summary[name] - truth[name]
                columns = {
                    "covered": truth[name].between(lower, upper),
                    "near": error.abs() < 1.96 * summary[f"{name}_sd"],
                    "error": error,
                    "mirt": theirs[name] - truth[name],
                    "common": truth[name] - truth[name].mean(),
                }
                rows.append(pd.DataFrame(columns).assign(parameter=name))
        for name, part in pd.concat(rows).groupby("parameter"):
            both = part.dropna()
            print_row(
                label, name, f"{part['covered'].mean():.1%}", f"{part['near'].mean():.1%}",
                rmse(part["error"]), rmse(both["error"]), rmse(both["mirt"]),
                rmse(part["common"]) if name == "a" else "",
            )  # fmt: skip


def ratees(options: argparse.Namespace, _: Path) -> None:
    print_row("interaction SD", "fits that included it", "coverage", "RMSE", header=True)
    for sd in (0.0, 0.9):
        rows, included = [], 0
        for seed in range(options.seed, options.seed + options.replications):
            bank = generate_rating_bank(10, interaction_sd=sd, seed=seed)
            trial = simulate_ratings(bank, 100, 250, seed=seed + 1000)
            fit = sb.calibrate(trial.responses, progress=False)
            included += fit.bank.values.interaction_sd is not None
            truth = trial.ratees.set_index("ratee")["theta"]
            rows.append(fit.ratees.set_index("ratee").assign(truth=truth - truth.mean()))
        table = pd.concat(rows)
        covered = table["truth"].between(table["lower"], table["upper"]).mean()
        print_row(
            sd,
            f"{included} of {len(rows)}",
            f"{covered:.1%}",
            rmse(table["theta"] - table["truth"]),
        )


def drift(options: argparse.Namespace, scratch: Path) -> None:
    """A second `tks_main` wave, half an SD abler, in which eight items moved by one logit."""
    print_row("seed", "found of 8", "false alarms", "mean error of b", header=True)
    for seed in range(options.seed, options.seed + options.replications):
        folder, rng = (
            workloads(scratch, "tks_main", seed=seed) / "tks_main",
            np.random.default_rng(seed),
        )
        keys = {"method": "laplace", "progress": False}
        first = sb.calibrate(folder / "responses.csv", items=folder / "items.csv", **keys)
        truth = pd.read_csv(folder / "truth_items.csv", index_col="item")
        moved = truth.index.isin(rng.choice(truth.index, 8, replace=False))
        truth["b1"] += moved * rng.choice([-1, 1], len(truth))
        bank = sb.Bank.from_table(truth.reset_index(), covariance=0.3 * np.eye(3) + 0.7)
        forms = linked_forms(items_table(bank), 30).table
        wave = simulate_answers(bank, 2500, booklets=forms, mean=0.5, prefix="w", seed=rng)
        table = sb.update(first, wave.responses, **keys).tables()["items"].set_index("item")
        found = table["drifted"][truth.index].to_numpy()
        error = (table["b"] - truth["b1"]).mean()
        print_row(seed, (found & moved).sum(), (found & ~moved).sum(), f"{error:+.3f}")


if __name__ == "__main__":
    jobs = {"items": items, "ratees": ratees, "drift": drift}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--replications", type=int, default=12)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--mirt")
    parser.add_argument("--mirt-replications", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[arguments.job](arguments, Path(folder))
