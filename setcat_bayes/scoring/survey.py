"""Plausible values and group means for the people of one file: what to condition on, and why."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank import Bank, Regression
from setcat_bayes.bank.population import MAX_TERMS, as_levels
from setcat_bayes.data import Responses
from setcat_bayes.data.cells import header_key
from setcat_bayes.data.limits import MAX_CELLS, require_within
from setcat_bayes.data.wording import listed
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats
from setcat_bayes.scoring.arrays import bank_places
from setcat_bayes.scoring.conditioning import Cohort
from setcat_bayes.scoring.draws import draw_persons
from setcat_bayes.scoring.groups import BLANK, Groups, group_statistics
from setcat_bayes.scoring.options import ScoreOptions
from setcat_bayes.scoring.weights import Weights, named_columns

FEWEST_FOR_A_COHORT = 30
_PLAUSIBLE_VALUE = re.compile(r"(^|_)pv\d", re.IGNORECASE)
_TOO_CLOSE = 0.9  # a correlation with the scores that other measures hardly reach
_PEOPLE_PER_LEVEL = 5
# Ten sets leave visible noise in group means and their errors, so smaller jobs get more.
_SETS_FOR_GROUPS, _WORK_FOR_GROUPS = 50, 25_000_000
# Columns that nobody asked for are conditioned on within these limits.
_MOST_LEVELS, _MOST_TERMS, _PEOPLE_PER_TERM, _MOST_CELLS = 60, 200, 10, 50_000_000


def survey_tables(
    bank: Bank, responses: Responses, scores: pd.DataFrame, options: ScoreOptions
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables ``plausible_values`` and ``groups``, and notes on how they were made."""
    assert responses.person is not None
    person, n = responses.person, options.n_plausible_values
    require_within("The output", n * len(person) * len(bank.dimensions), MAX_CELLS, "values")
    covariates = responses.covariates
    covariates = pd.DataFrame(index=person.ids) if covariates is None else covariates
    weights = Weights.of(covariates, options)
    groups = Groups.of(covariates, named_columns(covariates, options.group))
    weight = weights.full * (person.counts > 0)

    asked = options.wants_groups or options.condition is not None
    enough = asked or np.count_nonzero(weight) >= FEWEST_FOR_A_COHORT
    cohort, notes = None, ["Plausible values take their priors from the bank's population."]
    if (options.population or ("file" if enough else "bank")) == "file":
        if not weight.any():
            raise InputError("Nobody with a weight answered, so there is no population to learn.")
        others = covariates.drop(columns=[*groups.labels.columns, *weights.columns])
        named = named_columns(covariates, options.condition or ())
        wanted = [*named, *(bank.regression.columns if bank.regression else [])]
        offered = others.columns.difference(wanted, sort=False) if options.condition is None else []
        circular = _made_from_the_answers(bank, others[offered], scores)
        design, used, skipped = _conditioning(
            others, wanted, [name for name in offered if name not in circular]
        )
        cohort, known = Cohort(groups.index, design, weight), [*groups.labels.columns, *used]
        given = f", given {listed(known, 30)}" if known else ""
        notes = [f"Plausible values take their priors from the people in this file{given}."]
        if circular:
            notes.append(
                f"They are not conditioned on {listed(circular)}, which look like these answers "
                "or scores made from them. If they are not, name them with --condition."
            )
        if skipped:
            notes.append(
                f"They are not conditioned on {listed(skipped)}, which have too many values for "
                "this sample, so differences by these will shrink. Name them with --condition."
            )
    sets = n
    if options.wants_groups and options.plausible_values is None:
        work = int(responses.item.counts @ responses.n_categories)
        work += len(person) * len(bank.dimensions) ** 2
        sets = max(n, min(_SETS_FOR_GROUPS, _WORK_FOR_GROUPS // work))
    if sets > n:
        notes.append(f"Group means use {sets} sets of plausible values; the first {n} are kept.")
    draws = draw_persons(
        bank, responses, sets, options.seed, cohort=cohort, workers=options.workers
    )
    tables = {"plausible_values": replace(draws, theta=draws.theta[:n]).table()}
    if n > 1 and (cohort or options.wants_groups):
        tables["groups"] = group_statistics(draws, groups, weights, _measured(bank, responses))
        notes.append(weights.description)
        if tables["groups"]["mean_se"].isna().any():
            notes.append(
                "An error is blank where a group has one person, no answer on the dimension, or "
                "no weight in some replicate."
            )
    return tables, notes


def _made_from_the_answers(bank: Bank, covariates: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    """Columns that would count the answers twice: items, raw scores, earlier estimates."""
    taken = {header_key(name) for name in (*bank.items, *scores.columns)}
    estimates = scores[list(bank.dimensions)].set_axis(covariates.index)
    estimates = estimates.assign(**{"": estimates.mean(axis=1)})

    def tracks_a_score(name: str) -> bool:
        numbers = pd.to_numeric(covariates[name], errors="coerce").astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            return numbers.count() > 2 and estimates.corrwith(numbers).abs().max() > _TOO_CLOSE

    return [
        name
        for name in covariates.columns
        if header_key(name) in taken or _PLAUSIBLE_VALUE.search(name) or tracks_a_score(name)
    ]


def _conditioning(
    covariates: pd.DataFrame, wanted: list[str], offered: list[str]
) -> tuple[Floats, list[str], list[str]]:
    """The design matrix, the columns in it, and those left out for their size.

    Every offered column is taken that fits, since users may compare by any of them.
    """
    wanted = [name for name in wanted if name in covariates]
    room = min(_MOST_TERMS, len(covariates) // _PEOPLE_PER_TERM, _MOST_CELLS // len(covariates))
    most_named = min(len(covariates) // _PEOPLE_PER_LEVEL, MAX_TERMS // 2)
    chosen, skipped = {}, []
    for name in dict.fromkeys([*wanted, *offered]):
        text = as_levels(covariates[name])
        levels = text.fillna(BLANK).unique()
        if len(levels) < 2:
            continue
        numbers = pd.to_numeric(text.dropna().unique(), errors="coerce").astype(float)
        numeric = len(numbers) > 1 and np.isfinite(numbers).all()
        fits = len(levels) <= min(_MOST_LEVELS, room + 1)
        # Whole numbers may be codes for countries or schools, and levels serve either way.
        coded = fits or (name in wanted and len(levels) <= most_named)
        as_number = numeric and not (coded and (numbers == np.round(numbers)).all())
        if name in wanted or (room > 0 if as_number else fits):
            chosen[name] = text if as_number else "level " + text.fillna(BLANK)
            room -= 1 if as_number else len(levels) - 1
        else:
            skipped.append(name)
    frame = pd.DataFrame(chosen, index=covariates.index)
    regression = Regression.from_covariates(frame, list(chosen))
    require_within("The conditioning", len(frame) * len(regression.terms), MAX_CELLS, "cells")
    used = [name if name in regression.levels else f"{name} (as a number)" for name in chosen]
    return regression.design(frame)[:, 1:], used, skipped


def _measured(bank: Bank, responses: Responses) -> NDArray[np.bool_]:
    assert responses.person is not None
    loads = (bank.values.slopes != 0)[bank_places(bank, responses)]
    measured = np.zeros((len(responses.person), len(bank.dimensions)), dtype=bool)
    for d, on_dimension in enumerate(loads.T):
        measured[responses.person.index[on_dimension[responses.item.index]], d] = True
    return measured
