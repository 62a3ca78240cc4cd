"""The population of test takers: correlations, latent regression and group spreads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pymc as pm
from numpy.typing import NDArray
from scipy import sparse

from setcat_bayes.bank import Regression, Term
from setcat_bayes.calibration.declaration import (
    Declaration,
    Draws,
    Floats,
    Tensor,
    linear,
    picker,
    shared,
)
from setcat_bayes.calibration.loadings import Loadings
from setcat_bayes.calibration.ops import VineCorrelation
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import WAVE, Responses
from setcat_bayes.errors import InputError

type Indices = NDArray[np.int64]

GROUP_IN_WAVE = "calibration_group"  # a covariate of joined waves: the group, then any later wave


@dataclass(frozen=True)
class Population:
    """People sorted into ``profiles``, the distinct rows of the design matrix, and groups."""

    regression: Regression | None
    profiles: Floats  # (profiles, terms)
    profile: Indices  # per person
    group: Indices  # per person: the row of spreads
    n_spreads: int

    @classmethod
    def of(cls, responses: Responses, spec: ModelSpec) -> Self:
        assert responses.person is not None
        nobody = np.zeros(len(responses.person), dtype=np.int64)
        waves = responses.covariates is not None and WAVE in responses.covariates
        if not spec.covariates and spec.group is None and not waves:
            return cls(None, np.ones((1, 1)), nobody, nobody, 1)
        if responses.covariates is None:
            raise InputError("Covariates and groups need a persons table: pass --persons FILE.")
        table = responses.covariates
        regression = _regression(table, spec)
        group = regression.group_index(table)
        if (group < 0).any():
            raise InputError(
                f"Person {table.index[group.argmin()]!r} has no {spec.group}. Every person needs "
                "a group: fill it in, or give those without one a group of their own."
            )
        profiles, profile = np.unique(regression.design(table), axis=0, return_inverse=True)
        _require_distinct_terms(regression, profiles)
        if regression.group is None or not spec.group_spreads:
            return cls(regression, profiles, profile, nobody, 1)
        return cls(regression, profiles, profile, group, len(regression.groups))

    def declare(
        self, declaration: Declaration, loadings: Loadings, spec: ModelSpec
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Flat means (profile, dimension), spreads (group, dimension) or None, and correlations."""
        n_dims, anchored = len(loadings.dimensions), loadings.scale_is_anchored
        correlation = _declare_correlation(declaration, loadings.dimensions, spec)
        if standard := [
            d for d, held in zip(loadings.dimensions, anchored, strict=True) if not held
        ]:
            who = (
                f" in group {self.regression.groups[0]}"
                if self.regression and self.regression.groups
                else ""
            )
            given = ", given the covariates" if spec.covariates else ""
            declaration.constraints.append(
                f"{', '.join(standard)}: mean 0 and variance 1{who}{given}; "
                "oriented by the positive mean of the slopes' prior"
            )

        terms = [term.name for term in self.regression.terms] if self.regression else ["intercept"]
        free = np.vstack([anchored, np.ones((len(terms) - 1, n_dims), bool)])
        means = shared(np.zeros(n_dims))
        if free.any():
            labels = [f"{terms[t]}, {loadings.dimensions[d]}" for t, d in np.argwhere(free)]
            dim = declaration.dimension("free_term", labels)
            standardised = declaration.declare("coefficient", dim, keep=False)
            to_beta = sparse.diags_array(np.repeat(1 / self._term_units(), n_dims)) @ _placer(free)
            declaration.publish(
                "beta",
                linear(to_beta, standardised),
                declaration.dimension("term", terms),
                "dimension",
            )
            design = sparse.kron(sparse.csr_array(self.profiles), sparse.eye_array(n_dims))
            means = linear(design @ to_beta, standardised)

        groups = self.regression.groups if self.regression and self.n_spreads > 1 else ("all",)
        free = np.vstack([anchored, np.ones((self.n_spreads - 1, n_dims), bool)])
        if not free.any():
            return means, None, correlation
        labels = [f"{groups[g]}, {loadings.dimensions[d]}" for g, d in np.argwhere(free)]
        dim, prior = declaration.dimension("free_spread", labels), declaration.prior("group_sd")
        chosen = declaration.declare("free_group_sd", dim, prior=prior, keep=False)
        spreads = linear(_placer(free), chosen) + shared(~free.ravel())
        declaration.publish(
            "group_sd", spreads, declaration.dimension("group", groups), "dimension"
        )
        return means, spreads, correlation

    def covariances(self, spreads: Tensor, correlation: Tensor, n_dims: int) -> Tensor:
        """Flat (group, dimension, dimension)."""
        if spreads is None:
            return correlation
        g, d, e = np.indices((self.n_spreads, n_dims, n_dims))
        size = self.n_spreads * n_dims
        both = linear(picker(g * n_dims + d, size), spreads)
        both *= linear(picker(g * n_dims + e, size), spreads)
        return both * linear(picker(d * n_dims + e, n_dims**2), correlation)

    def parameters(self, draws: Draws, n_draws: int, n_dims: int) -> dict[str, Floats]:
        """The population's share of the bank's numbers."""

        def drawn(name: str, default: Floats) -> Floats:
            values = draws.get(name, np.tile(default.ravel(), (n_draws, 1)))
            return values.reshape(n_draws, -1, n_dims)

        beta = drawn("beta", np.zeros(n_dims))
        spreads = drawn("group_sd", np.ones(n_dims))
        residual = spreads[..., None] * drawn("corr", np.eye(1))[:, None] * spreads[..., None, :]
        if self.regression is None:
            return {"mean": beta[:, 0], "covariance": residual[:, 0]}
        # Someone of unknown background is a draw from the whole calibration sample.
        share = np.bincount(self.profile) / len(self.profile)
        typical = share @ self.profiles
        variety = (self.profiles - typical).T * share @ (self.profiles - typical)
        within = np.einsum("g,sgde->sde", np.bincount(self.group) / len(self.group), residual)
        n_groups = max(len(self.regression.groups), 1)
        return {
            "mean": typical @ beta,
            "covariance": within + beta.transpose(0, 2, 1) @ variety @ beta,
            "coefficients": beta,
            "group_covariance": np.broadcast_to(residual, (n_draws, n_groups, n_dims, n_dims)),
        }

    def _term_units(self) -> Floats:
        """A number's prior is per standard deviation, so its unit does not matter."""
        terms = self.regression.terms if self.regression else ()
        units = np.ones(self.profiles.shape[1])
        for t, term in enumerate(terms):
            if term.column is not None and term.level is None:
                units[t] = self.profiles[self.profile, t].std()
        return units


