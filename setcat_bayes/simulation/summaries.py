"""From the replications' measures to a study's tables."""

import numpy as np
import pandas as pd

from setcat_bayes.simulation.anova import anova
from setcat_bayes.simulation.checkpoints import Tables

ANOVA_OUTCOMES = ("rmse", "bias", "reliability")
WITH_ERRORS = ("bias", "rmse", "reliability", "coverage")
QUANTILES = {"min": 0.0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1.0}


def summarise(measured: Tables, conditions: pd.DataFrame) -> Tables:
    """The study's tables. Each measure's ``condition`` is a row number of ``conditions``."""
    replications = measured["accuracy"]
    tables = {
        "summary": _summary(replications),
        "replications": replications,
        "conditional": _conditional(measured["levels"]),
        "exposure": _exposure(measured["exposure"]),
        "overlap": _overlap(measured["overlap"]),
        "failures": measured.get("failures", pd.DataFrame()),
    }
    labelled = {name: _label(table, conditions) for name, table in tables.items() if len(table)}
    if analyses := _analyses(labelled["replications"], conditions):
        labelled["anova"] = pd.concat(analyses, ignore_index=True)
    return labelled


def _label(table: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
    table = table.sort_values("condition", kind="stable", ignore_index=True)
    levels = conditions.iloc[table["condition"]].reset_index(drop=True)
    return pd.concat([levels, table.drop(columns="condition")], axis=1)


def _summary(replications: pd.DataFrame) -> pd.DataFrame:
    """Means over replications with their Monte Carlo errors. RMSE pools the squared errors."""
    squared = replications.assign(rmse=replications["rmse"] ** 2).drop(columns="replication")
    groups = squared.groupby(["condition", "parameter", "method"], sort=False)
    summary, errors = groups.mean(), groups[list(WITH_ERRORS)].sem()
    summary["rmse"] = np.sqrt(summary["rmse"])
    errors["rmse"] /= 2 * summary["rmse"]
    summary.insert(0, "replications", groups.size())
    return summary.join(errors.add_suffix("_se")).reset_index()


def _conditional(levels: pd.DataFrame) -> pd.DataFrame:
    keys = ["condition", "parameter", "method", "level"]
    sums = levels.sort_values("level", kind="stable").groupby(keys, sort=False).sum()
    return pd.DataFrame(
        {
            "n": sums["n"],
            "bias": sums["error"] / sums["n"],
            "rmse": np.sqrt(sums["squared_error"] / sums["n"]),
            "coverage": sums["covered"] / sums["n"],
        }
    ).reset_index()


def _exposure(rates: pd.DataFrame) -> pd.DataFrame:
    keys = ["condition", "method", "item" if "item" in rates else "rank"]
    return rates.groupby(keys, sort=False)["rate"].agg(rate="mean", highest="max").reset_index()


def _overlap(counts: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, pair in counts.groupby(["condition", "method", "other"], sort=False):
        share, n = pair["overlap"].to_numpy(float), pair["n"].to_numpy(float)
        quantiles = np.quantile(share, list(QUANTILES.values()), weights=n, method="inverted_cdf")
        rows.append((*key, np.average(share, weights=n), *quantiles))
    return pd.DataFrame(rows, columns=["condition", "method", "other", "mean", *QUANTILES])


def _analyses(replications: pd.DataFrame, conditions: pd.DataFrame) -> list[pd.DataFrame]:
    """One ANOVA per parameter and outcome, on the replications that have it in every cell."""
    n_cells = len(conditions) * replications["method"].nunique()
    analyses = []
    for parameter, rows in replications.groupby("parameter", sort=False):
        for outcome in ANOVA_OUTCOMES:
            whole = rows[rows.groupby("replication")[outcome].transform("count") == n_cells]
            if n_cells > 1 and whole["replication"].nunique() > 1:
                table = anova(whole, outcome, ["method", *conditions])
                table.insert(0, "outcome", outcome)
                table.insert(0, "parameter", parameter)
                analyses.append(table)
    return analyses
