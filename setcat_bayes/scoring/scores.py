"""Scoring a file of answers or ratings against a bank, from reading to tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes import __version__
from setcat_bayes.bank import Bank
from setcat_bayes.data import DataSpec, Responses, Source, read_responses
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.formats import open_table
from setcat_bayes.data.patterns import Names
from setcat_bayes.data.wording import counted, listed
from setcat_bayes.errors import InputError
from setcat_bayes.scoring.options import ScoreOptions
from setcat_bayes.scoring.results import Scores

type Tables = tuple[dict[str, pd.DataFrame], list[str]]


def score(
    bank: Bank | str | Path,
    responses: Source | Responses,
    *,
    persons: Source | None = None,
    data: DataSpec | Mapping[str, Any] | None = None,
    priors: Any = None,
    **options: Any,
) -> Scores:
    """Score people, or ratees and raters, on a bank's scale.

    Parameters
    ----------
    bank, responses, persons
        Objects or paths. Answers are in the bank's own codes.
    data
        How to read the responses: the keys of `DataSpec`.
    method
        For a test ``"eap"`` (the default) or ``"map"``; for ratings ``"bayes"`` or ``"jml"``.
    priors
        For ratings: earlier scores, as a result, a folder or a table.
    plausible_values
        How many to draw per person. Ten, if any of the following is given.
    group
        Columns of ``persons`` whose combinations get means and errors.
    condition
        Further columns that the plausible values should know. By default, all that fit.
    population
        Where the plausible values' priors come from: ``"file"``, the default from 30 people on,
        or ``"bank"``.
    weight, replicate_weights, replication, fay, zones
        The sample's design: the column of weights; the replicates' columns (``"W_FSTR*"``) and
        how they were made; or the columns of jackknife zones and halves.
    seed, workers
        The draws depend on the seed, and not on the number of threads.
    """
    chosen = ScoreOptions.checked(options, "Scoring")
    bank = bank if isinstance(bank, Bank) else Bank.load(bank)
    if not isinstance(responses, Responses):
        responses = _read(bank, responses, persons, DataSpec.of(data), chosen)
    elif persons is not None or data is not None:
        raise InputError("These responses are already read. Pass persons and data when reading.")
    if bank.is_rating != responses.is_rating:
        needs = "rater and ratee" if bank.is_rating else "person"
        raise InputError(
            f"This is {'a rating bank' if bank.is_rating else 'the bank of a test'}, so the "
            f"responses need the columns {needs}. Check the bank, or name those columns."
        )
    method = chosen.method or ("bayes" if bank.is_rating else "eap")
    if bank.is_rating:
        tables, notes = _score_ratings(bank, responses, method, priors, chosen)
    elif priors is not None:
        raise InputError("Earlier scores serve as priors only for ratings.")
    else:
        tables, notes = _score_test(bank, responses, method, chosen)
    given = chosen.model_dump(exclude={"method", "workers"})
    record = {"version": __version__, "bank": bank.digest, "method": method, "options": given}
    return Scores(tables, (*responses.notes, *notes), record)


def _read(
    bank: Bank, source: Source, persons: Source | None, spec: DataSpec, options: ScoreOptions
) -> Responses:
    """Columns of the responses that the bank or the options name are read along with them."""
    regressors = bank.regression.columns if bank.regression else []
    wanted = list(bank.facets)
    if persons is None and not bank.is_rating:
        wanted = [*regressors, *options.group, *(options.condition or ()), *options.zones]
        wanted += [options.weight] if options.weight else []
    if wanted:
        expected = [*wanted, *bank.items, "item", "score"]
        table = open_table(
            source,
            expected=expected,
            encoding=spec.encoding,
            sheet=spec.sheet,
            usual_sheet="responses",
        )
        replicates = map(Names(table.names).matching, options.replicate_weights)
        present = [*filter(table.has, wanted), *(name for names in replicates for name in names)]
        by_key = {header_key(name): name for name in (*spec.facets, *present)}
        spec = spec.model_copy(update={"facets": tuple(by_key.values())})
    responses = read_responses(
        source, persons=persons, spec=spec, scales=bank.scale_of, new_items=False
    )
    if responses.covariates is None:
        return responses
    spelled = {header_key(name): name for name in regressors}
    covariates = responses.covariates.rename(columns=lambda c: spelled.get(header_key(c), c))
    return replace(responses, covariates=covariates)


def _score_ratings(
    bank: Bank, responses: Responses, method: str, priors: Any, options: ScoreOptions
) -> Tables:
    from setcat_bayes.scoring.ratings import score_ratings

    if options.n_plausible_values:
        raise InputError("Plausible values and group means are for tests, not for ratings.")
    scores = score_ratings(bank, responses, method, priors)
    how = "posterior means" if method == "bayes" else "joint maximum likelihood estimates"
    counts = f"{counted(len(scores.ratees), 'ratee')} and {counted(len(scores.raters), 'rater')}"
    summary = f"Scored {counts}: {how}, on the bank's scale."
    return {"ratees": scores.ratees, "raters": scores.raters}, [summary, *scores.notes]


def _score_test(bank: Bank, responses: Responses, method: str, options: ScoreOptions) -> Tables:
    from setcat_bayes.scoring.persons import score_persons

    method = "eap" if method == "bayes" else method
    table = score_persons(bank, responses, estimator=method, workers=options.workers)
    tables, notes = {"persons": table}, _notes_on_persons(bank, responses, method, table)
    if options.n_plausible_values:
        from setcat_bayes.scoring.survey import survey_tables

        more_tables, more_notes = survey_tables(bank, responses, table, options)
        tables, notes = tables | more_tables, notes + more_notes
    return tables, notes


def _notes_on_persons(
    bank: Bank, responses: Responses, method: str, table: pd.DataFrame
) -> list[str]:
    how = "posterior means and SDs (EAP)" if method == "eap" else "posterior modes (MAP)"
    values = "allowing for the bank's uncertainty"
    if method != "eap" or not bank.n_draws:
        values = "with the item values held fixed"
    people = "1 person" if len(table) == 1 else f"{len(table):,} people"
    notes = [f"Scored {people}: {how}, {values}."]
    if bank.regression is not None:
        columns = listed(bank.regression.columns)
        notes.append(
            f"The bank has a regression on {columns}, but there is no persons table, so everyone "
            "has the prior of the whole population."
            if responses.covariates is None
            else f"Each person's prior depends on their {columns}."
        )
    if silent := int((table["n_answers"] == 0).sum()):
        notes.append(f"{silent:,} gave no answer; they keep their prior, flagged no_answers.")
    unplaced = responses.position is None or np.isnan(responses.position).any()
    if bank.values.position_effect is not None and unplaced:
        notes.append(
            "The bank has a position effect. Answers without a position count as given at "
            f"position {bank.position_centre:.3g}."
        )
    return notes
