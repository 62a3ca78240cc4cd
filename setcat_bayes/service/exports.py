"""The tables to download.

Each function copies what it needs at once, and returns the slow remainder for a thread to run
while answers keep coming.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from setcat_bayes.service.served import ServedTest

type Later = Callable[[], pd.DataFrame]

_FOR_RATEES = ["theta", "theta_sd", "lower", "upper", "fair_average", "fair_lower", "fair_upper"]


class Export(NamedTuple):
    purpose: str
    begin: Callable[[ServedTest], Later]


def available(test: ServedTest) -> dict[str, Export]:
    """The tables that this test has, by name."""
    exports = {"responses": Export("every answer, for setcat calibrate and update", _responses)}
    if test.is_campaign:
        exports |= {
            "teachers": Export("the scores to hand to those who were rated", _teachers),
            "ratees": Export("every ratee's score, however few the raters: not to share", ratees),
        }
        if not test.settings.anonymous:
            exports["raters"] = Export("each rater's harshness: not to share", _raters)
    else:
        exports["scores"] = Export("every person's scores", lambda test: test.engine.scorer())
        if test.details:
            exports["persons"] = Export("the covariates, for --persons", _persons)
    if test.engine.human_coded:
        exports["coding"] = Export("the written answers that await a score", _coding)
    return exports | {
        "roster": Export("who is done, for reminders", _roster),
        "exposure": Export("how often each item was given", _exposure),
    }


def ratees(test: ServedTest) -> Later:
    scorer = test.engine.scorer()
    return lambda: scorer().ratees


def _raters(test: ServedTest) -> Later:
    scorer = test.engine.scorer()
    return lambda: scorer().raters


def _teachers(test: ServedTest) -> Later:
    everyone, least = ratees(test), test.settings.min_raters

    def table() -> pd.DataFrame:
        scores = everyone()
        enough = scores["n_raters"] >= least
        note = np.where(enough, "", f"withheld: fewer than {least} raters")
        shown = scores[_FOR_RATEES].round(3).where(enough, axis=0)
        return pd.concat([scores[["ratee", "n_raters"]], shown], axis=1).assign(note=note)

    return table


def _responses(test: ServedTest) -> Later:
    answers = test.engine.responses()
    if not test.settings.anonymous:
        return lambda: answers
    # The order of arrival could be matched to the order in which the roster filled up.
    ranks = np.argsort(np.argsort([sitting.id for sitting in test.sittings]))

    def shuffled() -> pd.DataFrame:
        table = answers.assign(evaluation=ranks[answers["evaluation"].astype(int) - 1] + 1)
        return table.sort_values(["evaluation", "position"], ignore_index=True)

    return shuffled


def _persons(test: ServedTest) -> Later:
    rows = [{"person": s.who["person"], **s.who.get("covariates", {})} for s in test.sittings]
    return lambda: pd.DataFrame(rows, columns=["person", *test.details])


def _coding(test: ServedTest) -> Later:
    rows = sorted(
        (answer.item, sitting.id, answer.text or "", "")
        for sitting in test.sittings
        for answer in sitting.session.answers
        if answer.status == "awaiting"
    )
    return lambda: pd.DataFrame(rows, columns=["item", "session", "text", "score"])


def _roster(test: ServedTest) -> Later:
    rows = [(name, task.who, state == "done") for name, task, state in test.roster.states()]
    if not test.is_campaign:
        return lambda: pd.DataFrame([row[::2] for row in rows], columns=["person", "done"])
    return lambda: pd.DataFrame(
        [
            {"rater": name, "ratee": who["ratee"], **who.get("facets", {}), "done": done}
            for name, who, done in rows
        ],
        columns=["rater", "ratee", *test.details, "done"],
    )


def _exposure(test: ServedTest) -> Later:
    table = test.engine.exposure()
    return lambda: table
