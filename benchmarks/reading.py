"""Time ``setcat check`` on generated files, start-up included, and report its peak memory.

python benchmarks/reading.py [--rows 5000000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from setcat_bayes.data import write_csv


def labels(prefix: str, numbers: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(numbers, [f"{prefix}{n}" for n in range(numbers.max() + 1)])


def ratings(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Long and in order: each student rates four teachers on 20 items."""
    row = np.arange(rows)
    return pd.DataFrame(
        {
            "rater": labels("s", row // 80),
            "ratee": labels("t", row // 20 % 1733),
            "item": labels("q", row % 20),
            "score": rng.integers(1, 6, rows),
        }
    )


def shuffled_test(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Long and shuffled: five answers a person to 3,000 items, with positions and times."""
    row = rng.permutation(rows)
    return pd.DataFrame(
        {
            "person": labels("person-", row // 5),
            "item": labels("item-", (row // 5 * 3 + row % 5) % 3000),
            "score": rng.integers(4, size=rows),
            "position": row % 5 + 1,
            "seconds": rng.lognormal(3, 1, rows),
        }
    )


def wide_test(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """As many answers, in 1,000 columns."""
    frame = pd.DataFrame(rng.integers(2, size=(rows // 1000, 1000))).add_prefix("q")
    return frame.rename_axis("person").reset_index()


SHAPES = {"ratings": ratings, "shuffled_test": shuffled_test, "wide_test": wide_test}


def generate(shape: str, rows: int, path: Path) -> None:
    write_csv(SHAPES[shape](rows, np.random.default_rng(1)), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    rows = parser.parse_args().rows
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "responses.csv"
            # In a process of its own, because a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(generate, shape, rows, path).result()
            start = time.perf_counter()
            command = [sys.executable, "-m", "setcat_bayes", "check", path]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if status:
                sys.exit(f"setcat check failed on {shape}")
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(f"{shape:<14}{rows:>11,} answers {seconds:6.2f} s {megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
