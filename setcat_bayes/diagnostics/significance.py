"""From test statistics to decisions."""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.response import Floats

type Mask = NDArray[np.bool_]


def upper_tail(z: Floats) -> Floats:
    """The normal probability above ``z``. SciPy takes longer to import than these checks to run."""
    return 0.5 * np.vectorize(math.erfc, otypes=[float])(z / math.sqrt(2))


def two_sided(z: Floats) -> Floats:
    return 2 * upper_tail(np.abs(z))


def discoveries(p: Floats, rate: float = 0.05) -> Mask:
    """Benjamini and Hochberg's rule: at most ``rate`` of what is found is expected to be false."""
    ordered = np.sort(p[~np.isnan(p)])
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return p <= passing.max(initial=-1.0)
