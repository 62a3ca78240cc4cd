"""SplitMix64 (Steele, Lea and Flood, 2014): random bits as a pure function of a counter."""

import numpy as np

from setcat_bayes.jit import kernel

STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def random_bits(counter: np.uint64) -> np.uint64:
    counter += STRIDE
    counter = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    counter = (counter ^ (counter >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return counter ^ (counter >> np.uint64(31))
