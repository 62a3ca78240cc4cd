"""Selection criteria for ability tests. They only score; the selector chooses.

Under the belief ``theta ~ N(m, C)``, an item's predictor is ``g·theta`` plus noise: what is
unknown of its testlet's effect, and of its own parameters. Noise of variance ``s`` turns its
information ``I`` into ``J = I / (1 + I s)``. Then one answer multiplies the determinant of the
precision by ``1 + J g'Cg`` (Segall, 1996) and takes ``J |Cg|² / (1 + J g'Cg)`` off the trace of
``C``. Without testlets and draws, ``g`` is the item's slopes and ``J = I``.
"""

import math

import numpy as np

from setcat_bayes.bank import Bank
from setcat_bayes.cat.progress import RESERVED, Standing
from setcat_bayes.irt.divergence import divergence
from setcat_bayes.irt.response import Floats, Indices, information, mean_step_logits
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.arrays import Items

D_OPTIMAL, A_OPTIMAL, KULLBACK_LEIBLER, MUTUAL_INFORMATION, SD_GAIN = range(5)
CRITERIA = {
    "d-optimal": D_OPTIMAL,
    "a-optimal": A_OPTIMAL,
    "kl": KULLBACK_LEIBLER,
    "mutual-information": MUTUAL_INFORMATION,
}


def parameter_covariances(bank: Bank) -> Floats:
    """Per item, the covariance over the bank's draws of its slopes and its mean step logit."""
    size = len(bank.dimensions) + 1
    if bank.draws is None:
        return np.zeros((0, size, size))
    location = mean_step_logits(bank.draws.intercepts, bank.n_categories)
    draws = np.concatenate([bank.draws.slopes, location[..., None]], axis=-1).swapaxes(0, 1)
    deviations = draws - draws.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(deviations.swapaxes(1, 2) @ deviations / draws.shape[1])


@kernel()
def score_items(
    criterion: int,
    items: Items,
    doubts: Floats,
    position: float,
    belief: Floats,
    testlets: Indices,
    effects: Floats,
    standing: Standing,
) -> Floats:
    """The score of each item that may be chosen, at a position counted from the bank's centre."""
    n_items, size = items.slopes.shape
    scores, direction = np.zeros(n_items), np.empty(size)
    work = np.empty((3, items.intercepts.shape[1]))
    for j in range(n_items):
        if standing[j] >= RESERVED:
            continue
        eta, noise, total = -items.position_effect * position, 0.0, 0.0
        for d in range(size):
            direction[d] = items.slopes[j, d]
            total += direction[d]
        if items.testlet[j] >= 0:
            loading = total * items.testlet_sd[items.testlet[j]]
            noise = loading * loading
            for t in range(len(testlets)):
                if testlets[t] == items.testlet[j]:
                    eta += loading * effects[t, size]
                    noise *= effects[t, size + 1]
                    for d in range(size):
                        direction[d] += loading * effects[t, d]
        if len(doubts):
            noise += doubts[j, size, size]
            for d in range(size):
                if doubts[j, d, d] > 0.0:
                    noise += 2.0 * belief[0, d] * doubts[j, d, size]
                    for e in range(size):
                        noise += doubts[j, d, e] * (belief[0, d] * belief[0, e] + belief[1 + d, e])
        variance = squares = 0.0
        for d in range(size):
            eta += direction[d] * belief[0, d]
            reach = 0.0
            for e in range(size):
                reach += belief[1 + d, e] * direction[e]
            variance += direction[d] * reach
            squares += reach * reach
        if criterion in (KULLBACK_LEIBLER, MUTUAL_INFORMATION):
            scores[j] = divergence(
                criterion == MUTUAL_INFORMATION, eta, max(variance, 0.0), max(noise, 0.0),
                items.intercepts[j], items.n_categories[j], items.guessing[j], work,
            )  # fmt: skip
            continue
        worth = information(eta, items.intercepts[j], items.n_categories[j], items.guessing[j])
        worth /= 1.0 + worth * noise
        if criterion == D_OPTIMAL:
            scores[j] = worth * variance
        elif criterion == A_OPTIMAL:
            scores[j] = worth * squares / (1.0 + worth * variance)
        else:
            for d in range(size):
                reach, before = 0.0, belief[1 + d, d]
                for e in range(size):
                    reach += belief[1 + d, e] * direction[e]
                after = before - worth * reach * reach / (1.0 + worth * variance)
                scores[j] = max(scores[j], math.sqrt(before) - math.sqrt(after))
    return scores
