"""What can be counted of each ratee and rater without any model: answers, averages and flags."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.data import Components, Factor, Responses, Scale, components
from setcat_bayes.irt.response import Floats, Indices

_FLAGS = np.array(["", "extreme", "disconnected", "disconnected extreme", "no_answers"])


@dataclass(frozen=True, eq=False)
class Tallies:
    """A row for each id of the responses, anonymous raters included. The id is the first column."""

    ratees: pd.DataFrame
    raters: pd.DataFrame
    named: NDArray[np.bool_]  # per rater
    groups: Components

    @classmethod
    def of(cls, responses: Responses) -> Self:
        ratee, rater, groups = responses.ratee, responses.rater, components(responses)
        assert ratee is not None and rater is not None
        assert groups.ratee is not None and groups.rater is not None
        named = ~anonymous_raters(responses)
        pairs = np.divmod(pd.unique(rater.index * len(ratee) + ratee.index), max(len(ratee), 1))
        below_top = responses.category < (responses.n_categories - 1)[responses.item.index]
        values = score_values(responses.scales)[responses.item.index, responses.category]
        # Without a single named rater nobody could be linked, and a flag on all would say nothing.
        apart = groups.count > 1 and named.any()
        main_is_most = 2 * np.count_nonzero(groups.ratee == 0) > np.count_nonzero(groups.ratee >= 0)

        def table(
            role: str, people: Factor, other: str, met: Indices, group: Indices
        ) -> pd.DataFrame:
            total, points, n_below_top = (
                np.bincount(people.index, part, len(people))
                for part in (values, responses.category, below_top)
            )
            extreme = (points == 0) | (n_below_top == 0)
            disconnected = apart & (group >= int(main_is_most))
            columns = {
                role: people.ids,
                f"n_{other}s": np.bincount(met, minlength=len(people)),
                "n_answers": people.counts,
                "observed_average": total / np.where(people.counts > 0, people.counts, np.nan),
                "group": group + 1,
                "flags": _FLAGS[np.where(people.counts == 0, 4, extreme + 2 * disconnected)],
            }
            return pd.DataFrame(columns)

        ratees = table("ratee", ratee, "rater", pairs[1], groups.ratee)
        return cls(ratees, table("rater", rater, "ratee", pairs[0], groups.rater), named, groups)


def anonymous_raters(responses: Responses) -> NDArray[np.bool_]:
    """Per rater: whether the id is made up."""
    assert responses.rater is not None
    nobody = np.zeros(len(responses.rater), dtype=bool)
    return nobody if responses.anonymous is None else responses.anonymous


def score_values(scales: tuple[Scale, ...], width: int = 0) -> Floats:
    """The number that each category counts as: ``(items, categories)``.

    Numeric codes count as themselves, in rising order on a reversed item too. Words count from 1,
    and answers that a key scores count as their points.
    """
    values = np.zeros((len(scales), max([width, *(scale.n_categories for scale in scales)])))
    for row, scale in zip(values, scales, strict=True):
        n = scale.n_categories
        if len(scale.codes) != n:
            row[:n] = range(n)
        elif all(isinstance(code, int) for code in scale.codes):
            row[:n] = sorted(scale.codes)
        else:
            row[:n] = range(1, n + 1)
    return values
