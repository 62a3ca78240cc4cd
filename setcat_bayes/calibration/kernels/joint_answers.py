"""The likelihood of test answers given everybody's abilities and testlet effects."""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.vectorised import FAST, fill_curves, with_guessing
from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]
type Places = NDArray[np.uint32]
type Indices = NDArray[np.int64]

RUN = 256  # answers handled at once, so that the scratch rows stay in the fastest cache


@kernel(fastmath=FAST)
def joint_answers_logp(
    slopes: Floats,
    intercepts: Floats,
    guessing: Floats,
    position_effect: Floats,
    abilities: Floats,
    testlet_effects: Floats,
    items: Indices,
    loading_offset: Indices,
    person: Places,
    testlet: Places,
    category: Places,
    position: Floats,
    active: Indices,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """The log likelihood and its gradients in the first six arguments, all flat.

    Answers are sorted by item. A row of ``items`` is (first answer, first loading, categories,
    whether in a testlet), and a last row closes the ranges. ``abilities`` runs by dimension and
    ``loading_offset`` says where each loading's dimension starts in it.
    """
    value = np.zeros(1)
    d_slopes, d_intercepts = np.zeros(len(slopes)), np.zeros(len(intercepts))
    d_guessing, d_position = np.zeros(len(guessing)), np.zeros(1)
    d_abilities, d_testlets = np.zeros(len(abilities)), np.zeros(len(testlet_effects))
    results = value, d_slopes, d_intercepts, d_guessing, d_position, d_abilities, d_testlets
    if not active[0]:
        return results
    width = len(intercepts) // len(guessing)
    probability = np.empty((width, RUN))
    eta, normaliser, residual = np.empty(RUN), np.empty(RUN), np.empty(RUN)
    for j in range(len(guessing)):
        row = intercepts[j * width : j * width + items[j, 2]]
        loadings = range(items[j, 1], items[j + 1, 1])
        slope_sum = 0.0
        for m in loadings:
            slope_sum += slopes[m]
        for first in range(items[j, 0], items[j + 1, 0], RUN):
            size = min(RUN, items[j + 1, 0] - first)
            who, unit = person[first:], testlet[first:]
            score, place = category[first:], position[first:]
            for n in range(size):
                eta[n] = -position_effect[0] * place[n]
            for m in loadings:
                slope, theta = slopes[m], abilities[loading_offset[m] :]
                for n in range(size):
                    eta[n] += slope * theta[who[n]]
            if items[j, 3]:
                for n in range(size):
                    eta[n] += slope_sum * testlet_effects[unit[n]]
            fill_curves(eta[:size], row, probability, normaliser, residual)

            total = 0.0
            if guessing[j] > 0.0:
                unlucky = math.log1p(-guessing[j])
                for n in range(size):
                    lucky, known, d_lucky = with_guessing(probability[1, n], guessing[j])
                    total += lucky if score[n] else unlucky - normaliser[n]
                    d_guessing[j] += d_lucky if score[n] else -1.0 / (1.0 - guessing[j])
                    residual[n] = score[n] * known - probability[1, n]
                    d_intercepts[j * width + 1] += residual[n]
            else:
                for n in range(size):
                    total += score[n] * eta[n] - normaliser[n]
                    residual[n] = score[n] - residual[n]
                for k in range(1, len(row)):
                    seen = foreseen = 0.0
                    for n in range(size):
                        seen += score[n] == k
                        foreseen += probability[k, n]
                    total += seen * row[k]
                    d_intercepts[j * width + k] += seen - foreseen
            value[0] += total

            drift = shared = 0.0
            for n in range(size):
                drift += residual[n] * place[n]
            d_position[0] -= drift
            if items[j, 3]:
                for n in range(size):
                    shared += residual[n] * testlet_effects[unit[n]]
                    d_testlets[unit[n]] += slope_sum * residual[n]
            for m in loadings:
                slope, own = slopes[m], shared
                theta, d_theta = abilities[loading_offset[m] :], d_abilities[loading_offset[m] :]
                for n in range(size):
                    own += residual[n] * theta[who[n]]
                    d_theta[who[n]] += slope * residual[n]
                d_slopes[m] += own
    return results
