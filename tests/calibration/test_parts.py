"""The building blocks of the models, each against an independent formula."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from setcat_bayes.calibration.centring import PartlyCentred
from setcat_bayes.calibration.declaration import linear
from setcat_bayes.calibration.kernels.algebra import vine_correlation, vine_pullback
from setcat_bayes.irt import vectorised
from setcat_bayes.irt.response import information, log_probability, probabilities


def numerical_jacobian(function, point, step=1e-6):
    moves = step * np.eye(len(point))
    return np.array([(function(point + m) - function(point - m)) / (2 * step) for m in moves]).T


@given(st.floats(-700, 0), st.floats(1e-300, 1e300))
def test_the_polynomial_exp_and_log(power, number):
    assert vectorised.exp(power) == pytest.approx(np.exp(power), rel=1e-12)
    assert vectorised.log(number) == pytest.approx(np.log(number), rel=1e-12, abs=1e-13)
    single = np.float32(power / 20)
    assert vectorised.exp32(single) == pytest.approx(np.exp(float(single)), rel=1e-5)


@given(st.floats(-8, 8), st.lists(st.floats(-5, 5), min_size=1, max_size=6), st.floats(0, 0.4))
def test_derivatives_and_information_follow_from_the_probabilities(eta, steps, guessing):
    intercepts, size = np.array([0.0, *steps]), len(steps) + 1
    guessing = guessing if size == 2 else 0.0

    def logs(at):
        known = special.softmax(np.arange(size) * at + intercepts)
        return np.log((1 - guessing) * known + guessing * (np.arange(size) == 1))

    slope = (logs(eta + 1e-4) - logs(eta - 1e-4)) / 2e-4
    bend = (2 * logs(eta) - logs(eta + 1e-4) - logs(eta - 1e-4)) / 1e-8
    ours = np.array([log_probability(eta, intercepts, size, guessing, k) for k in range(size)])
    np.testing.assert_allclose(ours.T, [logs(eta), slope, bend], atol=1e-4)
    arrays = (
        np.array([eta]),
        np.array([0]),
        intercepts[None],
        np.array([size]),
        np.array([guessing]),
    )
    np.testing.assert_allclose(probabilities(*arrays)[0], np.exp(logs(eta)), atol=1e-12)
    expected = np.exp(logs(eta)) @ slope**2
    assert information(eta, intercepts, size, guessing) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("size", [2, 3, 6])
def test_the_vine_has_the_lkj_density_and_the_right_gradient(size):
    rng, eta = np.random.default_rng(size), 2.0
    row, column = np.tril_indices(size, -1)
    shape, gaps = eta + (size - 2 - column) / 2, []
    for partials in rng.uniform(-0.9, 0.9, (3, len(row))):
        jacobian = numerical_jacobian(vine_correlation, partials)
        cotangent = rng.normal(size=size * size)
        np.testing.assert_allclose(
            vine_pullback(partials, cotangent), cotangent @ jacobian, atol=1e-7
        )
        ours = stats.beta(shape, shape).logpdf((partials + 1) / 2).sum()
        ours -= np.linalg.slogdet(jacobian[row * size + column])[1]
        matrix = vine_correlation(partials).reshape(size, size)
        gaps.append(ours - (eta - 1) * np.linalg.slogdet(matrix)[1])
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize("unseen_mean", [False, True])
def test_partial_centring_is_a_change_of_variables(unseen_mean):
    rng = np.random.default_rng(0)
    centring = PartlyCentred(
        rng.normal(size=5), np.array([0, 0.1, 1, 9, 80]), unseen_mean=unseen_mean
    )
    z, inputs = pt.dvector(), (pt.constant(0.3, dtype="float64"), pt.constant(1.7, dtype="float64"))
    effects = centring.backward(z, *inputs)
    outputs = [effects, centring.forward(effects, *inputs), centring.log_jac_det(z, *inputs).sum()]
    function, point = pytensor.function([z], outputs, mode="FAST_COMPILE"), rng.normal(size=5)
    _, again, log_determinant = function(point)
    np.testing.assert_allclose(again, point)
    jacobian = numerical_jacobian(lambda at: function(at)[0], point)
    assert log_determinant == pytest.approx(np.linalg.slogdet(jacobian)[1])


def test_a_sparse_product_and_its_gradient():
    rng = np.random.default_rng(0)
    matrix, vector = rng.normal(size=(4, 3)) * (rng.random((4, 3)) < 0.6), rng.normal(size=3)
    x = pt.dvector()
    total = pm.math.sum(linear(matrix, x) ** 2)
    value, gradient = pytensor.function([x], [total, pytensor.grad(total, x)], mode="FAST_COMPILE")(
        vector
    )
    assert value == pytest.approx(((matrix @ vector) ** 2).sum())
    np.testing.assert_allclose(gradient, 2 * matrix.T @ matrix @ vector)
