"""The likelihood of test answers with people integrated out."""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.calibration.kernels.lanes import WIDTH, add_to_rows, sum_rows
from setcat_bayes.calibration.kernels.propagation import BLOCK, add_remainder, propagate
from setcat_bayes.irt.vectorised import FAST, fill_curves, with_guessing
from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Indices = NDArray[np.int64]

REACH = 5.0  # population SDs that a grid spans on either side
_FLUSH = 32 * BLOCK  # people whose counts single precision adds up safely


@kernel()
def _grids(means: Floats, covariances: Floats, n_dims: int, n_nodes: int) -> Singles:
    grid = np.empty((n_dims, n_nodes), np.float32)
    for d in range(n_dims):
        low, high, variance = np.inf, -np.inf, 0.0
        for n in range(d, len(means), n_dims):
            low, high = min(low, means[n]), max(high, means[n])
        for n in range(d * n_dims + d, len(covariances), n_dims * n_dims):
            variance = max(variance, covariances[n])
        reach = REACH * math.sqrt(variance)
        for q in range(n_nodes):
            grid[d, q] = low - reach + (high - low + 2 * reach) * q / (n_nodes - 1)
    return grid


@kernel(fastmath=FAST)
def _integrate(
    table: Singles,
    grid: Singles,
    means: Floats,
    covariances: Floats,
    people: Indices,
    site_start: Indices,
    cells: NDArray[np.uint32],
    settings: Indices,
    counts: Floats,
    d_means: Floats,
    d_covariances: Floats,
) -> float:
    """Sum everybody's log evidence; add up the expected ``counts`` by table cell and node."""
    n_dims, n_nodes = grid.shape
    likelihood = np.zeros((n_dims, n_nodes, BLOCK), np.float32)
    weight = np.empty((n_dims, n_nodes, BLOCK), np.float32)
    mean, covariance = np.empty((n_dims, BLOCK)), np.empty((n_dims, n_dims, BLOCK))
    precision, pull = np.empty((n_dims, BLOCK)), np.empty((n_dims, BLOCK))
    evidence = np.empty(BLOCK)
    recent = np.zeros(table.shape, np.float32)
    total = 0.0
    for first in range(0, len(people), BLOCK):
        size = min(BLOCK, len(people) - first)
        for d in range(n_dims):
            lanes = likelihood[d]
            for p in range(size):
                site = (first + p) * n_dims + d
                for node in range(0, n_nodes, WIDTH):
                    sum_rows(table, cells, lanes, site_start[site], site_start[site + 1], node, p)
            for p in range(BLOCK):
                person = first + min(p, size - 1)
                mean[d, p] = means[people[person, 0] * n_dims + d]
                for e in range(n_dims):
                    covariance[d, e, p] = covariances[(people[person, 1] * n_dims + d) * n_dims + e]
        propagate(
            likelihood, grid, settings[2], mean, covariance, precision, pull, weight, evidence
        )
        if settings[3]:
            add_remainder(grid, weight, mean, covariance, evidence)
        for p in range(size):
            total += evidence[p]
        for d in range(n_dims):
            lanes = weight[d]
            for p in range(size):
                site = (first + p) * n_dims + d
                for node in range(0, n_nodes, WIDTH):
                    add_to_rows(
                        recent, cells, lanes, site_start[site], site_start[site + 1], node, p
                    )
                pull[d, p] -= precision[d, p] * mean[d, p]
                d_means[people[first + p, 0] * n_dims + d] += pull[d, p]
        for p in range(size):
            for d in range(n_dims):
                place = (people[first + p, 1] * n_dims + d) * n_dims
                d_covariances[place + d] -= 0.5 * precision[d, p]
                for e in range(n_dims):
                    both = precision[d, p] * covariance[d, e, p] * precision[e, p]
                    d_covariances[place + e] += 0.5 * (pull[d, p] * pull[e, p] + both)
        if (first + BLOCK) % _FLUSH == 0 or first + size == len(people):
            for cell in range(len(table)):
                for q in range(n_nodes):
                    counts[cell, q] += recent[cell, q]
                    recent[cell, q] = 0.0
    return total


