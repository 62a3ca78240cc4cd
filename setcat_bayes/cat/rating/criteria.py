"""Score every item of the pool for an evaluation whose level ``eta`` is roughly known.

Information can have two peaks, so the pool is always scanned. Each scan averages a few rows of a
table.
"""

import math
from functools import cached_property

import numpy as np

from setcat_bayes.cat.progress import Standing
from setcat_bayes.cat.ranking import best_open
from setcat_bayes.irt.curves import Curves
from setcat_bayes.irt.evaluation import NORMAL_NODES, NORMAL_WEIGHTS, locate
from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel

# A narrower belief falls between the table's nodes. It would rank the items as this one does.
_LEAST_VARIANCE = 0.05


class Criteria:
    """Each criterion takes ``eta ~ N(mean, variance)`` and gives one score per item."""

    def __init__(self, curves: Curves) -> None:
        self._curves = curves
        self._shape = curves.probability.shape[1:]
        self.information = curves.information

    def marginal_information(self, mean: float, variance: float) -> Floats:
        """Fisher information about ``mean`` when the spread around it is integrated out."""
        return _marginal_information(self._probability_and_slope, mean, variance, self._shape[1])

    def kullback_leibler(self, mean: float, variance: float) -> Floats:
        """The divergence of the answer at ``mean`` from that at ``eta``, averaged over ``eta``."""
        p = self._average(self._curves.probability, mean, 0.0)
        here = self._average(self._curves.log_probability, mean, 0.0)
        around = self._average(self._curves.log_probability, mean, max(variance, _LEAST_VARIANCE))
        return np.maximum((p * (here - around)).sum(axis=0), 0.0)

    def mutual_information(self, mean: float, variance: float) -> Floats:
        """Between the answer and ``eta``."""
        variance = max(variance, _LEAST_VARIANCE)
        p = self._average(self._curves.probability, mean, variance)
        left = average(self._curves.entropy, mean, variance)
        return np.maximum(-(p * np.log(p)).sum(axis=0) - left, 0.0)

    def _average(self, table: Floats, mean: float, variance: float) -> Floats:
        return average(table.reshape(len(table), -1), mean, variance).reshape(self._shape)

    @cached_property
    def _probability_and_slope(self) -> Floats:
        both = np.concatenate([self._curves.probability, self._curves.slope], axis=1)
        return both.reshape(len(both), -1)


@kernel(fastmath=True)
def average(table: Floats, mean: float, variance: float) -> Floats:
    """The mean over ``eta ~ N(mean, variance)`` of a table with one row per node."""
    out = np.zeros(table.shape[1])
    sd = math.sqrt(variance)
    for q in range(len(NORMAL_NODES) if variance > 0 else 1):
        weight = NORMAL_WEIGHTS[q] if variance > 0 else 1.0
        node, fraction = locate(mean + sd * NORMAL_NODES[q], len(table))
        below, above = np.uint64(node), np.uint64(node + 1)
        for j in range(len(out)):
            out[j] += weight * ((1.0 - fraction) * table[below, j] + fraction * table[above, j])
    return out


@kernel()
def best_on_average(table: Floats, mean: float, variance: float, standing: Standing) -> int:
    return best_open(average(table, mean, variance), standing)


@kernel()
def _marginal_information(table: Floats, mean: float, variance: float, n_items: int) -> Floats:
    both = average(table, mean, variance)
    half = len(both) // 2
    out = np.zeros(n_items)
    for first in range(0, half, n_items):
        probability, slope = both[first:], both[half + first :]
        for j in range(n_items):
            out[j] += slope[j] * slope[j] / probability[j]
    return out
