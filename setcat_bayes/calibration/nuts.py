"""NUTS through nutpie, for just as long as convergence takes.

All chains stop at the same checkpoints while the draws so far are judged, so the result depends on
the seed alone and not on how the threads were scheduled.
"""

import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from setcat_bayes.calibration.chains import Chain, Run
from setcat_bayes.calibration.density import Density, Floats
from setcat_bayes.calibration.gaussian import Gaussian
from setcat_bayes.calibration.spec import Sampling
from setcat_bayes.lazy import postponed
from setcat_bayes.progress import Progress

with postponed("arviz"):  # nutpie needs it only for traces that are not asked for here
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

_STATISTICS = ("diverging", "energy", "logp", "n_steps", "step_size", "depth")
# Margins, so that a check by another program's formulas passes too.
_ESS_MARGIN, _RHAT_MARGIN = 1.02, 2e-4


@dataclass(frozen=True)
class Attempt:
    """How to run the sampler once."""

    tune: int
    target_accept: float
    maxdepth: int = 10
    # The longest step of the integrator that is exact for a Gaussian, if that one is to be used. It
    # would accept any step, even the half turn that only flips a draw's sign.
    gaussian_step: float | None = None
    least_efficiency: float = 0.0  # effective draws a draw, below which it is not worth going on
    tolerated: float = 0.0  # share of the draws that may diverge


# Partly centred, and better still whitened by their Hessian, most posteriors are so near a standard
# normal that a quarter turn of one step or a few gives an almost independent draw. Longer paths
# make means antithetic, which does nothing for the spreads that R-hat also compares.
NORMAL = Attempt(30, 0.6, maxdepth=1, gaussian_step=1.5, least_efficiency=0.15)
WHITENED = Attempt(60, 0.68, maxdepth=2, gaussian_step=0.8, least_efficiency=0.08)
QUICK = Attempt(80, 0.75, maxdepth=3, gaussian_step=0.45, least_efficiency=0.06)
CAREFUL = (Attempt(150, 0.8), Attempt(300, 0.93), Attempt(400, 0.99, tolerated=0.001))
_SMOOTH = 0.3  # the roughness at which three in ten such steps are rejected


def ladder(density: Density, gaussian: Gaussian, rng: np.random.Generator) -> list[Attempt]:
    """The attempts that are worth making, the boldest first."""
    if gaussian.root is None:
        return [QUICK, *CAREFUL]
    normal = gaussian.roughness(density, rng) < _SMOOTH
    return [*[NORMAL] * normal, WHITENED, QUICK, *CAREFUL]


def meets_targets(run: Run, sampling: Sampling) -> bool:
    ess, rhat = run.worst
    return ess >= sampling.min_ess * _ESS_MARGIN and rhat <= sampling.max_rhat - _RHAT_MARGIN


def sample(
    density: Density,
    gaussian: Gaussian,
    sampling: Sampling,
    attempt: Attempt,
    rng: np.random.Generator,
    progress: Progress,
) -> Run:
    """Sample until the targets are met or the budget is spent.

    An attempt that tolerates no divergence gives up at the first checkpoint that shows one.
    """
    most = sampling.max_draws
    length = min(most, max(20, round(2.5 * sampling.min_ess / sampling.chains)))
    with ExitStack() as stack:
        samplers = [
            stack.enter_context(_Sampler(density, gaussian, attempt, most, rng))
            for _ in range(sampling.chains)
        ]
        while True:
            run = _advance(samplers, length, progress)
            run.measure()
            ess, rhat = run.worst
            # The greatest R-hat is about 1 + 9 / ESS, and also sees spreads that mix slowly.
            effective = min(ess, 9 / max(rhat - 1, 1e-9))
            slow = effective < attempt.least_efficiency * np.prod(run.shape)
            diverged = run.divergences and not attempt.tolerated
            if length == most or slow or diverged or meets_targets(run, sampling):
                return run
            shortfall = max(sampling.min_ess / max(ess, 1), (rhat - 1) / (sampling.max_rhat - 1))
            length = min(most, int(length * np.clip(shortfall**0.7, 1.15, 2.0)))


def pilot(
    density: Density, gaussian: Gaussian, rng: np.random.Generator, progress: Progress
) -> Floats:
    """A rough posterior mean from a few draws."""
    attempt, length = Attempt(tune=60, target_accept=0.7, maxdepth=6), 30
    with ExitStack() as stack:
        samplers = [
            stack.enter_context(_Sampler(density, gaussian, attempt, length, rng)) for _ in range(2)
        ]
        run = _advance(samplers, length, progress)
    return np.asarray(sum(chain.total for chain in run.chains) / np.prod(run.shape))


def _advance(samplers: list["_Sampler"], length: int, progress: Progress) -> Run:
    for sampler in samplers:
        sampler.allow(length)
    total = sum(sampler.tune + length for sampler in samplers)
    for sampler in samplers:
        while not sampler.reaches_gate(within=0.2):
            progress.show("Sampling", sum(each.n_seen for each in samplers), total)
    tables = [sampler.statistics() for sampler in samplers]
    statistics = {name: np.array([table[name] for table in tables]) for name in _STATISTICS}
    return Run([sampler.chain for sampler in samplers], statistics)


class _Sampler:
    """One chain of nutpie in the background, held at a gate whenever it is long enough.

    Each chain is a sampler of its own because nutpie does not tell a Python model's chains apart.
    """

    def __init__(
        self,
        density: Density,
        gaussian: Gaussian,
        attempt: Attempt,
        most: int,
        rng: np.random.Generator,
    ) -> None:
        self.chain, self.tune, self.n_seen = Chain(density), attempt.tune, 0
        self._gaussian, self._gate = gaussian, threading.Condition()
        self._limit, self._held, self._closed = 0, False, False
        logp, size = gaussian.whitened(density), len(density)
        model = from_pyfunc(
            size,
            lambda: logp,
            lambda *_: self._record,
            [np.dtype(float)],
            [(1,)],
            ["unused"],  # draws go to the chain's own record
            make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(size),
        )
        self._handle = nutpie.sample(
            model,
            tune=attempt.tune,
            draws=most + 1,
            chains=1,
            seed=int(rng.integers(2**63)),
            target_accept=attempt.target_accept,
            maxdepth=attempt.maxdepth,
            progress_bar=False,
            blocking=False,
            return_raw_trace=True,
            exact_normal_trajectory=attempt.gaussian_step is not None,
            max_step_size=attempt.gaussian_step or np.pi,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._gate:
            self._closed = True
            self._gate.notify_all()
        with suppress(RuntimeError, ValueError):  # a chain that failed has said so already
            self._handle.abort()

    def _record(self, z: Floats) -> dict[str, Floats]:
        if self.n_seen >= self.tune:
            with self._gate:
                while len(self.chain) >= self._limit and not self._closed:
                    self._held = True
                    self._gate.notify_all()
                    self._gate.wait()
            if not self._closed:
                self.chain.add(self._gaussian.point(z))
        self.n_seen += 1
        return {"unused": np.zeros(1)}

    def allow(self, length: int) -> None:
        with self._gate:
            self._limit, self._held = length, False
            self._gate.notify_all()

    def reaches_gate(self, within: float) -> bool:
        with self._gate:
            if self._gate.wait_for(lambda: self._held, within):
                return True
        with suppress(TimeoutError):
            self._handle.wait(timeout=0.001)  # raises whatever the chain has raised
        return False

    def statistics(self) -> dict[str, Any]:
        _, (table,) = self._handle.inspect().get_arrow_trace()
        return {name: table.column(name).to_numpy()[self.tune :] for name in _STATISTICS}
