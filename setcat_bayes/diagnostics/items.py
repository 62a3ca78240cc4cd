"""Item analysis: counts, correlations and fit, and what is wrong with an item by name."""

import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.fit import fit_table, is_noisy
from setcat_bayes.diagnostics.significance import Mask, discoveries, upper_tail
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.diagnostics.uncertainty import draws_of
from setcat_bayes.irt.response import Floats, Indices

WEAK = 0.3  # logits between the top and bottom category, per SD of ability
_SURE = 0.95
_SURELY_NEGATIVE = -2.6  # z of a correlation


def item_statistics(beliefs: Beliefs) -> pd.DataFrame:
    """One row per item of the bank."""
    answers = beliefs.answers
    item, size, score = answers.item, answers.n_items, answers.category.astype(float)
    table = pd.DataFrame(
        {
            "n": answers.item_counts,
            "mean_score": means(item, score, size),
            "item_rest": _item_rest(beliefs),
            "item_ability": correlations(item, score, beliefs.ability, size),
        }
    )
    return table.join(fit_table(beliefs, item, size, people=False))


def item_faults(beliefs: Beliefs, statistics: pd.DataFrame) -> dict[str, Mask]:
    """An item that runs backwards or measures nothing is not also said to misfit."""
    answers, bank = beliefs.answers, beliefs.answers.bank
    answered = answers.item_counts > 0
    # Where slopes are fixed, only the answers can show that an item runs backwards.
    z = statistics["item_ability"].to_numpy() * np.sqrt(answers.item_counts)
    surely_negative = (draws_of(bank).slopes < 0).all(axis=-1, where=bank.values.slopes != 0)
    sloped = bank.values.slopes.any(axis=1)
    backwards = answered & (
        (z < _SURELY_NEGATIVE) | sloped & (surely_negative.mean(axis=0) >= _SURE)
    )
    slopes = bank.values.slopes
    spread = np.sqrt(np.einsum("jd,de,je->j", slopes, bank.values.covariance, slopes))
    flat = (spread * (bank.n_categories - 1) < WEAK) | (slopes <= 0).all(axis=1)
    weak = answered & ~backwards & flat & ~np.isin(bank.item_models, ("rsm", "pcm", "1pl"))
    noisy = discoveries(upper_tail(statistics["fit_z"].to_numpy())) & is_noisy(statistics)
    return {
        "miskeyed": backwards & (bank.n_categories == 2),
        "unreversed": backwards & (bank.n_categories > 2),
        "weak": weak,
        "misfit": noisy & ~backwards & ~weak,
        "no_answers": ~answered,
    }


def correlations(index: Indices, x: Floats, y: Floats, size: int) -> Floats:
    """Pearson's correlation within each value of ``index``."""
    x, y = x - means(index, x, size)[index], y - means(index, y, size)[index]
    scale = np.sqrt(totals(index, x * x, size) * totals(index, y * y, size))
    return ratio(totals(index, x * y, size), np.where(scale < 1e-9, 0.0, scale))


def _item_rest(beliefs: Beliefs) -> Floats:
    """With the share of points won on the sitting's other items of the same dimension."""
    answers = beliefs.answers
    item, score = answers.item, answers.category.astype(float)
    part = beliefs.structure.sitting * len(answers.bank.dimensions) + answers.main_dimension[item]
    top = answers.bank.n_categories[item] - 1.0
    won, possible = np.bincount(part, score)[part] - score, np.bincount(part, top)[part] - top
    has_rest = possible > 0
    rest = won[has_rest] / possible[has_rest]
    return correlations(item[has_rest], score[has_rest], rest, answers.n_items)
