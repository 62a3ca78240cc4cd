"""The accuracy and speed of rating campaigns, as Markdown.

python benchmarks/campaign.py coverage|extremes|stopping [--replications N] [--class-sizes N…]
python benchmarks/campaign.py step [--peer-python PYTHON_WITH_MIRT]
python benchmarks/campaign.py scale [--ratees N] [--raters N] [--length N]
"""

import argparse
import re
import resource
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED, print_row, timed, workloads

from setcat_bayes.bank import Bank
from setcat_bayes.cat.respondents import possible_truth
from setcat_bayes.simulation import generate_rating_bank
from setcat_bayes.simulation.ratings import Classes, RatingWorld

METHODS: dict[str, dict[str, Any]] = {
    "joint": {},
    "gi": {"method": "gi"},
    "mm": {"method": "mm"},
    "mm, per response": {"method": "mm", "marginalise": "response"},
    "iom": {"method": "iom"},
    "hybrid": {"method": "hybrid"},
    "hybrid, per response": {"method": "hybrid", "marginalise": "response"},
    "joint, Kullback–Leibler": {"criterion": "kl"},
    "joint, mutual information": {"criterion": "mutual-information"},
}


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print_row(*header, header=True)
    for row in rows:
        print_row(*row)
    print()


def uncertain(bank: Bank, rng: np.random.Generator) -> Bank:
    """The bank with errors of SD 0.2 in each item's location, and 0.15 in all of them at once."""
    draws = bank.values.map(lambda part: np.repeat(np.asarray(part)[None], 200, axis=0))
    error = rng.normal(0, 0.2, (200, len(bank.items), 1)) + rng.normal(0, 0.15, (200, 1, 1))
    draws.intercepts[:] += error * np.arange(draws.intercepts.shape[-1])
    names = ("items", "item_models", "scales", "attributes", "dimensions")
    return Bank.from_draws(draws, **{name: getattr(bank, name) for name in names})


