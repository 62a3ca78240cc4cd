import numpy as np
import pytest

from setcat_bayes.scoring import rating_gaussian
from setcat_bayes.scoring.rating_gaussian import Covariance, Network


@pytest.fixture
def system():
    """Pairs that meet twice, 40 raters, 12 ratees, and a facet that some evaluations lack."""
    rng = np.random.default_rng(1)
    rater, ratee = rng.integers(40, size=100), rng.integers(12, size=100)
    network = Network(200)
    network.add(np.tile(np.arange(100), 2), 100, 1.0)
    network.add(np.tile(rater, 2), 40, -1.0)
    network.add(np.tile(ratee, 2), 12, 1.0)
    network.add(rng.integers(-1, 5, size=200), 5, -1.0)
    network.finish()
    weights, prior = rng.uniform(0.2, 5, 200), rng.uniform(0.5, 2, network.size)
    matrix = network.matrix.toarray()
    return network, weights, prior, np.linalg.inv(matrix.T * weights @ matrix + np.diag(prior))


def test_means_match_a_dense_solution(system):
    network, weights, prior, inverse = system
    right = np.cos(np.arange(network.size))
    assert network.solve(weights, prior, right, 1e-9) == pytest.approx(inverse @ right, abs=1e-6)


@pytest.mark.parametrize(("limit", "tolerance"), [(100, 1e-9), (0, 0.15)])
def test_variances_match_a_dense_inverse(system, monkeypatch, limit, tolerance):
    network, weights, prior, inverse = system
    monkeypatch.setattr(rating_gaussian, "DENSE_LIMIT", limit)
    covariance = Covariance(network, weights, prior, [100, 40])
    assert covariance.diagonal()[100:] == pytest.approx(inverse.diagonal()[100:], rel=tolerance)
    assert covariance.times(np.eye(network.size)) == pytest.approx(inverse, abs=1e-5)
