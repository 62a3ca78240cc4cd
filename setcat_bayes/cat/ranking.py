"""Kernels that turn a criterion's scores into a choice."""

import math

from setcat_bayes.cat.progress import OPEN, RESERVED, Mask, Standing
from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel


@kernel()
def best_open(scores: Floats, standing: Standing) -> int:
    """The open item with the highest score; the first in the bank among equals."""
    best = -1
    for j in range(len(scores)):
        if standing[j] == OPEN and (best < 0 or scores[j] > scores[best]):
            best = j
    return best


@kernel()
def fill_merit(scores: Floats, standing: Standing, merit: Floats) -> None:
    """Scale the scores of the items that may be chosen to at most 1; the others get 0."""
    largest = 1e-300
    for j in range(len(merit)):
        usable = j < len(scores) and standing[j] < RESERVED and 0.0 < scores[j] < math.inf
        merit[j] = scores[j] if usable else 0.0
        largest = max(largest, merit[j])
    for j in range(len(merit)):
        merit[j] /= largest


@kernel()
def best_candidate(merit: Floats, tier: Floats, candidates: Mask) -> int:
    """The candidate with the most merit in the highest tier, or -1."""
    best = -1
    for j in range(len(merit)):
        if candidates[j] and (
            best < 0 or tier[j] > tier[best] or (tier[j] == tier[best] and merit[j] > merit[best])
        ):
            best = j
    return best
