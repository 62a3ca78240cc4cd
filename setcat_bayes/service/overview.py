"""How a test is going: response rates, precision and exposure."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from setcat_bayes.service import exports
from setcat_bayes.service.served import ServedTest


@dataclass(frozen=True)
class Overview:
    """``response_rate`` is about the roster. The other counts include sessions from the API."""

    totals: dict[str, int | float | None]
    exposure: pd.DataFrame
    ratees: pd.DataFrame | None = None  # in a campaign
    precision: pd.DataFrame | None = None  # in a test


def begin_overview(test: ServedTest) -> Callable[[], Overview]:
    """Count now, and return the slow remainder for a thread to run."""
    tasks = [(task.who.get("ratee"), state == "done") for _, task, state in test.roster.states()]
    sittings = [(sitting.who.get("ratee"), sitting.over) for sitting in test.sittings]
    exposure = test.engine.exposure().sort_values("count", ascending=False, kind="stable")
    scores = exports.ratees(test) if test.is_campaign else test.engine.scorer()

    def overview() -> Overview:
        counts = {
            "invited": Counter(ratee for ratee, _ in tasks),
            "done": Counter(ratee for ratee, done in tasks if done),
            "started": Counter(ratee for ratee, _ in sittings),
            "finished": Counter(ratee for ratee, over in sittings if over),
        }
        sums = {name: counter.total() for name, counter in counts.items()}
        done = sums.pop("done")
        totals = sums | {"response_rate": done / len(tasks) if tasks else None}
        if test.is_campaign:
            return Overview(totals, exposure, ratees=_by_ratee(counts, scores()))
        return Overview(totals, exposure, precision=_precision(test, scores()))

    return overview


def _by_ratee(counts: dict[str, Counter[str | None]], scores: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(counts).fillna(0).astype(int).sort_index().rename_axis("ratee")
    table["response_rate"] = table.pop("done") / table["invited"].where(table["invited"] > 0)
    table["sd"] = scores[scores["n_answers"] > 0].set_index("ratee")["theta_sd"]
    return table.sort_values(["response_rate", "finished"], kind="stable").reset_index()


def _precision(test: ServedTest, scores: pd.DataFrame) -> pd.DataFrame:
    finished, rows = scores[(scores["stop_reason"] != "") & (scores["n_answers"] > 0)], []
    for dimension in test.engine.bank.dimensions if len(finished) else ():
        sd, spread = finished[f"{dimension}_sd"], finished[dimension].var()
        reliability = spread / (spread + (sd**2).mean())
        rows.append((dimension, sd.median(), sd.quantile(0.9), sd.max(), reliability))
    columns = ["dimension", "median_sd", "90th_percentile", "largest_sd", "reliability"]
    return pd.DataFrame(rows, columns=columns)
