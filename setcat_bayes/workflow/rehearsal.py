"""Score and diagnose a toy data set, so that their kernels are compiled and cached.

A first calibration runs this in a second process, while its own model compiles.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.data import read_responses
from setcat_bayes.diagnostics import diagnose
from setcat_bayes.jit import on_first_compile
from setcat_bayes.progress import Progress
from setcat_bayes.scoring import draw_persons, score_persons


@contextmanager
def alongside_compiling(progress: Progress, *, wanted: bool) -> Iterator[None]:
    """Say so if the block has to compile, and then rehearse meanwhile if that is ``wanted``."""
    with ExitStack() as children:

        def begin() -> None:
            progress.say("Compiling for this kind of model; later runs skip this step.")
            if wanted:
                silent = subprocess.DEVNULL
                command = [sys.executable, "-P", "-m", __name__]
                children.enter_context(subprocess.Popen(command, stdout=silent, stderr=silent))

        with on_first_compile(begin):
            yield


def rehearse() -> None:
    rng = np.random.default_rng(0)
    fixed = Bank.from_table(pd.DataFrame({"item": list("abcdef"), "a": 1.0, "b": 0.0}))
    draws = fixed.values.map(lambda part: np.repeat(part[None], 20, axis=0))
    draws.slopes[:] += rng.normal(0, 0.1, draws.slopes.shape)
    described = ("items", "item_models", "scales", "attributes", "dimensions")
    bank = Bank.from_draws(draws, **{name: getattr(fixed, name) for name in described})
    responses = read_responses(pd.DataFrame(rng.integers(0, 2, (80, 6)), columns=list(bank.items)))
    diagnose(bank, responses, score_persons(bank, responses), full=False)
    draw_persons(bank, responses, 1, 0)


if __name__ == "__main__":
    rehearse()
