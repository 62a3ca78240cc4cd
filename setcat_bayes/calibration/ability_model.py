"""The multidimensional 1PL, 2PL, 3PL and GPCM, declared in PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from setcat_bayes.bank import Parameters
from setcat_bayes.calibration.anchors import Anchors
from setcat_bayes.calibration.answer_layout import AnswerLayout
from setcat_bayes.calibration.declaration import (
    Declaration,
    Draws,
    Floats,
    Labelled,
    Tensor,
    linear,
    picker,
    shared,
)
from setcat_bayes.calibration.item_priors import declare_contrasts
from setcat_bayes.calibration.kernels.joint_answers import joint_answers_logp
from setcat_bayes.calibration.kernels.marginal_answers import marginal_answers_logp
from setcat_bayes.calibration.loadings import Loadings
from setcat_bayes.calibration.population import Population
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.calibration.steps import Part, Steps
from setcat_bayes.data import Responses

NODES = (16, 24, 32, 48, 64, 96, 128, 192, 256, 384)  # on each dimension's grid, by resolution


class AbilityModel(Declaration):
    """People are integrated out if that is wanted and every answer depends on one dimension."""

    def __init__(self, responses: Responses, spec: ModelSpec, *, prefer_marginal: bool) -> None:
        self.responses = responses
        self.anchors = Anchors.of(responses, spec)
        self.loadings = Loadings.of(responses, spec, self.anchors)
        self.population = Population.of(responses, spec)
        self.layout = AnswerLayout.of(responses, spec, self.anchors)
        separable = self.loadings.between_item and not self.layout.testlets
        super().__init__(spec.priors, marginal=prefer_marginal and separable)
        self._settings = shared([0, 0, 0, 0], np.int64)
        self.set_resolution(0)
        with self.model:
            self.dimension("item", responses.item.ids)
            self.dimension("dimension", self.loadings.dimensions)
            items = self._declare_items()
            position = self.declare("position_effect") if spec.position else shared([0.0])
            population = self.population.declare(self, self.loadings, spec)
            observe = self._observe_marginal if self.marginal else self._observe_joint
            observe([*items, position], *population)
        if self.anchors.bank:
            self.constraints.append(f"{self.anchors.held.sum()} anchored items fix the scale")
        self.finish()

    def _declare_items(self) -> list[Tensor]:
        responses, held = self.responses, self.anchors.held
        steps = Steps.of(responses, ~held, ~held)
        part = steps.locations
        intercepts = shared(self.anchors.intercepts.ravel())
        slopes = self._declare_slopes(0.6 * np.bincount(part.item, part.information, len(held)))
        guessing = self._declare_guessing()
        if not held.all():
            intercepts += linear(part.matrix, self._declare_locations(part, slopes, guessing))
        if steps.pattern_labels:
            guess = steps.contrasts.guess
            intercepts += declare_contrasts(self, steps, responses.item.ids, guess, per_item=True)
        category = self.dimension("category", range(1, responses.n_categories.max()))
        pm.Deterministic("d", intercepts.reshape((len(held), -1))[:, 1:], dims=("item", category))
        self.kept["intercepts"] = intercepts
        return [slopes, intercepts, guessing]

    def _declare_locations(self, part: Part, slopes: Tensor, guessing: Tensor) -> Tensor:
        ids = self.responses.item.ids
        dim = self.dimension("free_item", ids[part.item])
        by_item = picker(np.nonzero(self.loadings.pattern)[0], len(ids)).T.tocsr()[part.item]
        slope = linear(by_item, slopes)
        # An intercept is slope times difficulty, so steeper items' intercepts spread wider.
        unit = pt.sqrt(0.2 + 0.8 * slope**2)
        three = np.array(self.loadings.models)[part.item] == "3pl"
        if not three.any():
            return self.item_effects("intercept", dim, part.guess, part.information, unit=unit)
        chance = linear(picker(part.item, len(ids)), guessing)
        ridge, width = _guessing_ridge(part, three, slope, chance)
        guess = np.where(three, 0.0, part.guess)
        distance = self.item_effects(
            "intercept", dim, guess, part.information, shift=-ridge / width, unit=unit / width
        )
        return ridge + width * distance

    def _declare_slopes(self, information: Floats) -> Tensor:
        loadings, ids = self.loadings, self.responses.item.ids
        item, dimension = np.nonzero(loadings.pattern)
        slopes = shared(loadings.anchored[loadings.pattern])
        if len(own := np.flatnonzero(loadings.own[loadings.pattern])):
            labels = [f"{ids[item[n]]}, {loadings.dimensions[dimension[n]]}" for n in own]
            dim = self.dimension("loading", labels)
            guess = 1 / loadings.pattern.sum(axis=1)[item[own]]
            free = self.item_effects("slope", dim, guess, information[item[own]])
            # Slopes are skewed to the right, yet a log scale would hide a negative one. A bend
            # that moved with `slope_mean` would tie every steep item to it along a curved ridge.
            free += 0.55 * pt.maximum(free - 1.1, 0) ** 2
            slopes += linear(picker(own, len(item)).T, free)
        if len(used := np.flatnonzero(loadings.common.any(axis=0))):
            dim = self.dimension("rasch_dimension", [loadings.dimensions[d] for d in used])
            place = np.where(loadings.common[loadings.pattern], used.searchsorted(dimension), -1)
            slopes += linear(picker(place, len(used)), self.declare("common_slope", dim))
        if loadings.between_item:
            self.publish("a", slopes, "item", keep=False)
        else:
            placer = picker(np.flatnonzero(loadings.pattern), loadings.pattern.size).T
            self.publish("a", linear(placer, slopes), "item", "dimension", keep=False)
        self.kept["slopes"] = slopes
        return slopes

    def _declare_guessing(self) -> Tensor:
        anchors, three = self.anchors, np.array(self.loadings.models) == "3pl"
        held = anchors.bank.values.guessing[anchors.place] if anchors.bank else 0.0
        guessing = shared(np.where(anchors.held, held, 0.0))
        if len(free := np.flatnonzero(three & ~anchors.held)):
            dim = self.dimension("guessing_item", self.responses.item.ids[free])
            chances = pm.math.sigmoid(self.declare("logit_guessing", dim, keep=False))
            guessing += linear(picker(free, len(three)).T, chances)
        if three.any():
            self.publish("c", guessing, "item")
        return guessing

    def _observe_marginal(
        self, items: list[Tensor], means: Tensor, spreads: Tensor, correlation: Tensor
    ) -> None:
        n_dims = len(self.loadings.dimensions)
        covariances = self.population.covariances(spreads, correlation, n_dims)
        data = self.layout.marginal_data(self.loadings, self.population)
        self.observe(marginal_answers_logp, [*items, means, covariances], [*data, self._settings])

    def _observe_joint(
        self, items: list[Tensor], means: Tensor, spreads: Tensor, correlation: Tensor
    ) -> None:
        """Abilities come one dimension after another, each given those before it."""
        layout, population, pattern = self.layout, self.population, self.loadings.pattern
        assert self.responses.person is not None
        n_dims = pattern.shape[1]
        self.dimension("person", self.responses.person.ids)
        root = pt.linalg.cholesky(correlation.reshape((n_dims, n_dims))) if n_dims > 1 else None
        abilities: list[Tensor] = []
        surprises: list[Tensor] = []
        for d, name in enumerate(self.loadings.dimensions):
            rows = picker(population.profile * n_dims + d, len(population.profiles) * n_dims)
            mu, spread = linear(rows, means), pt.constant(1.0, dtype="float64")
            if spreads is not None:
                rows = picker(population.group * n_dims + d, population.n_spreads * n_dims)
                spread = linear(rows, spreads)
            for e, surprise in enumerate(surprises):
                mu += spread * root[d, e] * surprise  # type: ignore[index]
            sigma = spread if root is None else spread * root[d, d]
            owner = np.where(pattern[self.responses.item.index, d], layout.person, -1)
            evidence = layout.rough_evidence(owner, layout.n_people)
            label = "theta_" + name.replace("/", "_").replace(":", "_")
            abilities.append(self.effects(label, "person", mu, sigma, *evidence))
            surprises.append((abilities[-1] - mu) / sigma)

        testlet_effects = shared([0.0])
        if layout.testlets:
            sd = self.declare("testlet_sd", self.dimension("unit", layout.testlets))
            size = len(layout.cell_testlet)
            testlet_effects = self.effects(
                "testlet_effect",
                self.dimension("person_unit", range(size)),
                0.0,
                linear(picker(layout.cell_testlet, len(layout.testlets)), sd),
                np.zeros(size),
                0.7 * layout.rough_evidence(layout.cell, size)[1],
            )
        parameters = [*items, pt.concatenate(abilities), testlet_effects]
        self.observe(joint_answers_logp, parameters, layout.joint_data(self.loadings))

    def set_resolution(self, level: int, *, remainder: bool = False) -> bool:
        if level >= len(NODES):
            return False
        n_dims = len(self.loadings.dimensions)
        sweeps = 1 if n_dims == 1 else 2 + 2 * remainder
        self._settings.set_value(np.array([n_dims, NODES[level], sweeps, remainder]))
        return True

    def parameters(self, draws: Draws) -> Parameters:
        pattern, n_draws = self.loadings.pattern, len(draws["slopes"])
        slopes = np.zeros((n_draws, *pattern.shape))
        slopes[:, pattern] = draws["slopes"]
        position = draws.get("position_effect")
        return Parameters(
            slopes=slopes,
            intercepts=draws["intercepts"].reshape(n_draws, len(pattern), -1),
            guessing=draws.get("c", np.zeros((n_draws, len(pattern)))),
            testlet_sd=draws.get("testlet_sd"),
            position_effect=None if position is None else position[:, 0],
            **self.population.parameters(draws, n_draws, pattern.shape[1]),
        )

    def labelled(self, draws: Draws) -> Labelled:
        values, dims = self.parameters(draws), self.model.named_vars_to_dims
        slopes = draws["slopes"] if self.loadings.between_item else values.slopes
        present = np.arange(1, values.intercepts.shape[-1]) < self.responses.n_categories[:, None]
        intercepts = np.where(present, values.intercepts[..., 1:], np.nan)
        items = {"a": (tuple(dims["a"]), slopes), "d": (tuple(dims["d"]), intercepts)}
        return items | super().labelled(draws)

    def bank_description(self) -> dict[str, Any]:
        return {
            "item_models": self.loadings.models,
            "dimensions": self.loadings.dimensions,
            "testlets": self.layout.testlets,
            "position_centre": self.layout.position_centre,
            "regression": self.population.regression,
        }


def _guessing_ridge(part: Part, three: Any, slope: Tensor, chance: Tensor) -> tuple[Tensor, Tensor]:
    """Where a 3PL item's share of right answers puts its intercept, and how loosely.

    That depends on slope and guessing along a curved ridge, which widens as guessing nears the
    share. Sampling the distance from the ridge straightens it, and leaves the posterior as it is.
    """
    share = special.expit(part.guess)
    noise = (share * (1 - share)) ** 2 / (part.information + 1)  # about the share's variance
    right, mask = shared(share), shared(three)
    gap = right - chance
    known = (gap + pt.sqrt(gap**2 + 4 * shared(noise))) / 2
    flattening = pt.sqrt(1 + 0.35 * slope**2)  # of a logit that is averaged over people
    ridge = flattening * pt.log(known / (1 - right))
    width = flattening * right * ((1 - right) / known + 1)
    return mask * ridge, mask * width + 1 - mask
