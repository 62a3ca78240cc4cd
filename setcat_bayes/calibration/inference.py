"""From responses to draws: choose the path, find the posterior, and say whether it is sound."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from setcat_bayes.calibration import laplace, nuts
from setcat_bayes.calibration.ability_model import AbilityModel
from setcat_bayes.calibration.chains import Run
from setcat_bayes.calibration.declaration import Declaration
from setcat_bayes.calibration.density import Density
from setcat_bayes.calibration.gaussian import Gaussian
from setcat_bayes.calibration.quadrature_check import InaccurateError, Quadrature
from setcat_bayes.calibration.rating_model import RatingModel
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError
from setcat_bayes.progress import Progress

# The most parameters for a full Hessian, and the most at which it speeds up NUTS on a test.
HESSIAN_LIMIT, WHITENING_LIMIT = 3000, 1500


@dataclass
class Inference:
    """The draws, and the record that becomes diagnostics.json."""

    declaration: Declaration
    run: Run
    record: dict[str, Any]


def declare(responses: Responses, spec: ModelSpec, *, joint: bool = False) -> Declaration:
    """The model, with its crowd integrated out where that is possible and quicker."""
    path = "joint" if joint else spec.sampling.path
    if responses.ratee is None or responses.rater is None:
        declaration: Declaration = AbilityModel(responses, spec, prefer_marginal=path != "joint")
    else:
        wanted = path == "marginal" or (path == "auto" and _integrating_pays(responses, spec))
        declaration = RatingModel(responses, spec, prefer_marginal=wanted)
    if path == "marginal" and not declaration.marginal:
        raise InputError(
            "The marginal path cannot take testlets, items on several dimensions or a "
            'rater-by-ratee effect. Leave sampling.path at "auto".'
        )
    return declaration


def _integrating_pays(responses: Responses, spec: ModelSpec) -> bool:
    """Whether ratings are fitted sooner with the raters integrated out."""
    assert responses.ratee is not None and responses.rater is not None
    size = len(responses.ratee) + sum(map(len, responses.facets.values()))
    if size + int(responses.n_categories.sum()) > HESSIAN_LIMIT:
        return False
    # Many ratees repay their Hessian only if their posteriors are all but normal.
    well_measured = np.sum(1 / np.maximum(responses.ratee.counts, 1)) <= 5
    few_or_normal = size <= 600 or bool(well_measured)
    return spec.method == "laplace" or (few_or_normal and len(responses.rater) > 2 * size)


def infer(
    responses: Responses,
    spec: ModelSpec,
    progress: Progress,
    declaration: Declaration | None = None,
) -> Inference:
    """Fit the model of ``spec``, or a ``declaration`` that a user may have added to."""
    # Chains are the parallel work; one thread each also keeps sums in one order.
    with threadpool_limits(1):
        fitter = _Fitter(spec, progress)
        model = declaration or declare(responses, spec)
        try:
            return fitter.fit(model)
        except InaccurateError:
            if declaration is not None or spec.sampling.path == "marginal":
                raise InputError(
                    "These data cannot be integrated accurately on the marginal path. "
                    'Calibrate with sampling = {path = "joint"}.'
                ) from None
            fitter.note("Integrating people out is too inexact for these data: sampling them.")
            return fitter.fit(declare(responses, spec, joint=True))


@dataclass
class _Fitter:
    spec: ModelSpec
    progress: Progress
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.spec.seed)
        self.checks: dict[str, Any] = {}

    def note(self, text: str) -> None:
        self.notes.append(text)
        self.progress.say(text)

    def fit(self, declaration: Declaration) -> Inference:
        density, method, self.checks = Density(declaration), self.spec.method, {}
        if not declaration.marginal:
            if method == "laplace":
                self.note("This model has no Laplace approximation: running NUTS instead.")
            return self._result(density, "nuts", *self._sample(density, self._centre(density)))

        self.progress.show("Finding the mode")
        quadrature = Quadrature(density)
        gaussian = quadrature.find_mode(self.rng)
        needed = method == "laplace" or isinstance(declaration, RatingModel)
        if len(density) <= (HESSIAN_LIMIT if needed else WHITENING_LIMIT):
            gaussian = gaussian.with_curvature(density)
        while method == "laplace" and (run := self._approximate(quadrature, gaussian)):
            if not quadrature.adjust_to(run.points):
                return self._result(density, method, run, True, quadrature)
        run, converged = self._sample(density, gaussian, quadrature)
        return self._result(density, "nuts", run, converged, quadrature)

    def _centre(self, density: Density) -> Gaussian:
        """A starting point for joint sampling, with the effects centred near the posterior."""
        gaussian = Gaussian.around(density, density.start)
        if density.declaration.well_centred:
            return gaussian.at_mode(density)
        point = density.recentre(nuts.pilot(density, gaussian, self.rng, self.progress))
        return Gaussian.around(density, point)

    def _approximate(self, quadrature: Quadrature, gaussian: Gaussian) -> Run | None:
        density = quadrature.density
        if gaussian.root is None or quadrature.remainder:
            self.note("The Laplace approximation does not suit these data: running NUTS instead.")
            return None
        self.progress.show("Checking the approximation")
        gaussian, errors = laplace.approximate(density, gaussian, self.rng)
        self.checks["laplace_check"] = asdict(errors)
        if errors.within():
            return laplace.draw(density, gaussian, self.spec.sampling.chains, self.rng)
        self.note(
            f"The Laplace approximation is not good enough (a mean is off by "
            f"{errors.mean_error:.2f} SD and an SD by {errors.sd_error:.0%}; the limits are "
            f"{laplace.MEAN_TOLERANCE} and {laplace.SD_TOLERANCE:.0%}): running NUTS instead."
        )
        return None

    def _sample(
        self, density: Density, gaussian: Gaussian, quadrature: Quadrature | None = None
    ) -> tuple[Run, bool]:
        sampling = self.spec.sampling
        if gaussian.root is None:
            gaussian = gaussian.with_extremes(density, self.rng)
        attempts = nuts.ladder(density, gaussian, self.rng)
        while True:
            attempt = attempts[0]
            run = nuts.sample(density, gaussian, sampling, attempt, self.rng, self.progress)
            calm = run.divergences <= attempt.tolerated * np.prod(run.shape)
            converged = bool(calm and nuts.meets_targets(run, sampling))
            # Even a failed attempt shows how far the draws reach, and it is cheaper to learn early.
            refined = quadrature is not None and quadrature.adjust_to(run.points)
            if not (converged or len(attempts) == 1 or (calm and attempt in nuts.CAREFUL)):
                attempts = [later for later in attempts[1:] if calm or later in nuts.CAREFUL]
                if not calm:
                    self.note(f"{run.divergences} of the draws diverged: trying smaller steps.")
            elif refined:
                self.progress.say("The draws call for a finer quadrature: drawing again.")
            else:
                self.checks |= {
                    "target_accept": attempt.target_accept,
                    "max_depth": attempt.maxdepth,
                }
                return run, converged

    def _result(
        self,
        density: Density,
        method: str,
        run: Run,
        converged: bool,
        quadrature: Quadrature | None = None,
    ) -> Inference:
        if quadrature is not None:
            self.checks["quadrature_error"] = quadrature.error
        ess, rhat = run.worst
        record = {
            "converged": converged,
            "min_ess_bulk": ess,
            "max_rhat": min(rhat, 1e6),
            "divergences": run.divergences,
            "slowest": run.slowest(),
            "method": method,
            "path": "marginal" if density.declaration.marginal else "joint",
            "chains": run.shape[0],
            "draws": run.shape[1],
            "seed": self.spec.seed,
            **self.checks,
            "notes": self.notes,
        }
        return Inference(density.declaration, run, record)
