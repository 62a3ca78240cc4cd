"""A compiled graph is reused for other data and by other processes, never for another model."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from setcat_bayes.calibration.density import Density
from setcat_bayes.calibration.inference import declare
from tests.calibration.cases import ratings

pytestmark = pytest.mark.slow

AGAIN = """
from setcat_bayes.calibration.density import Density
from setcat_bayes.calibration.inference import declare
from setcat_bayes.jit import on_first_compile
from tests.calibration.cases import ratings

model = declare(*ratings())
with on_first_compile(lambda: print("compiled")):
    density = Density(model)
print(repr(density(density.start + 0.1)[1].tolist()))
"""


def test_another_process_loads_the_graph_and_gets_the_same_bits():
    density = Density(declare(*ratings()))
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", AGAIN], cwd=root, text=True)
    assert output.strip() == repr(density(density.start + 0.1)[1].tolist())


def test_a_prior_of_another_width_is_another_graph():
    narrow = {"priors": {"sigma_gamma": {"distribution": "halfnormal", "sigma": 0.5}}}
    usual, changed = (Density(declare(*ratings(spec=spec))) for spec in (None, narrow))
    # At the start sigma_gamma is 1, and its usual prior is halfnormal(2).
    expected = np.log(2 / 0.5) - 0.5 * (1 / 0.5**2 - 1 / 2**2)
    assert changed(changed.start)[0] - usual(usual.start)[0] == pytest.approx(expected)
