"""Simulation-based calibration of every model and inference path.

python benchmarks/sbc.py [--replications N] [--workers N] [--scheduler ADDRESS] [--out FILE]
"""

import argparse

from setcat_bayes.simulation.sbc import simulation_based_calibration, uniformity

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    parser.add_argument("--out", help="a CSV file for the ranks")
    options = vars(parser.parse_args())
    out = options.pop("out")
    ranks = simulation_based_calibration(**options)
    if out:
        ranks.to_csv(out, index=False)
    fits = ranks.drop_duplicates(["model", "path", "replication"])
    print(fits.groupby(["model", "path", "method"], sort=False)["converged"].agg(["size", "sum"]))
    table = uniformity(ranks)
    print(table.round(3).to_string(index=False))
    p = table[["p_shift", "p_spread"]].to_numpy()
    print(f"{(p < 0.05).sum()} of {p.size} p-values are below 0.05; the least is {p.min():.4f}.")
