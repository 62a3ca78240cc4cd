"""The vectorised formulas against the scalar ones."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.irt.lanes import (
    ANSWERS_PER_LOGARITHM,
    add_log_probability,
    fill_slope_and_information,
    take_logarithms,
)
from setcat_bayes.irt.response import information, log_probability

ETA = np.linspace(-25, 25, 37)


@st.composite
def answers(draw):
    intercepts = np.array([0.0, *draw(st.lists(st.floats(-8, 8), min_size=1, max_size=6))])
    guessing = draw(st.sampled_from([0.0, 0.2])) if len(intercepts) == 2 else 0.0
    return intercepts, len(intercepts), guessing, draw(st.integers(0, len(intercepts) - 1))


@given(answers())
def test_lanes_agree_with_the_scalar_formulas(answer):
    intercepts, size, guessing, category = answer
    expected = np.array([log_probability(eta, *answer) for eta in ETA])
    lanes = np.array([ETA, 0 * ETA, 1 + 0 * ETA, ETA, ETA])
    add_log_probability(lanes, len(ETA), *answer)
    take_logarithms(lanes, len(ETA))
    assert np.ptp(lanes[1] - expected[:, 0]) < 1e-10

    per_lane = np.repeat(intercepts[:, None], len(ETA), axis=1)
    fill_slope_and_information(lanes, per_lane, size, guessing + 0 * ETA, category)
    np.testing.assert_allclose(lanes[1], expected[:, 1], atol=1e-10)
    np.testing.assert_allclose(lanes[2], [information(eta, *answer[:3]) for eta in ETA], atol=1e-10)


def test_right_answers_far_below_a_tiny_guessing_rate_do_not_overflow():
    lanes = np.array([[-300.0], [0.0], [1.0], [0.0], [0.0]])
    for _ in range(ANSWERS_PER_LOGARITHM):
        add_log_probability(lanes, 1, np.zeros(2), 2, 1e-100, 1)
    take_logarithms(lanes, 1)
    assert -np.inf < lanes[1, 0] < -500
