"""Whether items get harder, or easier, the later they come."""

import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.significance import two_sided
from setcat_bayes.diagnostics.sums import means, ratio, totals


def position_effects(beliefs: Beliefs) -> pd.DataFrame | None:
    """Logits of difficulty per position, beyond any that the bank already allows for.

    The first row, with no item, is for all items together. ``span`` is the number of positions
    from the first to the last. None if no item was seen in two positions.
    """
    answers, position = beliefs.answers, beliefs.answers.responses.position
    if position is None:
        return None
    known, size = ~np.isnan(position), answers.n_items
    item, position = answers.item[known], position[known]
    late = position - means(item, position, size)[item]
    if not late.any():
        return None
    prediction = beliefs.prediction
    score = totals(item, -late * prediction.score[known], size)
    information = totals(item, late**2 * prediction.information[known], size)
    score, information = np.append(score.sum(), score), np.append(information.sum(), information)
    effect, sd = ratio(score, information), ratio(np.ones(size + 1), np.sqrt(information))
    return pd.DataFrame(
        {
            "item": pd.array([None, *answers.bank.items], dtype="str"),
            "n": np.append(len(item), np.bincount(item, minlength=size)),
            "span": np.ptp(position),
            "effect": effect,
            "effect_sd": sd,
            "p": two_sided(effect / sd),
        }
    )
