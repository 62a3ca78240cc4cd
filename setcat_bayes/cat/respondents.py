"""Synthetic people, who answer as a bank's values say that they would."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.bank import Bank
from setcat_bayes.data import Code, Scale
from setcat_bayes.irt.response import Floats, Indices, draw_categories

if TYPE_CHECKING:
    from setcat_bayes.cat.session import Session

type Seed = int | np.random.Generator | np.random.SeedSequence | list[int]


def answer_categories(bank: Bank, eta: Floats, item: Indices, uniform: Floats) -> Indices:
    """`draw_categories` at the bank's values."""
    values = bank.values
    return draw_categories(
        eta, item, uniform, values.intercepts, bank.n_categories, values.guessing
    )


def nearest_code(scale: Scale, category: int) -> Code:
    """A code that scores ``category``, or the next best where a scale leaves that category out."""
    if category not in scale.categories:
        category = min(scale.categories, key=lambda scored: abs(scored - category))
    return scale.code_for(category)


def code_table(bank: Bank) -> NDArray[np.object_]:
    """The answer code of each item (row) and category (column)."""
    codes = np.full(bank.values.intercepts.shape, None, dtype=object)
    for row, scale in zip(codes, bank.scales, strict=True):
        row[: scale.n_categories] = [nearest_code(scale, k) for k in range(scale.n_categories)]
    return codes


def possible_truth(bank: Bank, rng: np.random.Generator) -> Bank:
    """The bank fixed at one of its posterior draws: a world in which it might be used."""
    if bank.draws is None:
        return bank
    chosen = rng.integers(bank.n_draws)
    return replace(bank, values=bank.draws.map(lambda part: part[chosen].copy()), draws=None)


def draw_abilities(
    bank: Bank, n: int, rng: np.random.Generator, mean: float | Floats | None = None
) -> Floats:
    """``(n, dimensions)`` values from the bank's population, or from it moved to ``mean``."""
    deviations = rng.standard_normal((n, len(bank.dimensions)))
    centre = bank.values.mean if mean is None else mean
    return centre + deviations @ np.linalg.cholesky(bank.values.covariance).T


def draw_testlet_effects(bank: Bank, n: int, rng: np.random.Generator) -> Floats:
    """``(n, testlets + 1)`` effects. The last, which single items index by -1, is zero."""
    spreads = bank.values.testlet_sd
    spreads = np.zeros(1) if spreads is None else np.append(spreads, 0.0)
    return rng.standard_normal((n, len(spreads))) * spreads


def position_shift(bank: Bank, position: int | Indices) -> Floats:
    """What a place in the test, counted from 1, adds to the linear predictor."""
    effect = bank.values.position_effect
    return (0.0 if effect is None else -effect) * (np.asarray(position) - bank.position_centre)


class Respondent:
    """One synthetic test taker.

    With the same ``seed``, the same item gets the same answer whichever items came before, so
    two designs can be compared on the same people. For a rating, ``theta`` is the ratee's
    proficiency less the rater's harshness.
    """

    def __init__(self, bank: Bank, theta: float | list[float] | Floats, seed: Seed = 0) -> None:
        rng = np.random.default_rng(seed)
        slopes = bank.values.slopes
        testlets = draw_testlet_effects(bank, 1, rng)[0, bank.item_testlet]
        self._bank = bank
        self._eta = slopes @ np.atleast_1d(theta) + slopes.sum(axis=1) * testlets
        self._uniform = rng.random(len(slopes))
        self._time_noise = rng.standard_normal(len(slopes))
        self._pace = rng.standard_normal()
        self._every_item = np.arange(len(slopes))
        self._categories = answer_categories(bank, self._eta, self._every_item, self._uniform)

    def answer(self, item: str, position: int = 1) -> Code:
        """The answer to ``item`` when it comes at ``position``, in the bank's codes."""
        bank = self._bank
        j = bank.items.index(item)
        category = self._categories[j]
        if bank.values.position_effect is not None:
            one = slice(j, j + 1)
            eta = self._eta[one] + position_shift(bank, position)
            category = answer_categories(bank, eta, self._every_item[one], self._uniform[one])[0]
        return nearest_code(bank.scales[j], category)

    def take[S: "Session"](self, session: S) -> S:
        """Answer until the session ends, skipping new items, of which no truth is known.

        Human-coded answers get their scores afterwards, too late to steer the test.
        """
        position, late = len(session.answers), {}
        while (item := session.next_item()) is not None:
            position += 1
            if item not in self._bank.scale_of:
                session.skip(item)
            elif session.is_human_coded(item):
                late[item] = self.answer(item, position)
                session.answer(item, None, self.seconds(item))
            else:
                session.answer(item, self.answer(item, position), self.seconds(item))
        for item, score in late.items():
            session.code(item, score)
        return session

    def seconds(self, item: str) -> float | None:
        """How long the answer takes; None if the bank has no times."""
        timing = self._bank.timing
        if timing is None:
            return None
        j = self._bank.items.index(item)
        own = timing.residual_sd * self._time_noise[j] - timing.pace_sd * self._pace
        return math.exp(timing.log_seconds[j] + own)
