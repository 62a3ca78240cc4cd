"""Time `setcat score`, as a whole process, beside the programs that it replaces.

    python benchmarks/scoring.py [--people N] [--dimensions D] [--plausible-values M]
                                 [--peer-python CMD] [--rscript CMD]

Everyone answers 30 of 150 2PL items, in a long CSV file. Each program reads it, scores it at the
true item values and writes the scores. The peers run only if their commands are given. Run this
twice: the first run compiles.
"""

import argparse
import contextlib
import shlex
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import timed
from scipy.special import expit

from setcat_bayes.data import write_csv
from setcat_bayes.simulation import generate_bank

PYTHON_MIRT = """
import mirt, numpy as np, pandas as pd
items = pd.read_csv("mirt.csv", index_col=0)
slopes = items.filter(regex=r"^a\\d").to_numpy()
long = pd.read_csv("responses.csv")
wide = long.pivot(index="person", columns="item", values="score")[items.index]
if slopes.shape[1] == 1:
    model = mirt.TwoParameterLogistic(len(items))
    difficulty = -items["d"].to_numpy() / slopes[:, 0]
    model.set_parameters(discrimination=slopes[:, 0], difficulty=difficulty)
else:
    model = mirt.MultidimensionalModel(*slopes.shape)
    model.set_parameters(slopes=slopes, intercepts=items["d"].to_numpy())
model._is_fitted = True
covariance = pd.read_csv("mirt.population.csv").filter(like="cov").to_numpy()
scores = mirt.fscores(model, wide.fillna(-1).to_numpy(int), prior_cov=covariance, n_jobs=-1)
pd.DataFrame(np.column_stack([scores.theta, scores.standard_error]), wide.index).to_csv("peer.csv")
"""
R_MIRT = """
suppressMessages(library(mirtCAT))
items <- read.csv("mirt.csv", row.names = 1)
population <- read.csv("mirt.population.csv")
model <- generate.mirt_object(items, "2PL", latent_covariance = as.matrix(population[-(1:2)]))
long <- read.csv("responses.csv")
people <- unique(long$person)
wide <- matrix(NA, length(people), nrow(items))
wide[cbind(match(long$person, people), match(long$item, rownames(items)))] <- long$score
write.csv(data.frame(fscores(model, response.pattern = wide), row.names = people), "peer.csv")
"""


def write_inputs(folder: Path, people: int, dimensions: int) -> None:
    bank, rng = generate_bank(150, dimensions=dimensions, seed=1), np.random.default_rng(2)
    bank.save(folder / "bank.json")
    bank.export(folder / "mirt.csv", to="mirt")
    values = bank.values
    theta = rng.multivariate_normal(values.mean, values.covariance, people)
    item = np.arange(people)[:, None] % 5 + 5 * np.arange(30)
    eta = values.intercepts[item, 1]
    for d in range(dimensions):
        eta += values.slopes[item, d] * theta[:, [d]]
    ids = "p" + pd.RangeIndex(people).astype("str")
    responses = {
        "person": ids.repeat(30),
        "item": pd.Index(bank.items)[item.ravel()],
        "score": (rng.random(eta.shape) < expit(eta)).ravel().astype(np.int8),
    }
    write_csv(pd.DataFrame(responses), folder / "responses.csv")


def measured(command: list[str]) -> dict[str, float]:
    run = timed(*command)
    return {"seconds": run.seconds, "peak MB": run.megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--people", type=int, default=50_000)
    parser.add_argument("--dimensions", type=int, default=3)
    parser.add_argument("--plausible-values", default="0", help="drawn by setcat alone")
    parser.add_argument("--peer-python", help="a Python that has mirt and pandas")
    parser.add_argument("--rscript", help="the command that runs R with mirtCAT")
    arguments = parser.parse_args()
    ours = [sys.executable, "-m", "setcat_bayes", "score", "bank.json", "responses.csv"]
    ours += ["--out", "out", "--plausible-values", arguments.plausible_values]
    peers = {
        "Python mirt": (arguments.peer_python, "peer.py", PYTHON_MIRT),
        "R mirt": (arguments.rscript, "peer.R", R_MIRT),
    }
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folder = Path(scratch)
        with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from its parent's
            apart.submit(write_inputs, folder, arguments.people, arguments.dimensions).result()
        rows = {"setcat": measured(ours)}
        first = pd.read_csv(folder / "out" / "persons.csv", index_col=0).iloc[:, 0]
        for name, (command, file, script) in peers.items():
            if command:
                (folder / file).write_text(script)
                rows[name] = measured([*shlex.split(command), file])
                theirs = pd.read_csv(folder / "peer.csv", index_col=0).iloc[:, 0]
                rows[name]["largest difference"] = (theirs - first).abs().max()
    print(pd.DataFrame(rows).T.to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    main()
