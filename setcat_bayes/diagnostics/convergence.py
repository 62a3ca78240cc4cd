"""Rank-normalised R-hat and bulk ESS (Vehtari and others, 2021), for many parameters at once.

ArviZ computes the same one parameter at a time, which is too slow to repeat while sampling.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from setcat_bayes.bank.parameters import Floats
from setcat_bayes.scoring.threads import side_by_side

_AT_ONCE = 64  # parameters


def ess_and_rhat(draws: Floats, workers: int = 1) -> tuple[Floats, Floats]:
    """For draws of shape (chains, draws, parameters). A constant gets NaN."""
    n_chains, n_draws, n_parameters = draws.shape
    half = n_draws // 2
    total = 2 * n_chains * half
    scores = special.ndtri((np.arange(1, total + 1) - 0.375) / (total + 0.25))

    def normalised(values: Floats) -> Floats:
        ranked = np.empty_like(values)
        np.put_along_axis(ranked, values.argsort(axis=1), scores, axis=1)
        return ranked.reshape(len(values), 2 * n_chains, half)

    def measure(columns: NDArray[np.intp]) -> Floats:
        chosen = draws[..., columns]
        halves = np.concatenate([chosen[:, :half], chosen[:, -half:]]).reshape(total, -1).T.copy()
        bulk = normalised(halves)
        tails = normalised(np.abs(halves - np.median(halves, axis=1, keepdims=True)))
        return np.array([_ess(bulk), np.maximum(_rhat(bulk), _rhat(tails))])

    result = np.full((2, n_parameters), np.nan)
    varying = np.flatnonzero(np.ptp(draws, axis=(0, 1)) > 1e-12)
    batches = [varying[n : n + _AT_ONCE] for n in range(0, len(varying), _AT_ONCE)]
    for columns, measures in zip(batches, side_by_side(measure, batches, workers), strict=True):
        result[:, columns] = measures
    return result[0], result[1]


def _variances(chains: Floats) -> tuple[Floats, Floats]:
    """Within chains, and the pooled estimate."""
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (length - 1) / length + chains.mean(axis=2).var(axis=1, ddof=1)


def _rhat(chains: Floats) -> Floats:
    within, pooled = _variances(chains)
    return np.asarray(np.sqrt(pooled / within))


def _ess(chains: Floats) -> Floats:
    """Geyer's initial monotone sequence."""
    length, total = chains.shape[2], chains[0].size
    padded = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(chains - chains.mean(axis=2, keepdims=True), padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = fft.irfft(power, padded)[:, : length - length % 2] / length
    within, pooled = _variances(chains)
    correlation = 1 - (within[:, None] - covariance) / pooled[:, None]
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    used = (pairs > 0).sum(axis=1)
    following = np.pad(correlation, ((0, 0), (0, 1)))[np.arange(len(used)), 2 * used]
    time = 2 * pairs.clip(min=0).sum(axis=1) - 1 + following.clip(min=0)
    return np.asarray(total / np.maximum(time, 1 / np.log10(total)))
