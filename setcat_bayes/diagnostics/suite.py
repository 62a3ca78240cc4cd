"""All checks of a calibration, in order."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.diagnostics import curves
from setcat_bayes.diagnostics.answers import Answers
from setcat_bayes.diagnostics.beliefs import Beliefs, infer
from setcat_bayes.diagnostics.categories import category_use
from setcat_bayes.diagnostics.dependence import local_dependence
from setcat_bayes.diagnostics.dropping import to_drop
from setcat_bayes.diagnostics.groupings import dif_table
from setcat_bayes.diagnostics.information import bank_information, coverage
from setcat_bayes.diagnostics.items import item_faults, item_statistics
from setcat_bayes.diagnostics.network import network_table
from setcat_bayes.diagnostics.position import position_effects
from setcat_bayes.diagnostics.reliability import (
    bank_measures,
    separation_table,
    variance_components,
)
from setcat_bayes.diagnostics.respondents import person_findings, ratee_findings, rater_findings
from setcat_bayes.diagnostics.results import Diagnostics, finished
from setcat_bayes.diagnostics.significance import Mask, discoveries

if TYPE_CHECKING:
    from setcat_bayes.scoring.rating_tables import RatingScores

type Tables = dict[str, pd.DataFrame]

TABLE_NAMES = (
    *("items", "persons", "ratees", "raters", "reliability", "variance", "network"),
    *("categories", "dependence", "position", "information", "coverage"),
    *("curves", "dif", "loo", "sampling"),
)


def diagnose(
    bank: Bank,
    responses: Responses,
    scores: "pd.DataFrame | RatingScores",
    *,
    full: bool = True,
    seed: int | None = 0,
    posterior: Any = None,
) -> Diagnostics:
    """Check a bank against the responses that it was calibrated on.

    Parameters
    ----------
    scores
        The table of persons, or the ratees and raters. They come back with fit and flags.
    full
        Whether to add the slower checks: response curves, DIF, LOO and, given the ArviZ tree
        ``posterior``, sampling.
    seed
        Picks the people on whom a very long test is checked for local dependence.
    """
    beliefs = infer(Answers(bank, responses))
    statistics = item_statistics(beliefs)
    faults, information = item_faults(beliefs, statistics), bank_information(bank)
    tables: dict[str, pd.DataFrame | None] = {
        "categories": category_use(beliefs),
        "dependence": _dependence_table(beliefs, faults, seed),
        "position": position_effects(beliefs),
        "information": information,
        "coverage": coverage(information),
    }
    if isinstance(scores, pd.DataFrame):
        tables |= _person_tables(beliefs, scores)
    else:
        tables |= _rating_tables(beliefs, scores)
    if full:
        # These two load ArviZ and SciPy.
        from setcat_bayes.diagnostics.loo import leave_one_out
        from setcat_bayes.diagnostics.sampling import sampling_table

        tables["curves"], checks = curves.predictive_check(beliefs)
        statistics = statistics.join(checks)
        tables["dif"] = dif_table(beliefs)
        tables["loo"] = leave_one_out(beliefs)
        tables["sampling"] = None if posterior is None else sampling_table(posterior)
    made = {name: table for name, table in tables.items() if table is not None}
    made["items"] = _item_table(bank, statistics, faults, made)
    return Diagnostics({name: made[name] for name in TABLE_NAMES if name in made})


def _dependence_table(beliefs: Beliefs, faults: dict[str, Mask], seed: int | None) -> pd.DataFrame:
    """Beside an erratic item, the rest of a short test seem dependent: test those alone."""
    answers, rng = beliefs.answers, np.random.default_rng(seed)
    table, ids = local_dependence(beliefs, rng), pd.Index(answers.bank.items)
    backwards = faults["miskeyed"] | faults["unreversed"]
    sound = ~(backwards | faults["misfit"])[answers.item]
    if sound.all() or not sound.any():
        return table
    among_sound = infer(Answers(answers.bank, answers.responses.select(sound)))
    pairs = table[["item", "partner"]]
    kept = pairs.isin(list(ids[faults["misfit"]])).any(axis=1)
    kept &= ~pairs.isin(list(ids[backwards])).any(axis=1)
    both = pd.concat([table[kept], local_dependence(among_sound, rng)])
    return both.sort_values("z", ascending=False, ignore_index=True)


def _item_table(
    bank: Bank, statistics: pd.DataFrame, faults: dict[str, Mask], tables: Tables
) -> pd.DataFrame:
    ids = pd.Index(bank.items)
    # An item that runs backwards fails every other check too, and needs only its key mended.
    forwards = ~(faults["miskeyed"] | faults["unreversed"])
    if "curve_p" in statistics:
        off_curve = discoveries(statistics["curve_p"].to_numpy())
        off_curve &= statistics["curve_rmsd"].to_numpy() >= curves.LEAST_RMSD
        faults["misfit"] |= off_curve & forwards & ~faults["weak"]
    faulty = np.logical_or.reduce(list(faults.values()))
    pairs = tables["dependence"][tables["dependence"]["dependent"]]
    faults["dependent"] = ids.isin([*pairs["item"], *pairs["partner"]])
    if "dif" in tables:
        faults["dif"] = ids.isin(tables["dif"].loc[tables["dif"]["flagged"], "item"]) & forwards
    drop = to_drop(ids, faulty, statistics["item_ability"].to_numpy(), pairs, tables.get("dif"))
    return finished(bank.item_summary, statistics.assign(drop=drop).set_index(ids), faults)


def _person_tables(beliefs: Beliefs, persons: pd.DataFrame) -> Tables:
    table = finished(persons, *person_findings(beliefs))
    answered = table[table["infit"].notna()]
    measures = [(d, answered[d], answered[f"{d}_sd"]) for d in beliefs.answers.bank.dimensions]
    return {"persons": table, "reliability": separation_table("dimension", measures)}


def _rating_tables(beliefs: Beliefs, scores: "RatingScores") -> Tables:
    ratees = finished(scores.ratees, *ratee_findings(beliefs))
    raters = finished(scores.raters, *rater_findings(beliefs))
    rated, rating = ratees[ratees["infit"].notna()], raters[raters["infit"].notna()]
    measures = [
        ("ratee", rated["theta"], rated["theta_sd"]),
        ("rater", rating["gamma"], rating["gamma_sd"]),
        *bank_measures(beliefs.answers.bank),
    ]
    return {
        "ratees": ratees,
        "raters": raters,
        "reliability": separation_table("facet", measures),
        "variance": variance_components(beliefs),
        "network": network_table(beliefs),
    }
