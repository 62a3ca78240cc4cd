"""What all the other answers say about each answer.

A residual from a score that includes the answer is too small, most of all in a short test, and
it is correlated with that score. Every check here therefore starts from the belief about an
answer's linear predictor *without that answer*, which makes its predictions honest and its
derivatives those of the marginal likelihood.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from setcat_bayes.diagnostics.answers import Answers
from setcat_bayes.diagnostics.latent import Solution, Structure
from setcat_bayes.diagnostics.quadrature import PREDICTION_FIELDS, linearise, predict
from setcat_bayes.irt.response import Floats

_MOST_SWEEPS = 25
_UNDAMPED_SWEEPS = 8
_LONGEST_STEP = 2.0  # logits
_SETTLED = 1e-3  # the mean squared move of a sweep, in posterior SDs


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction:
    """Each answer, predicted from the others. `quadrature.predict` explains the rows."""

    probabilities: Floats
    expected: Floats
    variance: Floats
    score: Floats
    information: Floats
    spread_score: Floats
    squared_residual: Floats
    model_variance: Floats
    squared_standard_residual: Floats


@dataclass(frozen=True, eq=False)
class Beliefs:
    """The posterior of all latent values at the bank's values, and each answer's factor in it."""

    answers: Answers
    structure: Structure
    offset: Floats
    precision: Floats
    shift: Floats
    solution: Solution

    @cached_property
    def variance_without(self) -> Floats:
        variance = self.solution.variance
        return variance / np.maximum(1 - self.precision * variance, 1e-6)

    @cached_property
    def mean_without(self) -> Floats:
        """The mean of each answer's ``x``, leaving that answer out."""
        mean = self.solution.mean
        return mean - self.variance_without * (self.shift - self.precision * mean)

    @cached_property
    def ability(self) -> Floats:
        """`mean_without` on the scale of ability; for a rating, ``theta - gamma``."""
        slope = self.answers.slope
        return self.mean_without / np.where(slope == 0, 1.0, slope)[self.answers.item]

    @cached_property
    def prediction(self) -> Prediction:
        return self.predict(self.mean_without + self.offset, self.variance_without)

    def predict(self, mean: Floats, variance: Floats) -> Prediction:
        arguments = self.answers.item_arguments(self.answers.bank.values)
        probabilities, rows = predict(mean, variance, *arguments)
        fields = dict(zip(PREDICTION_FIELDS, rows, strict=True))
        return Prediction(probabilities=probabilities, **fields)


def infer(
    answers: Answers,
    structure: Structure | None = None,
    offset: Floats | None = None,
    start: Solution | None = None,
) -> Beliefs:
    """Fit each answer's normal factor to the posterior, and the posterior to the factors."""
    values = answers.bank.values
    structure = structure or answers.structure(values)
    offset = answers.offset(values) if offset is None else offset
    arguments, solution = answers.item_arguments(values), start
    mean = start.mean if start else structure.start
    for sweep in range(_MOST_SWEEPS):
        variance = solution.variance if solution else np.zeros(len(mean))
        _, slope, precision = linearise(mean + offset, variance, *arguments)
        shift = slope + precision * mean
        solution = structure.solve(precision, shift, solution)
        move = solution.mean - mean
        if variance.any() and np.mean(move**2 / (solution.variance + 1e-9)) < _SETTLED:
            break
        damping = 1.0 if sweep < _UNDAMPED_SWEEPS else 0.5
        mean = mean + damping * move.clip(-_LONGEST_STEP, _LONGEST_STEP)
    assert solution is not None
    return Beliefs(answers, structure, offset, precision, shift, solution)
