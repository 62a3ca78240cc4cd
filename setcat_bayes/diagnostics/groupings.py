"""Which groups a calibration compares for DIF."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from setcat_bayes.bank.population import as_levels
from setcat_bayes.data.cells import header_key
from setcat_bayes.diagnostics import dif
from setcat_bayes.diagnostics.beliefs import Beliefs

MOST_GROUPINGS = 5
MOST_LEVELS = 100
_MOST_NUMERIC_LEVELS = 10
_LEAST_GROUP = 20  # people, or evaluations
# These describe how the survey was run, and not who answered.
_DESIGN = re.compile(r"(id)?(book(let)?|form)(id)?|jk(zone|rep)|weight|(tot|sen|hou)wgt|wfst\w+")


def dif_table(beliefs: Beliefs) -> pd.DataFrame | None:
    """DIF for every way of grouping the people; together they share one false-alarm rate."""
    bank, responses = beliefs.answers.bank, beliefs.answers.responses
    found = dict(_groupings(beliefs)) if len(bank.items) > 1 else {}
    modelled = None if bank.regression is None else bank.regression.group
    names = sorted(found, key=lambda name: name != modelled)[:MOST_GROUPINGS]
    if not names:
        return None
    alpha = dif.ALPHA / len(names)
    tables = [dif.differential_functioning(bank, responses, found[by], alpha=alpha) for by in names]
    return pd.concat(tables, keys=names, names=["by"]).reset_index("by").reset_index(drop=True)


def _groupings(beliefs: Beliefs) -> Iterator[tuple[str, pd.Series]]:
    """The covariates and facets that sort people into a few sizeable groups, answer by answer."""
    bank, responses = beliefs.answers.bank, beliefs.answers.responses
    modelled = None if bank.regression is None else bank.regression.group
    columns = [
        (name, pd.Series(facet.ids), facet.index) for name, facet in responses.facets.items()
    ]
    if responses.person is not None and responses.covariates is not None:
        columns += [(str(n), c, responses.person.index) for n, c in responses.covariates.items()]
    sitting = beliefs.structure.sitting
    one_answer_each = np.unique(sitting, return_index=True)[1]
    for name, column, index in columns:
        if name != modelled and _DESIGN.fullmatch(header_key(name)):
            continue
        labels = as_levels(column)
        levels = labels.dropna().unique()
        numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
        is_quantity = numbers.notna().all() and name != modelled and name not in responses.facets
        if is_quantity and (len(levels) > _MOST_NUMERIC_LEVELS or (numbers % 1 != 0).any()):
            continue
        sizes = labels.iloc[index[one_answer_each]].value_counts()
        if len(levels) <= MOST_LEVELS and (sizes >= _LEAST_GROUP).sum() >= 2:
            yield name, labels.iloc[index]