@kernel(fastmath=FAST)
def marginal_answers_logp(
    slopes: Floats,
    intercepts: Floats,
    guessing: Floats,
    position_effect: Floats,
    means: Floats,
    covariances: Floats,
    curves: Indices,
    curve_position: Floats,
    people: Indices,
    site_start: Indices,
    cells: NDArray[np.uint32],
    settings: Indices,
    active: Indices,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """The log likelihood and its gradients in the first six arguments, all flat.

    A curve is an item at one position: (item, dimension, categories, first cell). A cell is one
    category of a curve, and ``cells`` lists the answers by person and dimension. ``people`` gives
    each person's rows of ``means`` and ``covariances``. ``settings`` is (dimensions, nodes, sweeps,
    whether to add the remainder).
    """
    value = np.zeros(1)
    d_slopes, d_intercepts = np.zeros(len(slopes)), np.zeros(len(intercepts))
    d_guessing, d_position = np.zeros(len(guessing)), np.zeros(1)
    d_means, d_covariances = np.zeros(len(means)), np.zeros(len(covariances))
    results = value, d_slopes, d_intercepts, d_guessing, d_position, d_means, d_covariances
    if not active[0]:
        return results
    n_nodes, width = settings[1], len(intercepts) // len(slopes)
    grid = _grids(means, covariances, settings[0], n_nodes)
    n_cells = curves[-1, 3] + curves[-1, 2]
    table, probability = np.empty((n_cells, n_nodes), np.float32), np.empty((n_cells, n_nodes))
    eta, normaliser, expected = np.empty(n_nodes), np.empty(n_nodes), np.empty(n_nodes)
    for n in range(len(curves)):
        j, d, n_categories, cell = curves[n, 0], curves[n, 1], curves[n, 2], curves[n, 3]
        row = intercepts[j * width : j * width + n_categories]
        for q in range(n_nodes):
            eta[q] = slopes[j] * grid[d, q] - position_effect[0] * curve_position[n]
        fill_curves(eta, row, probability[cell:], normaliser, expected)
        for k in range(n_categories):
            for q in range(n_nodes):
                table[cell + k, q] = k * eta[q] + row[k] - normaliser[q]
        if guessing[j] > 0.0:
            unlucky = math.log1p(-guessing[j])
            for q in range(n_nodes):
                table[cell, q] += unlucky
                table[cell + 1, q] = with_guessing(probability[cell + 1, q], guessing[j])[0]

    counts = np.zeros((n_cells, n_nodes))
    value[0] = _integrate(
        table, grid, means, covariances, people, site_start, cells, settings,
        counts, d_means, d_covariances,
    )  # fmt: skip

    present = expected
    for n in range(len(curves)):
        j, d, n_categories, cell = curves[n, 0], curves[n, 1], curves[n, 2], curves[n, 3]
        for q in range(n_nodes):
            present[q] = 0.0
        for k in range(n_categories):
            for q in range(n_nodes):
                present[q] += counts[cell + k, q]
        if guessing[j] > 0.0:
            for q in range(n_nodes):
                _, known, slope = with_guessing(probability[cell + 1, q], guessing[j])
                d_guessing[j] += counts[cell + 1, q] * slope - counts[cell, q] / (1 - guessing[j])
                counts[cell + 1, q] *= known
        for k in range(1, n_categories):
            surplus = moment = 0.0
            for q in range(n_nodes):
                residual = counts[cell + k, q] - present[q] * probability[cell + k, q]
                surplus += residual
                moment += residual * grid[d, q]
            d_intercepts[j * width + k] += surplus
            d_slopes[j] += k * moment
            d_position[0] -= k * surplus * curve_position[n]
    return results
