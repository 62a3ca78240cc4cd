"""The tables of ratees and raters: estimates with their counts, fair averages and flags."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.irt.normal import Z_95
from setcat_bayes.irt.response import Floats, probabilities
from setcat_bayes.scoring.rating_tallies import Tallies, score_values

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
    bank: Bank, responses: Responses, ratees: pd.DataFrame, raters: pd.DataFrame
) -> RatingScores:
    """Complete estimates that have one row per id of ``responses.ratee`` and ``.rater``."""
    return tallied_scores(bank, Tallies.of(responses), ratees, raters)


def tallied_scores(
    bank: Bank, tallies: Tallies, ratees: pd.DataFrame, raters: pd.DataFrame
) -> RatingScores:
    """Complete estimates that have the rows of the tallies.

    A fair average is the expected answer over all of the bank's items: for a ratee, from a rater
    of average harshness; for a rater, about an average ratee.
    """
    theta = ratees[["theta", "lower", "upper"]].to_numpy(float)
    rated = tallies.ratees["n_answers"].to_numpy() > 0
    typical = theta[rated, 0].mean() if rated.any() else 0.0
    fair = fair_averages(bank, np.append(theta.T, typical - raters["gamma"].to_numpy(float)))
    average, lower, upper = fair[: theta.size].reshape(3, -1)
    ratees = ratees.assign(fair_average=average, fair_lower=lower, fair_upper=upper)
    raters = raters.assign(fair_average=fair[theta.size :])
    return RatingScores(
        _after_the_id(ratees, tallies.ratees),
        _after_the_id(raters, tallies.raters)[tallies.named].reset_index(drop=True),
        (tallies.groups.description,) if tallies.groups.count > 1 else (),
    )


def _after_the_id(estimates: pd.DataFrame, tally: pd.DataFrame) -> pd.DataFrame:
    parts = tally.iloc[:, :1], estimates.reset_index(drop=True), tally.iloc[:, 1:]
    return pd.concat(parts, axis=1)


def fair_averages(bank: Bank, eta: Floats) -> Floats:
    """The expected answer at each ``eta``, averaged over the bank's items."""
    intercepts, n_items = bank.values.intercepts, len(bank.items)
    seen = np.append(eta[np.isfinite(eta)], 0.0).clip(-50, 50) / _FAIR_STEP
    grid = _FAIR_STEP * np.arange(np.floor(seen.min()), np.ceil(seen.max()) + 1)
    item = np.tile(np.arange(n_items), len(grid))
    p = probabilities(grid.repeat(n_items), item, intercepts, bank.n_categories, np.zeros(n_items))
    values = score_values(bank.scales, intercepts.shape[1])
    expected = p.reshape(len(grid), -1) @ values.ravel() / n_items
    return np.where(np.isnan(eta), np.nan, np.interp(eta, grid, expected))


def normal_summary(name: str, mean: Floats, sd: Floats) -> pd.DataFrame:
    """Estimates with the central 95% interval of a normal distribution."""
    return pd.DataFrame(
        {name: mean, f"{name}_sd": sd, "lower": mean - Z_95 * sd, "upper": mean + Z_95 * sd}
    )
