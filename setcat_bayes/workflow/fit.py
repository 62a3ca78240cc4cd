"""The result of a calibration."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Responses, responses_digest, write_workbook
from setcat_bayes.errors import NotConvergedError
from setcat_bayes.progress import Progress
from setcat_bayes.scoring import score_persons
from setcat_bayes.scoring.rating_tables import RatingScores, rating_scores
from setcat_bayes.scoring.results import NamedTable
from setcat_bayes.workflow import folder, people, published, wording
from setcat_bayes.workflow.rehearsal import alongside_compiling

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from setcat_bayes.calibration.declaration import Declaration
    from setcat_bayes.diagnostics import Diagnostics


@dataclass(eq=False, repr=False, kw_only=True)
class Fit:
    """A posterior with its bank, scores and diagnostics. Each is computed when first asked for."""

    responses: Responses
    spec: ModelSpec
    sampling: dict[str, Any]  # the contents of diagnostics.json
    fitted: Bank  # all that was fitted, converged or not; `bank` is the one to use
    estimates: dict[str, pd.DataFrame]  # of theta and gamma, in a rating model
    draws: "Callable[[], xr.DataTree]"
    declaration: "Declaration | None" = None

    items = NamedTable()
    persons = NamedTable()
    ratees = NamedTable()
    raters = NamedTable()

    @classmethod
    def of(
        cls,
        responses: Responses,
        spec: ModelSpec,
        progress: Progress,
        declaration: "Declaration | None" = None,
    ) -> Self:
        """Fit checked responses."""
        from setcat_bayes.calibration import results
        from setcat_bayes.calibration.inference import infer

        # A silent fit is usually one of many, on a machine that has no core to spare.
        with alongside_compiling(progress, wanted=progress.shown):
            inference = infer(responses, spec, progress, declaration)
        fitted = results.to_bank(inference, responses)
        packages = ("setcat-bayes", "pymc", "pytensor", "nutpie", "numba", "numpy")
        record = inference.record | {
            "model": wording.model_in_words(fitted),
            "targets": {"min_ess_bulk": spec.sampling.min_ess, "max_rhat": spec.sampling.max_rhat},
            "input_hash": responses_digest(responses),
            "versions": {package: version(package) for package in packages},
        }
        record |= {key: fitted.provenance[key] for key in ("estimator", "constraints", "priors")}
        fit = cls(
            responses=responses,
            spec=spec,
            sampling=record,
            fitted=fitted,
            estimates=results.crowd_estimates(inference.run),
            draws=lambda: results.posterior_tree(inference),
            declaration=inference.declaration,
        )
        if not fit.converged:
            warnings.warn(wording.failure(record), RuntimeWarning, stacklevel=3)
        return fit

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a calibration folder."""
        return cls(**folder.read(Path(path)))

    @property
    def converged(self) -> bool:
        return bool(self.sampling["converged"])

    @cached_property
    def bank(self) -> Bank:
        """The bank. A fit that did not converge has none."""
        if not self.converged:
            raise NotConvergedError(wording.failure(self.sampling))
        return self._published

    @cached_property
    def _published(self) -> Bank:
        return published.for_use(self.fitted, self.responses, self.spec)

    @cached_property
    def posterior(self) -> "xr.DataTree":
        """The ArviZ tree. Its group ``people`` has their estimates or a few draws, not all."""
        tree = self.draws()
        if "people" not in tree.children:
            tree["people"] = people.as_group(
                self.fitted, self.responses, self.estimates, self.spec.seed
            )
        return tree

    @property
    def model(self) -> "pm.Model":
        """The PyMC model. Add to it, then call `refit`."""
        return self._declared().model

    def _declared(self) -> "Declaration":
        if self.declaration is None:
            from setcat_bayes.calibration.inference import declare

            joint = self.sampling["path"] == "joint"
            self.declaration = declare(self.responses, self.spec, joint=joint)
        return self.declaration

    @cached_property
    def _scores(self) -> pd.DataFrame | RatingScores:
        if not self.responses.is_rating:
            return score_persons(self.fitted, self.responses)
        theta, gamma = self.estimates["theta"], self.estimates["gamma"]
        return rating_scores(self.fitted, self.responses, theta, gamma)

    def _diagnose(self, *, full: bool) -> "Diagnostics":
        from setcat_bayes.diagnostics import diagnose

        if full and "prior" not in self.posterior.children:
            from setcat_bayes.calibration.results import prior_group

            self.posterior["prior"] = prior_group(self._declared(), self.spec.seed)
        return diagnose(
            self.fitted,
            self.responses,
            self._scores,
            full=full,
            seed=self.spec.seed,
            posterior=self.posterior if full else None,
        )

    @cached_property
    def diagnostics(self) -> "Diagnostics":
        """Every diagnostic, with predictive checks, DIF and LOO."""
        return self._diagnose(full=True)

    @cached_property
    def _quick_diagnostics(self) -> "Diagnostics":
        return self._diagnose(full=False)

    def tables(self, *, full: bool = False) -> dict[str, pd.DataFrame]:
        """The tables of the calibration folder, by name."""
        tables = dict((self.diagnostics if full else self._quick_diagnostics).tables)
        tables["items"] = published.item_table(tables["items"], self.fitted, self.sampling)
        return tables | {"population": self.population}

    @property
    def _shown_in_full(self) -> bool:
        """With groups to compare, flags that left out DIF would mislead."""
        return self.responses.covariates is not None or bool(self.responses.facets)

    def _table(self, name: str) -> pd.DataFrame:
        tables = self.tables(full=name == "items" and self._shown_in_full)
        if name not in tables:
            others = "ratees and raters" if self.responses.is_rating else "persons"
            raise AttributeError(f"This calibration has no {name}: it has {others}.")
        return tables[name]

    @property
    def population(self) -> pd.DataFrame:
        return self.fitted.population_summary

    @property
    def flagged_items(self) -> list[str]:
        """The items with any flag in the full diagnostics."""
        return [item for item in self.diagnostics.flagged_items if item in self._published.items]

    @property
    def items_to_drop(self) -> list[str]:
        """The flagged items that the bank is better without."""
        return [item for item in self.diagnostics.items_to_drop if item in self._published.items]

    def refit(self, *, exclude: Iterable[str] = (), progress: bool = True, **changes: Any) -> Self:
        """Calibrate the same responses again, without some items or with other keys of the spec.

        With neither, it is ``model`` as it now stands that is sampled, additions and all.
        """
        from setcat_bayes.workflow.calibrate import checked_responses

        exclude = [exclude] if isinstance(exclude, str) else list(exclude)
        same_model = not exclude and set(changes) <= {"seed", "method"}
        if self.declaration and self.declaration.is_extended and not same_model:
            raise ValueError("These changes declare a new model, which would lose your additions.")
        spec = ModelSpec.resolve(self.spec, **changes)
        once = spec.model_copy(update={"exclude": tuple(exclude)})
        responses = checked_responses(self.responses, once, items=None, persons=None)
        spec = spec.model_copy(update={"exclude": (*self.spec.exclude, *exclude)})
        extended = self.declaration if self.declaration and self.declaration.is_extended else None
        with Progress(progress) as reporter:
            return type(self).of(responses, spec, reporter, extended)

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        from setcat_bayes.report import render_report

        diagnostics = self.diagnostics
        return render_report(
            self.fitted, self.responses, diagnostics, self.posterior, self.sampling
        )

    def save(self, path: str | Path, *, report: bool = True, overwrite: bool = False) -> None:
        """Write the calibration folder.

        If the fit did not converge, the posterior and the report are written for study, but no
        bank and no scores, and `NotConvergedError` is raised.
        """
        folder.write(self, Path(path), report=report, overwrite=overwrite)
        if not self.converged:
            raise NotConvergedError(f"{wording.failure(self.sampling)} See {path} for the draws.")

    def to_excel(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write all tables as one workbook."""
        write_workbook(self.tables(full=True), path, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<Fit: {self.sampling['model']}. {wording.sampling_in_words(self.sampling)}>"

    def _repr_html_(self) -> str:
        from setcat_bayes.report import render_summary

        diagnostics = self.diagnostics if self._shown_in_full else self._quick_diagnostics
        return render_summary(self.fitted, self.responses, diagnostics, self.sampling)
