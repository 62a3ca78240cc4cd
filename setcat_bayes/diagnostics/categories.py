"""How each item's categories are used, and whether their thresholds rise."""

import numpy as np
import pandas as pd

from setcat_bayes.bank.conversions import steps_from_intercepts
from setcat_bayes.bank.summary import median_and_spread
from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.diagnostics.uncertainty import draws_of

_SURE = 0.975


def category_use(beliefs: Beliefs) -> pd.DataFrame:
    """One row per item and category.

    ``ability`` is the mean, from their other answers, of those who chose it. ``threshold`` is
    where it overtakes the category below, and ``p_disordered`` the posterior probability that
    this happens before the previous threshold, so that the category below is never the likeliest.
    """
    answers, bank = beliefs.answers, beliefs.answers.bank
    size, width = bank.values.intercepts.shape
    cell = answers.item * width + answers.category
    count = np.bincount(cell, minlength=size * width).reshape(size, width)
    expected = totals(answers.item, beliefs.prediction.probabilities, size)
    draws = draws_of(bank)
    steps = steps_from_intercepts(draws.slopes.sum(axis=-1), draws.intercepts, bank.n_categories)
    median, spread = median_and_spread(steps)
    disordered = (np.diff(draws.intercepts, n=2) > 0).mean(axis=0)

    def from_category(first: int, values: np.ndarray) -> np.ndarray:
        return np.pad(values, ((0, 0), (first, 0)), constant_values=np.nan)

    columns = {
        "n": count,
        "share": ratio(count, answers.item_counts[:, None]),
        "expected_share": ratio(expected, answers.item_counts[:, None]),
        "ability": means(cell, beliefs.ability, size * width).reshape(size, width),
        "threshold": from_category(1, median),
        "threshold_sd": from_category(1, spread),
        "p_disordered": from_category(2, disordered),
    }
    item, category = np.nonzero(np.arange(width) < bank.n_categories[:, None])
    codes = [
        " ".join(str(code) for code, k in bank.scales[j].category_of.items() if k == wanted)
        for j, wanted in zip(item, category, strict=True)
    ]
    table = pd.DataFrame(
        {"item": pd.Index(bank.items)[item], "category": category, "code": codes}
        | {name: values[item, category] for name, values in columns.items()}
    )
    return table.assign(disordered=table["p_disordered"] >= _SURE)
