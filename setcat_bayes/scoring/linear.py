"""Small symmetric matrices, in plain loops."""

import math

from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel


@kernel()
def invert(matrix: Floats, out: Floats) -> bool:
    """Write the inverse to ``out``, which may be ``matrix``. False if not positive definite."""
    n = len(matrix)
    for i in range(n):
        for j in range(n):
            out[i, j] = matrix[i, j]
    for k in range(n):
        if not out[k, k] > 0.0:
            return False
        pivot = 1.0 / out[k, k]
        out[k, k] = 1.0
        for j in range(n):
            out[k, j] *= pivot
        for i in range(n):
            if i != k:
                factor = out[i, k]
                out[i, k] = 0.0
                for j in range(n):
                    out[i, j] -= factor * out[k, j]
    return True


@kernel()
def factorise(matrix: Floats) -> bool:
    """Replace the lower triangle by its Cholesky factor. False if not positive definite."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest / matrix[j, j]
            elif rest > 0.0:
                matrix[i, i] = math.sqrt(rest)
            else:
                return False
    return True
