"""Differential item functioning: items that work differently for equally able groups.

Every group gets its own mean and spread of ability, so a true difference between groups is not
DIF. Each item then gets a shift per group, estimated from the marginal likelihood with a slope
of its own. Items that show DIF keep their shifts while abilities are estimated again, so they
stop distorting the comparison of the rest. The likelihood conditions on no observed score and
drops no answer, which keeps it valid for adaptive tests.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from setcat_bayes.bank import Bank
from setcat_bayes.bank.population import as_levels
from setcat_bayes.data import Responses
from setcat_bayes.diagnostics.answers import Answers
from setcat_bayes.diagnostics.beliefs import Beliefs, infer
from setcat_bayes.diagnostics.significance import Mask, discoveries, two_sided
from setcat_bayes.diagnostics.sums import means, ratio, totals
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices

ALPHA = 0.05
MIN_EFFECT = 0.43  # logits: 1 on the delta scale of ETS, where its category B begins
MOST_GROUPS = 200
FEWEST_ANSWERS = 10  # from one group to one item
_LARGE = 0.64  # 1.5 on that scale: category C
_MIN_SLOPE_EFFECT = 0.3
_SHIFT_PRECISION = 1 / 4.0**2  # keeps a shift finite when a whole group answers alike
_SLOPE_PRECISION = 1 / 0.5**2
_MOST_ROUNDS = 15
_SETTLED = 0.1  # the largest step of a round, in standard errors


def differential_functioning(
    bank: Bank,
    responses: Responses,
    groups: ArrayLike | pd.Series,
    *,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
) -> pd.DataFrame:
    """Compare each group with the others on each item.

    Parameters
    ----------
    groups
        One label per answer, such as ``country[responses.person.index]``. Answers with a
        missing label inform abilities and belong to no group.
    alpha
        The largest chance that a sound item is flagged for uniform DIF.
    min_effect
        The smallest uniform effect worth a flag, in logits. For an item with ``K`` steps it is
        divided by the square root of ``K``, because the shift acts at every step.

    Returns
    -------
    DataFrame
        One row per item and group. ``effect`` is how many logits harder the item is for the
        group than for the others, and ``slope_effect`` how much steeper, as a share of its
        slope. Both are missing where ``estimable`` is false.
    """
    group, names = _numbered(groups, len(responses))
    if not 0 < alpha < 1 or not min_effect >= 0:
        raise InputError(
            f"alpha must be between 0 and 1, and min_effect at least 0; got {alpha}, {min_effect}."
        )
    answers = Answers(bank, responses, group)
    shifts = _Shifts.none(answers, len(names))
    floor = 1 / np.sqrt(bank.n_categories - 1.0)[:, None]
    estimable = _estimable(answers, shifts.count)
    # Two groups make one comparison between them; more make one each.
    compared = estimable.sum(axis=1, keepdims=True)
    comparisons = np.where(compared > 2, compared, 1)

    beliefs, freed = infer(answers), np.zeros(answers.n_items, dtype=bool)
    known = beliefs.offset
    for _ in range(_MOST_ROUNDS):
        offset = known + (shifts.shift * freed[:, None]).ravel()[shifts.cell]
        structure = beliefs.structure.adapted(beliefs.solution)
        beliefs = infer(answers, structure, offset, beliefs.solution)
        (easier, sd), (steeper, steeper_sd), step = shifts.improve(beliefs, known, estimable)
        p = np.minimum(two_sided(easier / sd) * comparisons, 1.0)
        uniform = (p < alpha) & (np.abs(easier) >= min_effect * floor)
        # Freeing by degrees, the plainest first, lets an item recover from its neighbours' DIF.
        plainest = _plainest(np.where(uniform, np.abs(easier / sd), 0.0).max(axis=1), freed)
        if step < _SETTLED and (plainest == freed).all():
            break
        freed = plainest

    slope_p = np.minimum(two_sided(steeper / steeper_sd) * comparisons, 1.0)
    nonuniform = discoveries(slope_p, alpha) & (np.abs(steeper) >= _MIN_SLOPE_EFFECT)
    large = uniform & (np.abs(easier) >= _LARGE * floor)
    sizes = ["not estimable", "large", "moderate"]
    columns = {
        "n": shifts.count,
        "estimable": estimable,
        "effect": -easier,
        "effect_sd": sd,
        "p": p,
        "size": np.select([~estimable, large, uniform], sizes, "negligible"),
        "slope_effect": steeper,
        "slope_effect_sd": steeper_sd,
        "slope_p": slope_p,
        "uniform": uniform,
        "nonuniform": nonuniform,
        "flagged": uniform | nonuniform,
    }
    cells = pd.MultiIndex.from_product([bank.items, names], names=["item", "group"])
    flat = {name: values[:, :-1].ravel() for name, values in columns.items()}
    return pd.DataFrame(flat, index=cells).reset_index()


def _numbered(groups: ArrayLike | pd.Series, n_answers: int) -> tuple[Indices, pd.Index]:
    """Each answer's group, with one number past the last for a missing label, and the names."""
    labels = pd.Series(groups)
    if len(labels) != n_answers:
        raise InputError(
            f"groups has {len(labels):,} labels for {n_answers:,} answers. Give one per answer, "
            "such as country[responses.person.index]."
        )
    group, names = pd.factorize(as_levels(labels), sort=True)
    if not 2 <= len(names) <= MOST_GROUPS:
        raise InputError(f"DIF compares 2 to {MOST_GROUPS} groups, and there are {len(names):,}.")
    return np.where(group < 0, len(names), group).astype(np.int64), names


