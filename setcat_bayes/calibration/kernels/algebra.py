"""Small maps between parameters. As kernels they compile once, whatever the model's shape."""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]
type Places = NDArray[np.uint32]


@kernel()
def sparse_product(
    vector: Floats, rows: Places, columns: Places, weights: Floats, like: Floats
) -> Floats:
    """A sparse matrix times ``vector``; the result is as long as ``like``."""
    out = np.zeros(len(like))
    for n in range(len(rows)):
        out[rows[n]] += weights[n] * vector[columns[n]]
    return out


@kernel()
def _vine_factor(partials: Floats) -> Floats:
    size = int(math.sqrt(2 * len(partials))) + 1
    factor = np.zeros((size, size))
    for i in range(size):
        rest = 1.0
        for j in range(i):
            partial = partials[i * (i - 1) // 2 + j]
            factor[i, j] = partial * rest
            rest *= math.sqrt(1.0 - partial * partial)
        factor[i, i] = rest
    return factor


@kernel()
def vine_correlation(partials: Floats) -> Floats:
    """The flat correlation matrix of a C-vine, whose partials fill the lower triangle by rows."""
    factor = _vine_factor(partials)
    size = len(factor)
    out = np.zeros(size * size)
    for i in range(size):
        for j in range(size):
            for k in range(size):
                out[i * size + j] += factor[i, k] * factor[j, k]
        out[i * size + i] = 1.0
    return out


@kernel()
def vine_pullback(partials: Floats, cotangent: Floats) -> Floats:
    """The gradient in the partials, given the gradient in the flat correlation matrix."""
    factor = _vine_factor(partials)
    size = len(factor)
    out = np.zeros(len(partials))
    for i in range(1, size):
        later = rest = 0.0
        for j in range(i, -1, -1):
            slope = 0.0
            for k in range(size):
                if k != i:
                    slope += (cotangent[i * size + k] + cotangent[k * size + i]) * factor[k, j]
            rest += factor[i, j] ** 2
            if j < i:
                place = i * (i - 1) // 2 + j
                partial = partials[place]
                out[place] = slope * math.sqrt(rest) - later * partial / (1.0 - partial * partial)
            later += slope * factor[i, j]
    return out