def _regression(table: pd.DataFrame, spec: ModelSpec) -> Regression:
    """Each wave is a group of its own, and the first wave keeps the origin that it had."""
    if WAVE not in table:
        return Regression.from_covariates(
            table, spec.covariates, spec.group, reference=spec.reference_group
        )
    first = Regression.from_covariates(
        table[table[WAVE] == "1"], spec.covariates, spec.group, reference=spec.reference_group
    )
    group, reference = (GROUP_IN_WAVE, first.groups[0]) if first.groups else (WAVE, "1")
    covariates = [name for name in spec.covariates if name != spec.group]
    joined = Regression.from_covariates(table, covariates, group, reference=reference)
    terms = [term for term in joined.terms if term.column in (None, group)]
    terms += [term for term in first.terms if term.column in covariates]
    levels = dict(joined.levels)
    for name in (name for name in covariates if name in first.levels):
        later = [level for level in levels[name] if level not in first.levels[name]]
        levels[name] = (*first.levels[name], *later)
        terms += [Term(name, level) for level in later]
    return replace(joined, terms=tuple(terms), levels=levels)


def _placer(free: NDArray[np.bool_]) -> sparse.coo_array:
    """The matrix that puts a vector's entries at the free places of a flat array."""
    return sparse.coo_array(picker(np.flatnonzero(free), free.size).T)


def _require_distinct_terms(regression: Regression, profiles: Floats) -> None:
    lengths = np.linalg.norm(profiles, axis=0)
    novelty = np.zeros(profiles.shape[1])
    diagonal = np.abs(np.linalg.qr(profiles / np.maximum(lengths, 1e-300), mode="r").diagonal())
    novelty[: len(diagonal)] = diagonal
    if (novelty < 1e-8).any():
        name = regression.terms[int((novelty < 1e-8).argmax())].name
        raise InputError(
            f"The regression term {name!r} follows from the terms before it, so the data cannot "
            "separate their effects. Leave one of these covariates out."
        )


def _declare_correlation(
    declaration: Declaration, dimensions: tuple[str, ...], spec: ModelSpec
) -> Tensor:
    n_dims = len(dimensions)
    if spec.covariance == "higher-order":
        if n_dims < 3:
            raise InputError(
                f"A higher-order factor needs three dimensions or more; there are {n_dims}. "
                "Leave covariance out."
            )
        loading = declaration.declare("factor_loading", "dimension")
        d, e = np.indices((n_dims, n_dims))
        left, right = (linear(picker(np.where(d == e, -1, k), n_dims), loading) for k in (d, e))
        correlation = left * right + shared(np.eye(n_dims).ravel())
    elif n_dims == 1:
        return shared([1.0])
    else:
        # LKJ(eta) is exactly these independent betas on the partial correlations of a C-vine.
        row, column = np.tril_indices(n_dims, -1)
        shape = shared(
            declaration.prior("correlation").arguments["eta"] + (n_dims - 2 - column) / 2
        )
        names = pd.Index(dimensions)
        dim = declaration.dimension("vine_edge", names[row] + ", " + names[column])
        partial = declaration.free(pm.Beta("vine", shape, shape, dims=dim), np.full(len(row), 0.5))
        correlation = VineCorrelation()(2 * partial - 1)
    declaration.publish(
        "corr", correlation, "dimension", declaration.dimension("other_dimension", dimensions)
    )
    return correlation
