"""One task of a study: one replication of one condition, under every method."""

from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.respondents import possible_truth
from setcat_bayes.errors import InputError, NotConvergedError
from setcat_bayes.simulation import measures
from setcat_bayes.simulation.checkpoints import Tables
from setcat_bayes.simulation.plan import Condition, Plan
from setcat_bayes.simulation.ratings import Classes, RatingWorld
from setcat_bayes.simulation.surveys import SurveyWorld


def replicate(plan: Plan, task: tuple[int, int]) -> Tables:
    """The measures of the task's condition and replication, or why there are none."""
    number, replication = task
    condition = plan.conditions[number]
    try:
        tables = _measure(condition, plan.bank, [plan.seed, replication])
    except NotConvergedError as error:
        tables = {"failures": pd.DataFrame({"reason": [str(error)]})}
    except InputError as error:
        raise InputError(f"{condition.source}: {error}") from None
    for name, table in tables.items():
        if name in ("accuracy", "failures"):
            table.insert(0, "replication", replication)
        table.insert(0, "condition", number)
    return tables


def _measure(condition: Condition, own_bank: Bank | None, entropy: list[int]) -> Tables:
    # Conditions share their random numbers, which steadies the differences between them.
    for_bank, for_people, for_engine = np.random.default_rng(entropy).spawn(3)
    bank = condition.pool.generate(for_bank) if condition.pool else own_bank
    assert bank is not None
    truth, seed = possible_truth(bank, for_bank), int(for_engine.integers(2**31))
    world: Any = (
        RatingWorld(bank, truth, condition.people, for_people)
        if isinstance(condition.people, Classes)
        else SurveyWorld(bank, truth, condition.people, condition.field_trial, for_people)
    )
    accuracy, levels, given = [], [], {}
    for run in condition.runs:
        first = next(iter(run.scorings))
        try:
            sittings, given[first] = world.administer(run.settings | {"seed": seed})
        except InputError as error:
            raise InputError(f"method {first!r}: {error}") from None
        usage = measures.usage(given[first])
        for method, scoring in run.scorings.items():
            for outcome in world.score(sittings, given[first], scoring):
                key = {"parameter": outcome.parameter, "method": method}
                accuracy.append(key | outcome.accuracy() | usage)
                levels += [key | sums for sums in outcome.by_level()]
    return {
        "accuracy": pd.DataFrame(sorted(accuracy, key=lambda row: condition.place(row["method"]))),
        "levels": pd.DataFrame(sorted(levels, key=lambda row: condition.place(row["method"]))),
        "exposure": measures.exposure(given, None if condition.pool else bank.items),
        "overlap": measures.overlap(given),
    }
