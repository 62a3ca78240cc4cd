"""What is measured in one replication: accuracy, exposure, and overlap between methods."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.irt.normal import Z_95
from setcat_bayes.irt.response import Floats

LEVELS = np.arange(-3, 4)

type Given = NDArray[np.bool_]  # (sessions, items): which items each session was given


@dataclass(frozen=True, eq=False)
class Outcome:
    """One parameter's true values and scores, with an entry per person, ratee or rater."""

    parameter: str
    truth: Floats
    estimate: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    further: dict[str, float] = field(default_factory=dict)  # measures that need no scores

    @classmethod
    def of(cls, column: str, truth: pd.DataFrame, scores: pd.DataFrame) -> Self:
        """Match two tables by the first column of ``truth``, leaving out whoever has no score.

        Scores without ``lower`` and ``upper`` get the normal 95% interval of their SD.
        """
        key = truth.columns[0]
        rows = pd.Index(scores[key]).get_indexer(truth[key])
        scored = rows >= 0
        found = scores.iloc[rows[scored]]
        estimate, sd = found[column].to_numpy(float), found[f"{column}_sd"].to_numpy(float)
        lower = np.asarray(found.get("lower", estimate - Z_95 * sd))
        upper = np.asarray(found.get("upper", estimate + Z_95 * sd))
        return cls(column, truth[column].to_numpy(float)[scored], estimate, sd, lower, upper)

    @property
    def covered(self) -> NDArray[np.bool_]:
        return (self.lower <= self.truth) & (self.truth <= self.upper)

    def accuracy(self) -> dict[str, float]:
        """Reliability is the squared correlation, and is missing if either side is constant."""
        error = self.estimate - self.truth
        varies = np.ptp(self.truth) > 0 and np.ptp(self.estimate) > 0
        return {
            "n": len(error),
            "bias": error.mean(),
            "rmse": np.sqrt(np.mean(error**2)),
            "reliability": np.corrcoef(self.truth, self.estimate)[0, 1] ** 2 if varies else np.nan,
            "coverage": self.covered.mean(),
            "reported_sd": self.sd.mean(),
        } | self.further

    def by_level(self) -> list[dict[str, float]]:
        """Sums of errors by the true value's nearest level; the outer levels take the tails."""
        level = np.clip(np.rint(self.truth), LEVELS[0], LEVELS[-1])
        error, covered = self.estimate - self.truth, self.covered
        return [
            {
                "level": int(value),
                "n": here.sum(),
                "error": error[here].sum(),
                "squared_error": (error[here] ** 2).sum(),
                "covered": covered[here].sum(),
            }
            for value in LEVELS
            if (here := level == value).any()
        ]


def usage(given: Given) -> dict[str, float]:
    """The mean length of a session, the highest exposure rate and the share of unused items."""
    rate = given.mean(axis=0)
    return {"mean_length": rate.sum(), "top_exposure": rate.max(), "unused": (rate == 0).mean()}


def exposure(given: dict[str, Given], items: tuple[str, ...] | None) -> pd.DataFrame:
    """Each method's exposure rates: by item, or without ``items`` by rank, the most used first."""
    rates = np.array([sessions.mean(axis=0) for sessions in given.values()])
    key = {"item": np.tile(items, len(given))} if items else {}
    if not items:
        key["rank"] = np.tile(np.arange(1, rates.shape[1] + 1), len(given))
        rates = -np.sort(-rates, axis=1)
    method = np.repeat(list(given), rates.shape[1])
    return pd.DataFrame({"method": method} | key | {"rate": rates.ravel()})


def overlap(given: dict[str, Given]) -> pd.DataFrame:
    """For each pair of methods, how many sessions share each part of the longer one's items."""
    lengths = {method: sessions.sum(axis=1) for method, sessions in given.items()}
    rows = []
    for first, second in combinations(given, 2):
        longer = np.maximum(lengths[first], lengths[second]).clip(min=1)
        share = (given[first] & given[second]).sum(axis=1) / longer
        values, counts = np.unique(share, return_counts=True)
        rows += [(first, second, *entry) for entry in zip(values, counts, strict=True)]
    return pd.DataFrame(rows, columns=["method", "other", "overlap", "n"])
