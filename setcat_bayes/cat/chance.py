"""Random numbers as a function of the seed, the session, the step and their purpose.

There is no generator state, so a resumed or replayed session meets the same numbers.
"""

from enum import IntEnum

import numpy as np

from setcat_bayes.irt.response import Floats
from setcat_bayes.jit import kernel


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
def _mix(value: np.uint64) -> np.uint64:
    """The SplitMix64 output function."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel()
def _fill_uniform(key: int, session: int, stream: int, out: Floats) -> None:
    state = _mix(_mix(np.uint64(key) + np.uint64(session)) + np.uint64(stream))
    for i in range(len(out)):
        out[i] = (_mix(state + np.uint64(i)) >> np.uint64(11)) * 2.0**-53
