"""Time `setcat calibrate --no-report` beside other programs, whole process, as Markdown.

    python benchmarks/calibration.py peers --mirt PYTHON [--pymc] [--stan "COMMAND"]
    python benchmarks/calibration.py shapes
    python benchmarks/calibration.py scale

--mirt is an interpreter that has the package `mirt`; --stan starts one that has cmdstanpy and
finds CmdStan. Caches are first warmed on other data.
"""

import argparse
import json
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, Timed, print_row, setcat, timed, workloads

from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)

WORKLOADS = ("tks_field", "tks_main", "tks_gpcm", "set_bank", "set_campus")


def calibrate(data: Path, out: Path, *options: object) -> tuple[Timed, dict]:
    items = ["--items", data / "items.csv"] if (data / "items.csv").exists() else []
    responses = next(data.glob("responses.csv*"))
    run = setcat(
        "calibrate", responses, *items, "--out", out, "--no-report", "--overwrite", *options
    )
    return run, json.loads((out / "diagnostics.json").read_text())


def recovery(data: Path, out: Path) -> str:
    """The RMSE of the main parameters against the truth."""

    def rmse(table: str, column: str, truth_column: str | None = None, centre: bool = False) -> str:
        key = table.removesuffix("s")
        ours, truth = (
            pd.read_csv(path, index_col=key)
            for path in (out / f"{table}.csv", data / f"truth_{table}.csv")
        )
        error = ours[column] - truth[truth_column or column]
        return f"{column} {error.std(ddof=0) if centre else np.sqrt((error**2).mean()):.3f}"

    if (data / "truth_ratees.csv").exists():
        parts = [("items", "delta"), ("ratees", "theta"), ("raters", "gamma")]
        return ", ".join(rmse(*part, centre=True) for part in parts)
    step = "b" if "b" in pd.read_csv(out / "items.csv") else "b1"
    return f"{rmse('items', 'a')}, {rmse('items', step, 'b1')}"


def peers(options: argparse.Namespace, scratch: Path) -> None:
    names, out = options.workloads, scratch / "out"
    warm, data = (
        workloads(scratch, *names, seed=seed) for seed in (options.seed + 1, options.seed)
    )
    for name in names:
        calibrate(warm / name, out, "--method", "laplace")
    print_row("workload", "NUTS", "laplace", "Python mirt", "mirt / NUTS", "mirt / laplace",
              "peak MB", "least ESS", "RMSE", header=True)  # fmt: skip
    per_400 = {}
    for name in names:
        quick, quick_record = calibrate(data / name, out, "--method", "laplace")
        nuts, record = calibrate(data / name, out)
        per_400[name] = nuts.seconds
        mirt = timed(
            options.mirt, SHARED / "peers/python_mirt.py", "calibrate", data / name
        ).seconds
        print_row(
            f"`{name}`",
            f"{nuts.seconds:.1f} s",
            f"{quick.seconds:.1f} s" + " (ran NUTS)" * (quick_record["method"] == "nuts"),
            f"{mirt:.1f} s",
            f"{mirt / nuts.seconds:.2f}",
            f"{mirt / quick.seconds:.2f}",
            f"{max(nuts.megabytes, quick.megabytes):.0f}",
            f"{record['min_ess_bulk']:.0f}",
            recovery(data / name, out),
        )
    engines = {"pymc": [sys.executable] * options.pymc, "stan": shlex.split(options.stan)}
    print()
    print_row("workload", "program", "its sampling per 400 effective draws", "over our whole run",
              header=True)  # fmt: skip
    for name in (name for name in ("tks_main", "set_bank") if name in names):
        for engine, interpreter in engines.items():
            if interpreter:
                run = timed(*interpreter, SHARED / "peers/bayes_baselines.py", engine, data / name)
                seconds = float(re.findall(r"(\d+) s of sampling per 400", run.output)[-1])
                print_row(f"`{name}`", engine, f"{seconds:.0f} s", f"{seconds / per_400[name]:.1f}")


def shaped_data(scratch: Path) -> Iterator[tuple[str, Path, list[object]]]:
    reference = SHARED / "reference"
    yield "`bfi`: 5 dimensions, 6 categories", reference / "bfi", []
    yield "`insteval`: 1 item, 1,128 ratees", reference / "insteval", []
    pisa = reference / "pisa2006_reading"
    yield (
        "`pisa2006_reading`: 3 groups",
        pisa,
        ["--persons", pisa / "persons.csv", "--group", "country"],
    )
    tests = {
        "1 dimension, 150 items": ({"items": 150}, 2500, 30),
        "1 dimension, 5 items, 11 categories": (
            {"items": 5, "model": "gpcm", "categories": 11},
            2000,
            None,
        ),
        "8 dimensions, 80 items, dense": (
            {"items": 80, "dimensions": 8, "correlation": 0.5},
            1500,
            None,
        ),
        "3,000 items, 1% answered": ({"items": 3000, "dimensions": 2}, 10_000, 30),
    }
    trials = {
        label: simulate_answers(generate_bank(**bank), people, length=length)
        for label, (bank, people, length) in tests.items()
    }
    trials["8 raters, 3,000 ratees"] = simulate_ratings(
        generate_rating_bank(5), 3000, 8, ratees_per_rater=750
    )
    trials["1,000 raters, with interaction"] = simulate_ratings(
        generate_rating_bank(20, interaction_sd=0.9), 50, 1000
    )
    for label, trial in trials.items():
        trial.responses.to_csv(scratch / "responses.csv", index=False)
        trial.items.to_csv(scratch / "items.csv", index=False)
        yield label, scratch, []


def shapes(options: argparse.Namespace, scratch: Path) -> None:
    print_row("data", "answers", "path", "NUTS", "peak MB", header=True)
    for label, data, extra in shaped_data(scratch):
        run, record = calibrate(data, scratch / "out", *extra)
        if "Compiling" in run.output:
            run, record = calibrate(data, scratch / "out", *extra)
        answers = re.findall(r"Counts: +([\d,]+)", run.output)[0]
        print_row(label, answers, record["path"], f"{run.seconds:.1f} s", f"{run.megabytes:.0f}")


def scale(options: argparse.Namespace, scratch: Path) -> None:
    print_row("workload", "1×", "10×", "ratio", "peak MB", "posterior.nc, MB", header=True)
    out = scratch / "out"
    for name in options.workloads:
        small, large = (
            calibrate(workloads(scratch, name, seed=options.seed, scale=n) / name, out)[0]
            for n in (1, 10)
        )
        print_row(
            f"`{name}`",
            f"{small.seconds:.1f} s",
            f"{large.seconds:.1f} s",
            f"{large.seconds / small.seconds:.1f}",
            f"{large.megabytes:.0f}",
            f"{(out / 'posterior.nc').stat().st_size / 1e6:.0f}",
        )


if __name__ == "__main__":
    jobs = {"peers": peers, "shapes": shapes, "scale": scale}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--workloads", nargs="+", default=WORKLOADS, choices=WORKLOADS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--mirt", default=sys.executable)
    parser.add_argument("--pymc", action="store_true")
    parser.add_argument("--stan", default="")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[arguments.job](arguments, Path(folder))