def replicate(
    options: argparse.Namespace,
    people: Classes,
    *,
    interaction_sd: float = 0.0,
    bank_errors: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Scores beside the truth, over joint campaigns that each have a new bank and a new campus."""
    frames = []
    for replication in range(round(options.replications / people.class_size**0.7)):
        rng = np.random.default_rng([options.seed, replication])
        bank = generate_rating_bank(100, interaction_sd=interaction_sd, seed=rng)
        bank = uncertain(bank, rng) if bank_errors else bank
        world = RatingWorld(bank, possible_truth(bank, rng), people, rng)
        campaign, given = world.administer({"length": 5, "seed": replication} | settings)
        for outcome in world.score(campaign, given, "bayes"):
            error = outcome.estimate - outcome.truth
            frame = pd.DataFrame({"error": error, "covered": outcome.covered})
            frames.append(frame.assign(of=outcome.parameter, items=given.sum(axis=1).mean()))
    return pd.concat(frames).set_index("of")


def coverage(options: argparse.Namespace) -> None:
    conditions: dict[str, tuple[float, dict[str, Any]]] = {
        "named": (0.0, {}),
        "anonymous": (1.0, {}),
        "half anonymous": (0.5, {}),
        "named, rater-by-ratee SD 0.9": (0.0, {"interaction_sd": 0.9}),
        "half anonymous, rater-by-ratee SD 0.9": (0.5, {"interaction_sd": 0.9}),
        "named, one item": (0.0, {"length": 1}),
        "anonymous, one item": (1.0, {"length": 1}),
        "named, uncertain bank": (0.0, {"bank_errors": True}),
    }

    def cell(size: int, anonymous: float, settings: dict[str, Any]) -> str:
        found = replicate(options, Classes(class_size=size, anonymous=anonymous), **settings)
        shares = found.groupby("of")["covered"].mean()
        return f"{shares['theta']:.1%}" + (f" ({shares['gamma']:.1%})" if anonymous < 1 else "")

    print("Coverage of the ratees' 95% intervals (in brackets, the raters')\n")
    print_table(
        ["raters", *(f"{4 * size} per ratee" for size in options.class_sizes)],
        (
            [name, *(cell(size, *how) for size in options.class_sizes)]
            for name, how in conditions.items()
        ),
    )


def extremes(options: argparse.Namespace) -> None:
    def rows() -> Iterator[list[str]]:
        for name, people, parameter in (
            ("every ratee at +3", {"proficiency": 3.0, "centre_harshness": True}, "theta"),
            ("every ratee at −3", {"proficiency": -3.0, "centre_harshness": True}, "theta"),
            ("one at +3, the others N(0, 1)", {"outlier": 3.0}, "outlier"),
            ("one at +3, the others at 0", {"outlier": 3.0, "proficiency": 0.0}, "outlier"),
        ):
            found = (
                replicate(options, Classes(class_size=size, **people)).loc[parameter]
                for size in options.class_sizes
            )
            yield [name, *(f"{f['error'].mean():+.3f} ({f['covered'].mean():.0%})" for f in found)]

    print("Bias (in brackets, coverage)\n")
    print_table(
        ["campus", *(f"{4 * size} raters per ratee" for size in options.class_sizes)], rows()
    )


def stopping(options: argparse.Namespace) -> None:
    def rows() -> Iterator[list[str]]:
        for rule in (
            {"length": 10},
            {"length": 3},
            {"length": 10, "min_length": 2, "target_sd": 0.3},
            {"length": 10, "min_length": 2, "min_gain": 0.001},
        ):
            found = replicate(options, Classes(class_size=5), interaction_sd=0.5, **rule)
            items, error, covered = (found.loc["theta", c] for c in ("items", "error", "covered"))
            name = ", ".join(f"{key}={value}" for key, value in rule.items())
            rmse = np.sqrt(np.mean(error**2))
            yield [f"`{name}`", f"{items.mean():.1f}", f"{rmse:.3f}", f"{covered.mean():.1%}"]

    print_table(["rule", "items per evaluation", "RMSE", "coverage"], rows())


def step(options: argparse.Namespace) -> None:
    """A step is `next_item` and `answer`, with its share of `start`."""
    bank, rng = generate_rating_bank(100, seed=options.seed), np.random.default_rng(options.seed)

    def microseconds(settings: dict[str, Any], class_size: int) -> float:
        world = RatingWorld(bank, bank, Classes(class_size=class_size), rng)
        began = time.perf_counter()
        _, given = world.administer({"length": 10, "seed": 1} | settings)
        return (time.perf_counter() - began) / given.sum() * 1e6

    peer = mirt_microseconds(options.peer_python) if options.peer_python else np.nan

    def rows() -> Iterator[list[str]]:
        for name, settings in METHODS.items():
            microseconds(settings, 1)
            short, long = microseconds(settings, 20), microseconds(settings, 100)
            yield [name, f"{short:.1f}", f"{long:.1f}", f"{peer / max(short, long):.0f}×"]

    print(f"Microseconds per step on a pool of 100. Python mirt: {peer:,.0f}\n")
    print_table(["method", "40,000 answers", "200,000 answers", "beside mirt"], rows())


def mirt_microseconds(python: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        workload = workloads(Path(folder), "tks_main") / "tks_main"
        printed = timed(python, SHARED / "peers/python_mirt.py", "adapt", workload, 20).output
    return 1000 * float(re.findall(r"([\d.]+) ms per item", printed)[0])


def scale(options: argparse.Namespace) -> None:
    """Each rater evaluates four ratees on items from a bank with 200 posterior draws."""
    rng = np.random.default_rng(options.seed)
    bank = uncertain(generate_rating_bank(100, interaction_sd=0.5, seed=rng), rng)
    people = Classes(ratees=options.ratees, class_size=options.raters // options.ratees)
    world = RatingWorld(bank, possible_truth(bank, rng), people, rng)
    campaign, given = world.administer({"length": options.length, "seed": 1})
    for scoring in ("bayes", "jml"):
        began, used = time.perf_counter(), time.process_time()
        theta = world.score(campaign, given, scoring)[0]
        print(
            f"{scoring}: {given.sum():,} answers scored in {time.perf_counter() - began:.1f} s "
            f"({time.process_time() - used:.1f} s of CPU); correlation with the truth "
            f"{np.corrcoef(theta.estimate, theta.truth)[0, 1]:.3f}; peak memory, the campaign's "
            f"included, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
            flush=True,
        )


def main() -> None:
    jobs = {job.__name__: job for job in (coverage, extremes, stopping, step, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--replications", type=int, default=100, help="fewer for larger classes")
    parser.add_argument("--class-sizes", type=int, nargs="+", default=[1, 5])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer-python", help="an interpreter that has the package mirt")
    parser.add_argument("--ratees", type=int, default=5000)
    parser.add_argument("--raters", type=int, default=100_000)
    parser.add_argument("--length", type=int, default=20, help="items an evaluation, in scale")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
