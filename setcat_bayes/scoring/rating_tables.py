"""The tables of ratees and raters: estimates with their counts, fair averages and flags."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank import Bank
from setcat_bayes.data import Components, Factor, Responses, Scale, components
from setcat_bayes.irt.normal import Z_95
from setcat_bayes.irt.response import Floats, Indices, probabilities

_FAIR_STEP = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class RatingScores:
    """The tables of ratees.csv and raters.csv. Anonymous raters have no row."""

    ratees: pd.DataFrame
    raters: pd.DataFrame
    notes: tuple[str, ...] = ()  # what the reader of the scores should know

    def __repr__(self) -> str:
        return "\n".join([self._title(), *self.notes, repr(self.ratees)])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in (self._title(), *self.notes))
        return lines + self.ratees.to_html(index=False, max_rows=20, float_format="{:.2f}".format)

    def _title(self) -> str:
        return f"Scores of {len(self.ratees):,} ratees and {len(self.raters):,} named raters"


def rating_scores(
    bank: Bank,
    responses: Responses,
    ratees: pd.DataFrame,
    raters: pd.DataFrame,
    *,
    groups: Components | None = None,
) -> RatingScores:
    """Complete estimates that have one row per id of ``responses.ratee`` and ``responses.rater``.

    A fair average is the expected answer over all of the bank's items: for a ratee, from a rater
    of average harshness; for a rater, about an average ratee.
    """
    ratee, rater = responses.ratee, responses.rater
    assert ratee is not None and rater is not None
    groups = groups or components(responses)
    assert groups.ratee is not None and groups.rater is not None
    named = ~anonymous_raters(responses)
    pairs = pd.unique(rater.index * len(ratee) + ratee.index)
    values = _score_values(responses.scales)[responses.item.index, responses.category]
    top = responses.category == responses.n_categories[responses.item.index] - 1
    # Without a single named rater nobody could be linked, and a flag on all would say nothing.
    apart = groups.count > 1 and named.any()
    main_is_most = 2 * np.count_nonzero(groups.ratee == 0) > np.count_nonzero(groups.ratee >= 0)

    def counts(people: Factor, group: Indices) -> dict[str, Floats | Indices]:
        total = np.bincount(people.index, values, len(people))
        average = total / np.where(people.counts > 0, people.counts, np.nan)
        return {"n_answers": people.counts, "observed_average": average, "group": group + 1}

    def flags(people: Factor, group: Indices) -> NDArray[np.str_]:
        lowest = np.bincount(people.index, responses.category, len(people)) == 0
        extreme = lowest | (np.bincount(people.index, top, len(people)) == people.counts)
        disconnected = apart & (group >= int(main_is_most))
        words = np.array(["", "extreme", "disconnected", "disconnected extreme", "no_answers"])
        return words[np.where(people.counts == 0, 4, extreme + 2 * disconnected)]

    theta = ratees[["theta", "lower", "upper"]].to_numpy(float)
    typical = theta[ratee.counts > 0, 0].mean() if len(responses) else 0.0
    fair = fair_averages(bank, np.append(theta.T, typical - raters["gamma"].to_numpy(float)))
    fair_ratee, fair_rater = fair[: theta.size].reshape(3, -1), fair[theta.size :]
    ratee_table = pd.DataFrame(
        {"ratee": ratee.ids}
        | {name: column.to_numpy() for name, column in ratees.items()}
        | dict(zip(("fair_average", "fair_lower", "fair_upper"), fair_ratee, strict=True))
        | {"n_raters": np.bincount(pairs % max(len(ratee), 1), minlength=len(ratee))}
        | counts(ratee, groups.ratee)
        | {"flags": flags(ratee, groups.ratee)}
    )
    rater_table = pd.DataFrame(
        {"rater": rater.ids}
        | {name: column.to_numpy() for name, column in raters.items()}
        | {"fair_average": fair_rater}
        | {"n_ratees": np.bincount(pairs // max(len(ratee), 1), minlength=len(rater))}
        | counts(rater, groups.rater)
        | {"flags": flags(rater, groups.rater)}
    )
    notes = (groups.description,) if groups.count > 1 else ()
    return RatingScores(ratee_table, rater_table[named].reset_index(drop=True), notes)


def fair_averages(bank: Bank, eta: Floats) -> Floats:
    """The expected answer at each ``eta``, averaged over the bank's items."""
    intercepts, n_items = bank.values.intercepts, len(bank.items)
    seen = np.append(eta[np.isfinite(eta)], 0.0).clip(-50, 50) / _FAIR_STEP
    grid = _FAIR_STEP * np.arange(np.floor(seen.min()), np.ceil(seen.max()) + 1)
    item = np.tile(np.arange(n_items), len(grid))
    p = probabilities(grid.repeat(n_items), item, intercepts, bank.n_categories, np.zeros(n_items))
    values = _score_values(bank.scales, intercepts.shape[1])
    expected = p.reshape(len(grid), -1) @ values.ravel() / n_items
    return np.where(np.isnan(eta), np.nan, np.interp(eta, grid, expected))


def normal_summary(name: str, mean: Floats, sd: Floats) -> pd.DataFrame:
    """Estimates with the central 95% interval of a normal distribution."""
    return pd.DataFrame(
        {name: mean, f"{name}_sd": sd, "lower": mean - Z_95 * sd, "upper": mean + Z_95 * sd}
    )


def anonymous_raters(responses: Responses) -> NDArray[np.bool_]:
    """Per rater: whether the id is made up."""
    assert responses.rater is not None
    nobody = np.zeros(len(responses.rater), dtype=bool)
    return nobody if responses.anonymous is None else responses.anonymous


def _score_values(scales: tuple[Scale, ...], width: int = 0) -> Floats:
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
