"""Random numbers as a function of the seed, the session, the step and their purpose.

There is no generator state, so a resumed or replayed session meets the same numbers.
"""

from enum import IntEnum

import numpy as np

from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel
from setcat_bayes.scoring.splitmix import random_bits


class Purpose(IntEnum):
    SCORES = 0
    TOP_N = 1
    ELIGIBILITY = 2
    SYMPSON_HETTER = 3
    AREA = 4
    TIES = 5


class Chance:
    def __init__(self, seed: int) -> None:
        self._key = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) >> 1

    def uniform(self, session: int, step: int, purpose: Purpose, size: int) -> Floats:
        out = np.empty(size)
        _fill_uniform(self._key, session, 8 * step + purpose, out)
        return out


@kernel()
def _fill_uniform(key: int, session: int, stream: int, out: Floats) -> None:
    state = random_bits(random_bits(np.uint64(key) + np.uint64(session)) + np.uint64(stream))
    for i in range(len(out)):
        out[i] = (random_bits(state + np.uint64(i)) >> np.uint64(11)) * 2.0**-53
