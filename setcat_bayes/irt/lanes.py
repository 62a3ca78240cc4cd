"""One answer at many predictors at once: the formulas of `response`, in loops that vectorise.

A lane is a node of a grid, a candidate ability or a draw of the bank. All loops over lanes are
free of library calls, so that the compiler can handle several lanes per instruction.
"""

import math

from setcat_bayes.irt.response import Floats
from setcat_bayes.irt.vectorised import exp
from setcat_bayes.jit import kernel

FUSED = {"contract"}  # allow fused multiply-adds and nothing else
ANSWERS_PER_LOGARITHM = 16  # so many divisors of `add_log_probability` cannot overflow
_FARTHEST_LOGIT = 40.0  # bounds the divisor of a right answer, however rare a guess is


@kernel(fastmath=FUSED)
def add_log_probability(
    lanes: Floats, n: int, intercepts: Floats, n_categories: int, guessing: float, category: int
) -> None:
    """Add one answer to ``n`` log likelihoods, each held as ``lanes[1] - log(lanes[2])``.

    ``lanes[0]`` holds the predictors; rows 3 and 4 are scratch. Keeping the divisor apart saves
    a logarithm per answer. Constants of the answer are left out.
    """
    if n_categories == 2 and category == 1 and guessing > 0.0:
        intercept = intercepts[1]
        for g in range(n):
            logit = lanes[0, g] + intercept
            odds = exp(-min(abs(logit), _FARTHEST_LOGIT))
            correct = 1.0 + guessing * odds if logit > 0.0 else guessing + odds
            lanes[2, g] *= (1.0 + odds) / correct
    elif n_categories == 2:
        intercept, sign = intercepts[1], 2.0 * category - 1.0
        for g in range(n):
            logit = sign * (lanes[0, g] + intercept)
            lanes[1, g] += logit if logit < 0.0 else 0.0
            lanes[2, g] *= 1.0 + exp(-abs(logit))
    else:
        for g in range(n):
            lanes[3, g] = lanes[4, g] = 0.0
        for k in range(1, n_categories):
            intercept = intercepts[k]
            for g in range(n):
                logit = k * lanes[0, g] + intercept
                lanes[3, g] = logit if logit > lanes[3, g] else lanes[3, g]
        for k in range(n_categories):
            intercept = intercepts[k]
            for g in range(n):
                lanes[4, g] += exp(k * lanes[0, g] + intercept - lanes[3, g])
        for g in range(n):
            lanes[1, g] += category * lanes[0, g] - lanes[3, g]
            lanes[2, g] *= lanes[4, g]


@kernel()
def take_logarithms(lanes: Floats, n: int) -> None:
    """Move the divisors of `add_log_probability` into the log likelihoods, ``lanes[1]``."""
    for g in range(n):
        lanes[1, g] -= math.log(lanes[2, g])
        lanes[2, g] = 1.0


@kernel(fastmath=FUSED)
def fill_slope_and_information(
    lanes: Floats, intercepts: Floats, n_categories: int, guessing: Floats, category: int
) -> None:
    """Write the derivative of an answer's log probability, and its information, to rows 1 and 2.

    ``lanes[0]`` holds the predictors; rows 3 and 4 are scratch. Each lane has its own item
    values: ``intercepts`` is ``(categories, lanes)``.
    """
    n = len(guessing)
    if n_categories == 2:
        for r in range(n):
            logit = lanes[0, r] + intercepts[1, r]
            odds = exp(-abs(logit))
            lanes[3, r] = (1.0 if logit > 0.0 else odds) / (1.0 + odds)
        for r in range(n):
            p, c = lanes[3, r], guessing[r]
            known = (1.0 - c) * p / (c + (1.0 - c) * p)
            lanes[1, r] = known * (1.0 - p) if category == 1 else -p
            lanes[2, r] = known * p * (1.0 - p)
        return
    for row in range(1, 5):
        for r in range(n):
            lanes[row, r] = 0.0
    for k in range(1, n_categories):
        for r in range(n):
            logit = k * lanes[0, r] + intercepts[k, r]
            lanes[3, r] = logit if logit > lanes[3, r] else lanes[3, r]
    for k in range(n_categories):
        shortfall = float(category - k)
        for r in range(n):
            weight = exp(k * lanes[0, r] + intercepts[k, r] - lanes[3, r])
            lanes[4, r] += weight
            lanes[1, r] += weight * shortfall
            lanes[2, r] += weight * shortfall * shortfall
    for r in range(n):
        share = 1.0 / lanes[4, r]
        lanes[1, r] *= share
        lanes[2, r] = lanes[2, r] * share - lanes[1, r] * lanes[1, r]