def _estimable(answers: Answers, count: Indices) -> Mask:
    """A group needs answers to the item, another group that has some, and a second item."""
    enough = count >= FEWEST_ANSWERS
    enough[:, -1] = False
    enough &= enough.sum(axis=1, keepdims=True) > 1
    dimension = answers.main_dimension
    common = totals(dimension, enough.astype(float), len(answers.bank.dimensions))
    return enough & (common[dimension] > 1)


def _plainest(z: Floats, freed: Mask) -> Mask:
    """The items to free next: at most half of all, so that the rest still fix the scale."""
    waiting = z[~freed].max(initial=0.0)
    wanted = (z > 0) & (freed | (z >= 0.5 * waiting))
    rank = np.argsort(np.argsort(-z))
    return wanted & (rank < len(z) // 2)


@dataclass(eq=False)
class _Shifts:
    """``eta + shift[item, group] + slope[item] (eta - its mean)``, by Fisher scoring."""

    cell: Indices
    count: Indices
    shift: Floats
    slope: Floats

    @classmethod
    def none(cls, answers: Answers, n_groups: int) -> "_Shifts":
        assert answers.group is not None
        shape = answers.n_items, n_groups + 1
        cell = answers.item * shape[1] + answers.group
        count = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)
        return cls(cell, count, np.zeros(shape), np.zeros(shape[0]))

    def improve(
        self, beliefs: Beliefs, known: Floats, estimable: Mask
    ) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats], float]:
        """Take one step. Return the contrasts of shifts and of slopes, and the step's size."""
        item, mean = beliefs.answers.item, beliefs.mean_without
        apart = mean - means(item, mean, len(self.slope))[item]
        stretch = 1 + self.slope[item]
        eta = known + mean + self.shift.ravel()[self.cell] + (stretch - 1) * apart
        fit = beliefs.predict(eta, beliefs.variance_without * stretch**2)

        def summed(values: Floats) -> Floats:
            return totals(self.cell, values, self.shift.size).reshape(self.shift.shape)

        score = summed(fit.score) - _SHIFT_PRECISION * self.shift
        weight = summed(fit.information) + _SHIFT_PRECISION
        centre = summed(fit.information * apart) / weight
        # The slope's score and information, less the part that a group's shift can mimic.
        through_spread = np.nan_to_num(ratio(fit.spread_score, stretch))
        slope_score = summed(fit.score * apart + through_spread) - centre * score
        slope_weight = summed(fit.information * apart**2) - centre**2 * weight
        precision = slope_weight.sum(axis=1) + _SLOPE_PRECISION
        slope_step = (slope_score.sum(axis=1) - _SLOPE_PRECISION * self.slope) / precision
        slope_step = slope_step.clip(-0.5, 0.5)
        step = (score / weight - centre * slope_step[:, None]).clip(-1.0, 1.0)
        self.shift, self.slope = self.shift + step, self.slope + slope_step

        easier, variance = _against_the_rest(self.shift, weight, estimable)
        variance += _against_the_rest(centre, weight, estimable)[0] ** 2 / precision[:, None]
        slope_weight = slope_weight + 1e-6
        steeper, noise = _against_the_rest(slope_score / slope_weight, slope_weight, estimable)
        slope = np.maximum(np.abs(1 + self.slope), 0.5)[:, None]
        size = float(np.abs(step * np.sqrt(weight))[estimable].max(initial=0.0))
        return (easier, np.sqrt(variance)), (steeper / slope, np.sqrt(noise) / slope), size


def _against_the_rest(values: Floats, weight: Floats, used: Mask) -> tuple[Floats, Floats]:
    """Each cell less the precision-weighted mean of its row's other cells, and the variance."""
    weight = np.where(used, weight, 0.0)
    rest = np.where(used, weight.sum(axis=1, keepdims=True) - weight, 0.0)
    others = ratio((weight * values).sum(axis=1, keepdims=True) - weight * values, rest)
    return values - others, ratio(weight + rest, weight * rest)
