"""The standard normal distribution: its central 95%, and expectations under it."""

from statistics import NormalDist

import numpy as np

from setcat_bayes.irt.response import Floats

Z_95 = NormalDist().inv_cdf(0.975)


def normal_rule(n_nodes: int) -> tuple[Floats, Floats]:
    """Gauss–Hermite nodes, and weights that sum to 1."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    return nodes, weights / weights.sum()
