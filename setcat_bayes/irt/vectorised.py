"""One item at many values of ``eta``, in loops that compile to SIMD instructions.

The C library's ``exp`` and ``log`` take one number at a time; these polynomials take a register.
"""

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
FAST = {"contract", "reassoc", "nsz", "arcp"}
_LOG2 = 0.6931471805599453


@kernel(fastmath={"contract"})
def exp(x: float) -> float:
    """``exp(x)`` for ``x <= 0``, to 13 digits."""
    x = -700.0 if x < -700.0 else x
    power = np.floor(x * (1 / _LOG2) + 0.5)
    r = x - power * _LOG2
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    # Adding 2^52 leaves the biased exponent in the low bits.
    bits = np.float64(power + (2.0**52 + 1023)).view(np.int64) << 52
    return series * np.int64(bits).view(np.float64)


@kernel(fastmath={"contract"})
def exp32(x: np.float32) -> np.float32:
    """``exp(x)`` for ``x <= 0`` in single precision, which fills twice the lanes."""
    f = np.float32
    x = f(-40.0) if x < f(-40.0) else x
    power = np.floor(x * f(1 / _LOG2) + f(0.5))
    r = x - power * f(_LOG2)
    tail = f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720))
    series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * tail)))
    bits = f(power + f(2.0**23 + 127)).view(np.int32) << 23
    return series * np.int32(bits).view(np.float32)


@kernel(fastmath={"contract"})
def log(x: float) -> float:
    """``log(x)`` for a positive finite ``x``, to 13 digits."""
    bits = np.float64(x).view(np.uint64)
    biased = (bits + np.uint64(0x00095F619980C433)) >> np.uint64(52)  # mantissa in [√½, √2)
    mantissa = np.uint64(bits - ((biased - np.uint64(1023)) << np.uint64(52))).view(np.float64)
    power = np.uint64(biased | np.uint64(0x4330000000000000)).view(np.float64) - (2.0**52 + 1023)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15)))
    return power * _LOG2 + 2 * s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


@kernel(fastmath=FAST)
def fill_curves(
    eta: Floats, intercepts: Floats, probability: Floats, normaliser: Floats, expected: Floats
) -> None:
    """Write ``probability[k, n]``, the log normaliser and the expected category at ``eta[n]``.

    ``intercepts`` holds exactly the item's categories. Guessing is left out.
    """
    size = len(eta)
    lowest = probability[0]
    for n in range(size):
        normaliser[n] = 0.0
    for k in range(1, len(intercepts)):
        intercept = intercepts[k]
        for n in range(size):
            normaliser[n] = max(normaliser[n], k * eta[n] + intercept)
    for n in range(size):  # `expected` serves for the sum of the weights at first
        expected[n] = lowest[n] = exp(-normaliser[n])
    for k in range(1, len(intercepts)):
        intercept, row = intercepts[k], probability[k]
        for n in range(size):
            row[n] = exp(k * eta[n] + intercept - normaliser[n])
            expected[n] += row[n]
    for n in range(size):
        normaliser[n] += log(expected[n])
        expected[n] = 1.0 / expected[n]
    for k in range(len(intercepts)):
        row = probability[k]
        for n in range(size):
            row[n] *= expected[n]
    for n in range(size):
        expected[n] = 0.0
    for k in range(1, len(intercepts)):
        row = probability[k]
        for n in range(size):
            expected[n] += k * row[n]


@kernel(fastmath=FAST)
def with_guessing(known: float, guessing: float) -> tuple[float, float, float]:
    """For a right answer: its log probability, the chance that it was no guess, and the
    derivative of the first in ``guessing``."""
    right = known + guessing * (1.0 - known)
    return log(right), known / right, (1.0 - known) / right
