"""The sampler's changes of coordinates, on densities whose shape is known."""

import numpy as np
import pytest

from setcat_bayes.calibration.gaussian import Gaussian


def normal_with(spreads, rng):
    """A normal density with these spreads along random axes, and its precision."""
    axes = np.linalg.qr(rng.normal(size=(len(spreads), len(spreads))))[0]
    precision = axes / np.square(spreads) @ axes.T
    return (lambda x: (-0.5 * x @ precision @ x, -precision @ x)), precision


def whitened_spreads(gaussian, precision):
    turn = gaussian.point(np.eye(len(precision)))
    return np.linalg.eigvalsh(turn @ precision @ turn.T) ** -0.5


def test_a_few_extreme_directions_are_found_and_evened_out():
    rng = np.random.default_rng(0)
    density, precision = normal_with([9, 4, 0.1, 0.3, *rng.uniform(0.85, 1.2, 296)], rng)
    gaussian = Gaussian(np.zeros(300), np.ones(300)).with_extremes(density, rng)
    spreads = whitened_spreads(gaussian, precision)
    assert len(gaussian.stretch) == 4 and spreads.min() > 0.8 and spreads.max() < 1.25


def test_a_density_without_gradients_leaves_the_coordinates_alone():
    plain = Gaussian(np.zeros(40), np.ones(40))
    found = plain.with_extremes(lambda x: (-np.inf, x * np.nan), np.random.default_rng(0))
    np.testing.assert_array_equal(found.point(np.arange(40.0)), np.arange(40.0))


def test_only_a_whitened_normal_is_smooth():
    rng = np.random.default_rng(1)
    density, precision = normal_with(rng.uniform(0.3, 3, 50), rng)
    plain = Gaussian(np.zeros(50), np.ones(50))
    whitened = plain.with_curvature(density)
    np.testing.assert_allclose(whitened_spreads(whitened, precision), 1, atol=1e-3)
    assert whitened.roughness(density, rng) < 1e-4
    expected = np.square(precision - np.eye(50)).sum()
    assert plain.roughness(density, rng) == pytest.approx(expected, rel=0.4)
