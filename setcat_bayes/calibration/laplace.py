"""Draws from a Gaussian at the marginal mode, and its check against the true density."""

from dataclasses import dataclass, replace

import numpy as np

from setcat_bayes.calibration.chains import Chain, Run
from setcat_bayes.calibration.density import Density, Floats
from setcat_bayes.calibration.gaussian import Gaussian, on_all_cores
from setcat_bayes.calibration.priors import ITEM_HYPERPARAMETERS

MEAN_TOLERANCE, SD_TOLERANCE = 0.25, 0.15
_N_DRAWS = 2000
_RECENTRING_PAIRS = (8, 16, 32)
_CHECK_DRAWS = (128, 400, 600)
_TURNS, _KICKS = 2, 2


@dataclass(frozen=True)
class Errors:
    """The worst error of a mean, in posterior SDs, and the worst relative error of an SD."""

    mean_error: float
    sd_error: float

    def within(self, share: float = 1.0) -> bool:
        return self.mean_error <= share * MEAN_TOLERANCE and self.sd_error <= share * SD_TOLERANCE


def _antithetic(rng: np.random.Generator, n_pairs: int, size: int) -> Floats:
    z = rng.standard_normal((n_pairs, size))
    return np.vstack([z, -z])


def approximate(
    density: Density, gaussian: Gaussian, rng: np.random.Generator
) -> tuple[Gaussian, Errors]:
    """Improve the Gaussian at the mode, and measure it against the true density.

    The last measurement uses draws that played no part in the improvement.
    """
    with np.errstate(all="ignore"):
        gaussian = _towards_mean(density, gaussian, rng)
        for n_draws in _CHECK_DRAWS:
            true, approximated = _carried(density, gaussian, n_draws, rng)
            errors = _errors(density, true, approximated)
            if errors.within(0.6) or not errors.within(4.0) or n_draws == _CHECK_DRAWS[-1]:
                break
            gaussian = replace(
                gaussian,
                centre=gaussian.centre + true.mean(axis=0) - approximated.mean(axis=0),
                scale=gaussian.scale * true.std(axis=0) / approximated.std(axis=0),
            )
    return gaussian, errors


def _towards_mean(density: Density, gaussian: Gaussian, rng: np.random.Generator) -> Gaussian:
    """Move the Gaussian to where the true gradient averages zero over it.

    A skewed posterior's mode is off its mean, and over many items those small gaps add up.
    """

    def gradient(z: Floats) -> Floats:
        return gaussian.whitened(density)(z)[1]

    for n_pairs in _RECENTRING_PAIRS:
        step = on_all_cores(gradient, list(_antithetic(rng, n_pairs, len(density)))).mean(axis=0)
        gaussian = replace(gaussian, centre=gaussian.point(np.nan_to_num(step).clip(-1, 1)))
    return gaussian


def _carried(
    density: Density, gaussian: Gaussian, n_draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Paired draws from the true posterior and from the Gaussian.

    A quarter turn of Hamiltonian dynamics carries a draw to its momentum if the Gaussian is exact,
    and otherwise to a draw from the true posterior, to first order; a second turn adds the next
    order. The two outcomes differ little, so a few hundred pairs measure the error well.
    """
    logp, angle = gaussian.whitened(density), np.pi / 2 / _KICKS
    cosine, sine = np.cos(angle / 2), np.sin(angle / 2)
    stages = [_antithetic(rng, n_draws // 2, len(density)) for _ in range(_TURNS + 1)]

    def carry(n: int) -> Floats:
        z = stages[0][n]
        for momenta in stages[1:]:
            p = momenta[n]
            for _ in range(_KICKS):
                z, p = cosine * z + sine * p, cosine * p - sine * z
                p = p + angle * (logp(z)[1] + z)
                z, p = cosine * z + sine * p, cosine * p - sine * z
        return z

    return gaussian.point(on_all_cores(carry, range(n_draws))), gaussian.point(stages[-1])


def _errors(density: Density, true_points: Floats, approximated_points: Floats) -> Errors:
    true, approximated = (_parameters(density, p) for p in (true_points, approximated_points))
    varying = np.ptp(approximated, axis=0) > 1e-12
    true, approximated = true[:, varying], approximated[:, varying]
    shift = np.abs(approximated.mean(axis=0) - true.mean(axis=0)) / true.std(axis=0)
    stretch = np.abs(approximated.std(axis=0) / true.std(axis=0) - 1)
    worst = np.nan_to_num([shift.max(), stretch.max()], nan=1e6, posinf=1e6)
    return Errors(float(worst[0]), float(worst[1]))


def _parameters(density: Density, points: Floats) -> Floats:
    """All that reaches the bank or the scores, which the items' hyperparameters do not."""
    labelled = _record(density, points[None]).labelled
    wanted = (name for name in labelled if name not in ITEM_HYPERPARAMETERS)
    return np.hstack([labelled[name][1].reshape(len(points), -1) for name in wanted])


def draw(density: Density, gaussian: Gaussian, n_chains: int, rng: np.random.Generator) -> Run:
    """Independent draws, arranged as chains."""
    z = rng.standard_normal((n_chains, _N_DRAWS // n_chains, len(density)))
    run = _record(density, gaussian.point(z))
    run.measure()
    return run


def _record(density: Density, by_chain: Floats) -> Run:
    chains = [Chain(density) for _ in by_chain]
    for chain, points in zip(chains, by_chain, strict=True):
        for point in points:
            chain.add(point.copy())
    return Run(chains)
