"""Pairs of items whose answers agree more than ability explains."""

import math

import numpy as np
import pandas as pd

from setcat_bayes.diagnostics.beliefs import Beliefs
from setcat_bayes.diagnostics.significance import upper_tail
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.jit import kernel

LEAST_CORRELATION = 0.2
_FEWEST_SHARED = 20
_FALSE_ALARM = 0.05  # the chance of calling any pair of a sound bank dependent
_MOST_PRODUCTS = 5e8  # past this, a sample of the people is enough


def local_dependence(beliefs: Beliefs, rng: np.random.Generator) -> pd.DataFrame:
    """Each item's most suspect partner: ``item, partner, n, correlation, z, p, dependent``.

    ``correlation`` is Yen's Q3 without its negative bias: the residuals' correlation less what
    sharing an estimate of ability gives. ``p`` allows for the number of pairs examined.
    """
    answers, structure = beliefs.answers, beliefs.structure
    lengths = np.bincount(structure.sitting)
    share = _MOST_PRODUCTS / max((lengths.astype(float) ** 2).sum(), 1.0)
    kept = np.flatnonzero(((rng.random(len(lengths)) < share) & (lengths > 1))[structure.sitting])
    kept = kept[np.argsort(structure.sitting[kept], kind="stable")]
    item, sitting, weight = answers.item[kept], structure.sitting[kept], beliefs.precision[kept]
    solution, prediction = beliefs.solution, beliefs.prediction
    rows = np.column_stack(
        [
            prediction.score[kept],
            prediction.information[kept],
            weight * solution.private[kept],
            weight[:, None] * solution.shared[kept],
        ]
    )
    by_item = np.argsort(item.astype(np.min_scalar_type(answers.n_items)), kind="stable")
    partner, found, examined = _strongest_partners(
        np.ascontiguousarray(rows),
        item,
        sitting,
        structure.cluster[kept],
        np.searchsorted(sitting, np.arange(len(lengths) + 1)),
        by_item,
        np.searchsorted(item[by_item], np.arange(answers.n_items + 1)),
    )
    own, ids = np.arange(answers.n_items), pd.Index(answers.bank.items)
    shown = (partner >= 0) & ((own < partner) | (partner[partner] != own))
    n, correlation, z = found[shown].T
    p = np.minimum(upper_tail(z) * examined, 1.0)
    table = pd.DataFrame(
        {
            "item": ids[shown],
            "partner": ids[partner[shown]],
            "n": n.astype(int),
            "correlation": correlation,
            "z": z,
            "p": p,
            "dependent": (p < _FALSE_ALARM) & (correlation >= LEAST_CORRELATION),
        }
    )
    return table.sort_values("z", ascending=False, ignore_index=True)


@kernel()
def _strongest_partners(
    rows: Floats,
    item: Indices,
    sitting: Indices,
    cluster: Indices,
    sitting_starts: Indices,
    by_item: Indices,
    item_starts: Indices,
) -> tuple[Indices, Floats, int]:
    """One item at a time, so that no table of all pairs is held."""
    n_items, examined = len(item_starts) - 1, 0
    partner, found = np.empty(n_items, dtype=np.int64), np.zeros((n_items, 3))
    sums = np.zeros((n_items, 6))
    for i in range(n_items):
        for place in range(item_starts[i], item_starts[i + 1]):
            n = by_item[place]
            for m in range(sitting_starts[sitting[n]], sitting_starts[sitting[n] + 1]):
                product = rows[n, 0] * rows[m, 0]
                if cluster[n] == cluster[m]:
                    product += rows[n, 2] * rows[m, 2]
                for d in range(3, rows.shape[1]):
                    product += rows[n, d] * rows[m, d]
                j = item[m]
                sums[j, 0] += 1.0
                sums[j, 1] += product
                sums[j, 2] += product * product
                sums[j, 3] += rows[n, 1] * rows[m, 1]
                sums[j, 4] += rows[n, 0] * rows[n, 0]
                sums[j, 5] += rows[m, 0] * rows[m, 0]
        partner[i] = -1
        for j in range(n_items):
            if j != i and sums[j, 0] >= _FEWEST_SHARED:
                examined += 1
                # Two rare answers from one person must not make a pair.
                z = sums[j, 1] / math.sqrt(max(sums[j, 2], sums[j, 3]))
                if partner[i] < 0 or z > found[i, 2]:
                    partner[i] = j
                    found[i, 0] = sums[j, 0]
                    found[i, 1] = min(sums[j, 1] / math.sqrt(sums[j, 4] * sums[j, 5]), 1.0)
                    found[i, 2] = z
            for column in range(6):
                sums[j, column] = 0.0
    return partner, found, examined // 2
