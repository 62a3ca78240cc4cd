"""Integrate a block of people out, by expectation propagation over one grid per dimension.

With between-item loadings a person's likelihood is a product of one function per dimension. Each
is integrated exactly against the Gaussian summary of the others, so the cost grows with the number
of dimensions and not as a power of it. One dimension is plain quadrature.

People lie along the last axis of every array, which lets all loops vectorise.
"""

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.vectorised import FAST, exp32, log
from setcat_bayes.jit import kernel

type Singles = NDArray[np.float32]
type Floats = NDArray[np.float64]

BLOCK = 128
N_SCRATCH = 7


@kernel(fastmath=FAST)
def _tilt(likelihood: Singles, grid: Singles, weight: Singles, scratch: Singles) -> None:
    """Multiply the likelihood by the cavity; sum the weights and their first two moments."""
    precision, shift, centre, top = scratch[0], scratch[1], scratch[2], scratch[3]
    total, first, second = scratch[4], scratch[5], scratch[6]
    for p in range(BLOCK):
        top[p] = -np.inf
        total[p] = first[p] = second[p] = 0.0
    for q in range(len(grid)):
        node, source, row = grid[q], likelihood[q], weight[q]
        half_square = np.float32(0.5) * node * node
        for p in range(BLOCK):
            row[p] = source[p] + node * shift[p] - half_square * precision[p]
            top[p] = max(top[p], row[p])
    for q in range(len(grid)):
        node, row = grid[q], weight[q]
        for p in range(BLOCK):
            share, gap = exp32(row[p] - top[p]), node - centre[p]
            row[p] = share
            total[p] += share
            first[p] += share * gap
            second[p] += share * gap * gap


@kernel(fastmath=FAST)
def propagate(
    likelihood: Singles,
    grid: Singles,
    sweeps: int,
    mean: Floats,
    covariance: Floats,
    site_precision: Floats,
    site_shift: Floats,
    weight: Singles,
    evidence: Floats,
) -> None:
    """Turn priors (``mean``, ``covariance``) into posteriors, and write each log ``evidence``.

    ``likelihood`` holds logs by (dimension, node, person); ``weight`` gets the marginal posteriors
    in that shape. The sites are the Gaussian stand-ins for the likelihoods.
    """
    n_dims = len(grid)
    scratch = np.empty((N_SCRATCH, BLOCK), np.float32)
    column = np.empty((n_dims, BLOCK))
    moved, narrowed = np.empty(BLOCK), np.empty(BLOCK)
    for p in range(BLOCK):
        evidence[p] = 0.0
    for d in range(n_dims):
        for p in range(BLOCK):
            site_precision[d, p] = site_shift[d, p] = 0.0
    for sweep in range(sweeps):
        last = sweep == sweeps - 1
        for d in range(n_dims):
            spacing = float(grid[d, -1] - grid[d, 0]) / (grid.shape[1] - 1)
            centre, variance = mean[d], covariance[d, d]
            precision, shift = site_precision[d], site_shift[d]
            for p in range(BLOCK):
                scratch[0, p] = 1.0 / variance[p] - precision[p]
                scratch[1, p] = centre[p] / variance[p] - shift[p]
                scratch[2, p] = centre[p]
            _tilt(likelihood[d], grid[d], weight[d], scratch)
            top, total, first, second = scratch[3], scratch[4], scratch[5], scratch[6]
            for p in range(BLOCK):
                moved[p] = first[p] / total[p]
                narrowed[p] = max(second[p] / total[p] - moved[p] ** 2, 0.02 * spacing**2)
            for p in range(BLOCK):
                old, new = 1.0 / variance[p], 1.0 / narrowed[p]
                before, after = centre[p], centre[p] + moved[p]
                # The last sweep swaps each stand-in's normaliser for the true one.
                area = (total[p] * spacing) ** 2 / (2 * np.pi) if last else narrowed[p]
                peak = top[p] if last else 0.5 * after * after * new
                evidence[p] += 0.5 * (log(area * old) - before * before * old) + peak
                precision[p] += new - old
                shift[p] += after * new - before * old
                narrowed[p] -= variance[p]
            for e in range(n_dims):
                for p in range(BLOCK):
                    column[e, p] = covariance[e, d, p] / variance[p]
            for e in range(n_dims):
                for p in range(BLOCK):
                    mean[e, p] += column[e, p] * moved[p]
                for f in range(n_dims):
                    for p in range(BLOCK):
                        covariance[e, f, p] += column[e, p] * column[f, p] * narrowed[p]
            if last:
                for p in range(BLOCK):
                    total[p] = np.float32(1.0) / total[p]
                for q in range(grid.shape[1]):
                    row = weight[d, q]
                    for p in range(BLOCK):
                        row[p] *= total[p]


@kernel(fastmath=FAST)
def add_remainder(
    grid: Singles, weight: Singles, mean: Floats, covariance: Floats, evidence: Floats
) -> None:
    """Add what propagation leaves out, to leading order: Mehler's series over pairs of dimensions
    in the marginals' skewness and kurtosis."""
    n_dims = len(grid)
    skew, kurtosis = np.zeros((n_dims, BLOCK)), np.zeros((n_dims, BLOCK))
    scale = np.empty((n_dims, BLOCK))
    for d in range(n_dims):
        for p in range(BLOCK):
            scale[d, p] = 1.0 / np.sqrt(covariance[d, d, p])
        for q in range(grid.shape[1]):
            node = grid[d, q]
            for p in range(BLOCK):
                z = (node - mean[d, p]) * scale[d, p]
                skew[d, p] += weight[d, q, p] * z * (z * z - 3.0)
                kurtosis[d, p] += weight[d, q, p] * (z * z * (z * z - 6.0) + 3.0)
        for e in range(d):
            for p in range(BLOCK):
                r = covariance[d, e, p] * scale[d, p] * scale[e, p]
                evidence[p] += r**3 * (
                    skew[d, p] * skew[e, p] / 6 + r * kurtosis[d, p] * kurtosis[e, p] / 24
                )
