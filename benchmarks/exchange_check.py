"""Check exported and imported banks against the real mirt, mirtCAT and catsim.

    python benchmarks/exchange_check.py --rscript "Rscript" --peer-python python

R needs the packages mirt and mirtCAT, and the peer's Python needs catsim. The exit status is 1
if any category probability, or any covariance, differs from ours by more than 1e-6.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from setcat_bayes import Bank
from setcat_bayes.irt.response import Floats, probabilities
from setcat_bayes.simulation import generate_bank, generate_rating_bank

TOLERANCE = 1e-6
THETA = np.random.default_rng(1).uniform(-4, 4, (50, 3))
MIXED = ["1pl", "2pl", "3pl", "gpcm"]
EXPORTED = {
    "dichotomous": generate_bank(30, model=MIXED[:3], seed=1),
    "mixed": generate_bank(20, model=MIXED, categories=6, first_code=1, seed=2),
    "three-dimensions": generate_bank(24, model=MIXED, dimensions=3, cross_loadings=8, seed=3),
    "rating-scale": generate_rating_bank(10, ratee_sd=1.4, first_code=1, seed=4),
    "partial-credit": generate_rating_bank(10, threshold_sd=0.5, seed=5),
}
CATSIM = """
import sys, numpy as np
from catsim import irt
from catsim.item_bank import ItemBank
bank = ItemBank(np.loadtxt(sys.argv[1], delimiter=",", skiprows=1))
for theta in np.loadtxt(sys.argv[2], delimiter=",", skiprows=1)[:, 0]:
    print(*irt.icc_hpc(theta, bank.items))
"""

type Row = tuple[str, str, float]


def ours(bank: Bank) -> Floats:
    """A row per ability; a column per item and category, as mirt's ``probtrace`` has them."""
    values, n_items = bank.values, len(bank.items)
    eta = THETA[:, : len(bank.dimensions)] @ values.slopes.T
    item = np.tile(np.arange(n_items), len(eta))
    table = probabilities(eta.ravel(), item, values.intercepts, bank.n_categories, values.guessing)
    exists = np.arange(table.shape[1]) < bank.n_categories[:, None]
    return table.reshape(len(eta), n_items, -1)[:, exists]


def difference(bank: Bank, folder: Path, name: str, program: str) -> float:
    theirs = pd.read_csv(folder / f"{name}.{program}.csv").to_numpy()
    covariance = pd.read_csv(folder / f"{name}.covariance.csv", index_col=0).to_numpy()
    in_covariance = np.abs(np.tril(covariance - bank.values.covariance)).max()
    return float(np.max([np.abs(theirs - ours(bank)).max(), in_covariance]))


def check_r(folder: Path, rscript: str) -> Iterator[Row]:
    for name, bank in EXPORTED.items():
        bank.export(folder / f"{name}.csv", to="mirt")
    (folder / "exported.txt").write_text("\n".join([*EXPORTED, ""]))
    subprocess.run([*shlex.split(rscript), Path(__file__).with_suffix(".R"), folder], check=True)
    for name, bank in EXPORTED.items():
        for program in ("mirt", "mirtCAT"):
            yield f"to {program}", name, difference(bank, folder, name, program)
    for name in (folder / "fitted.txt").read_text().split():
        population = folder / f"{name}.covariance.csv"
        bank = Bank.from_table(
            folder / f"{name}.csv", layout="mirt", model="gpcm", population=population
        )
        yield "from mirt", name, difference(bank, folder, name, "mirt")


def check_catsim(folder: Path, python: str) -> Iterator[Row]:
    bank = EXPORTED["dichotomous"]
    table = bank.export(folder / "catsim.csv", to="catsim").files[0]
    command = [*shlex.split(python), "-c", CATSIM, table, folder / "theta.csv"]
    theirs = np.loadtxt(subprocess.check_output(command, text=True).splitlines())
    yield "to catsim", "dichotomous", float(np.abs(theirs - ours(bank)[:, 1::2]).max())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rscript", default="Rscript", help="the command that runs an R script")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has catsim")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pd.DataFrame(THETA).to_csv(folder / "theta.csv", index=False)
        rows = [*check_r(folder, arguments.rscript), *check_catsim(folder, arguments.peer_python)]
    table = pd.DataFrame(rows, columns=["direction", "bank", "largest difference"])
    print(table.to_string(index=False, float_format="{:.1e}".format))
    sys.exit(0 if (table["largest difference"] <= TOLERANCE).all() else 1)


if __name__ == "__main__":
    main()
