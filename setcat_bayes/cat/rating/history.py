"""A campaign's answers as `Responses`, straight from its history of events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.rating.session import Key
from setcat_bayes.data import Factor, Responses
from setcat_bayes.data.people import anonymous_ids
from setcat_bayes.irt.response import Indices


def as_responses(
    bank: Bank, facets: Sequence[str], keys: Sequence[Key], history: Indices
) -> Responses:
    """``keys`` has one entry per session. A facet's level that was not given is the empty text."""
    events = history.reshape(-1, 3)
    is_answer = events[:, 1] >= 0
    session = events[is_answer, 0]
    rater_ids, ratee_ids, *levels = ([key[n] for key in keys] for n in range(2 + len(facets)))

    rater = _factor(rater_ids)
    nameless = np.flatnonzero(rater.index < 0)
    rater.index[nameless] = len(rater) + np.arange(len(nameless))
    ids = rater.ids.append(anonymous_ids(len(nameless), rater.ids))
    return Responses(
        item=Factor(pd.Index(bank.items), events[is_answer, 1].astype(np.int64)),
        category=events[is_answer, 2].astype(np.int64),
        scales=bank.scales,
        attributes=bank.attributes,
        ratee=_factor(ratee_ids).take(session),
        rater=Factor(ids, rater.index[session]),
        anonymous=np.arange(len(ids)) >= len(rater),
        facets={
            name: _factor(column, blank=True).take(session)
            for name, column in zip(facets, levels, strict=True)
        },
    )


def _factor(ids: Sequence[str | None], *, blank: bool = False) -> Factor:
    factor = Factor.of(pd.array(ids, dtype="str"))
    if blank and (factor.index < 0).any():
        return Factor(factor.ids.insert(0, ""), factor.index + 1)
    return factor
