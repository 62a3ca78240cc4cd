"""The many-facet rating scale and partial credit models, declared in PyMC."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import sparse

from setcat_bayes.bank import Parameters
from setcat_bayes.bank.conversions import locations_and_thresholds
from setcat_bayes.calibration.anchors import Anchors
from setcat_bayes.calibration.answer_layout import starts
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
from setcat_bayes.calibration.kernels.ratings import joint_rating_logp, marginal_rating_logp
from setcat_bayes.calibration.rating_layout import RatingLayout
from setcat_bayes.calibration.rating_start import RatingStart
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.calibration.steps import Steps
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError
from setcat_bayes.irt.normal import normal_rule

NODES = (3, 5, 7, 11, 17, 27, 41)  # a rater, by resolution
STORED_IN_FULL = 2000  # ratees, or sampled raters, of whom every draw is kept


class RatingModel(Declaration):
    """Raters are integrated out if that is wanted and there is no interaction.

    The mean of the sampled raters trades off exactly against the items' locations. The likelihood
    therefore sees only raters' deviations from that mean, and locations that have absorbed it.
    """

    def __init__(self, responses: Responses, spec: ModelSpec, *, prefer_marginal: bool) -> None:
        self.responses, self.per_item = responses, spec.thresholds == "item"
        self.anchors = Anchors.of(responses, spec)
        self.layout = RatingLayout.of(responses, spec)
        fixed, free_shape = self._anchored_intercepts()
        steps = Steps.of(responses, ~self.anchors.held, free_shape)
        self.start = RatingStart(self.layout, steps, fixed, free_mean=self.anchors.bank is not None)
        if spec.interaction == "on" and not self.layout.telling_pairs.any():
            raise InputError(
                "These data cannot tell a rater-by-ratee effect from the others: that needs named "
                "raters who each rate several ratees on several items. Use --interaction off."
            )
        self.interaction = spec.interaction == "on" or (
            spec.interaction == "auto" and self.start.shows_interaction()
        )
        if self.interaction:
            self.start.add_interaction()
        super().__init__(spec.priors, marginal=prefer_marginal and not self.interaction)
        self.well_centred = True
        self._rule = shared(np.zeros((2, 1)))
        self.set_resolution(0)
        with self.model:
            self._declare(steps, fixed)
        self.finish()

    def _anchored_intercepts(self) -> tuple[Floats, Any]:
        """The flat intercepts' fixed part, and which items' thresholds are left to estimate."""
        anchors, sizes = self.anchors, self.responses.n_categories
        fixed, free_shape = anchors.intercepts.copy(), ~anchors.held
        if anchors.bank and not self.per_item:
            tau = locations_and_thresholds(anchors.intercepts[None], sizes)[1][0]
            for j in np.flatnonzero(anchors.held):
                if anchors.bank.item_models[anchors.place[j]] == "rsm":
                    alike = free_shape & (sizes == sizes[j])
                    fixed[alike, 1 : sizes[j]] = -tau[j, : sizes[j] - 1].cumsum()
                    free_shape &= ~alike
        return fixed.ravel(), free_shape

    def _declare(self, steps: Steps, fixed: Floats) -> None:
        layout, start = self.layout, self.start
        self.dimension("item", self.responses.item.ids)
        sigma_gamma = self.declare("sigma_gamma")
        self.constraints.append("raters come from a population with mean 0")
        harshness, rater_mean = None, pt.constant(0.0, dtype="float64")
        if not self.marginal:
            guess, information = start.evidence("rater")
            dim = self.dimension("rater", layout.rater.ids)
            gamma = self.effects(
                "gamma", dim, 0.0, sigma_gamma, -guess, information, unseen_mean=True
            )
            self._summarise("gamma", gamma, len(layout.rater))
            rater_mean = _mean(gamma)
            harshness = gamma - rater_mean
        proficiency = self._declare_ratees(rater_mean)
        intercepts = self._declare_items(steps, fixed, None if self.anchors.bank else rater_mean)

        terms = [(proficiency, layout.ratee.index, len(layout.ratee))]
        if self.interaction:
            terms = [self._declare_pairs(proficiency, harshness)]
        elif harshness is not None:
            terms.append((-harshness, layout.rater.index, len(layout.rater)))
        terms += [(-self._declare_facet(n), f.index, len(f)) for n, f in layout.facets.items()]
        effects, indices, sizes = zip(*terms, strict=True)
        members = np.column_stack(indices) + np.cumsum([0, *sizes[:-1]])
        parameters = [intercepts, pt.concatenate(effects)]
        data = [shared(members, np.uint32), *(shared(v, v.dtype.type) for v in layout.kernel_data)]
        if not self.marginal:
            self.observe(joint_rating_logp, parameters, data)
            return
        first = shared(starts(layout.rater.index, len(layout.rater)), np.uint32)
        data += [first, shared(-start.effects["rater"]), self._rule]
        (self.crowd_moments["gamma"],) = self.observe(
            marginal_rating_logp, [*parameters, sigma_gamma], data, n_extras=1
        )

    def _summarise(self, name: str, effects: Tensor, size: int) -> None:
        self.crowd[name] = effects
        if size <= STORED_IN_FULL:
            self.kept[name] = effects

    def _declare_ratees(self, rater_mean: Tensor) -> Tensor:
        """Proficiency as the likelihood sees it. Each later wave has a mean of its own."""
        dim, sigma = self.dimension("ratee", self.layout.ratee.ids), self.declare("sigma_theta")
        guess, information = self.start.evidence("ratee")
        drawn = self.effects("free_theta", dim, 0.0, sigma, guess, information, unseen_mean=True)
        wave, means = self.layout.ratee_wave, self.start.effects.get("mean", np.zeros(1))
        first_mean = (drawn * shared((wave == 0) / np.count_nonzero(wave == 0))).sum()
        theta = seen = drawn - first_mean
        if wave.any():
            waves = self.dimension("later_wave", range(2, wave.max() + 2))
            prior, start = self.prior("mean_theta"), means[1:] - means[0]
            gain = self.declare("wave_gain", waves, prior=prior, start=start)
            theta = seen = seen + linear(picker(wave - 1, int(wave.max())), gain)
        if self.anchors.bank is None:
            self.constraints.append("the ratees of the first calibration sum to zero")
        else:
            self.constraints.append(f"{self.anchors.held.sum()} anchored items fix the scale")
            prior, shift = self.prior("mean_theta"), first_mean - rater_mean
            if prior.value is None:
                level = self.free(pm.Normal("seen_level", prior.mu + shift, prior.sigma), means[0])
            else:
                level = prior.value + shift
            self.publish("mean_theta", level - shift)
            theta, seen = theta + level + rater_mean, seen + level
        self.publish("theta", theta, dim, keep=False)
        self._summarise("theta", theta, len(self.layout.ratee))
        return seen

    def _declare_items(self, steps: Steps, fixed: Floats, rater_mean: Tensor) -> Tensor:
        """The intercepts as the likelihood sees them. The bank gets them net of ``rater_mean``."""
        ids, held, part = self.responses.item.ids, self.anchors.held, steps.locations
        seen = intercepts = shared(fixed)
        if not held.all():
            dim = self.dimension("free_item", ids[~held])
            shift = 0.0 if rater_mean is None else rater_mean
            guess = -self.start.locations
            delta = self.item_effects("delta", dim, guess, part.information, shift=shift)
            seen -= linear(part.matrix, delta)
            if steps.pattern_labels:
                guess = self.start.contrasts
                seen += declare_contrasts(self, steps, ids, guess, per_item=self.per_item)
            intercepts = seen + shift * shared(part.matrix.sum(axis=1))
        self.kept["intercepts"] = intercepts
        self.constraints.append("thresholds sum to zero")

        # The conversion is linear, so its matrix comes from one unit intercept at a time.
        sizes = self.responses.n_categories
        units = np.tile(np.eye(sizes.max())[:, None], (1, len(ids), 1))
        delta_of, tau_of = (np.nan_to_num(v) for v in locations_and_thresholds(units, sizes))
        to_delta = sparse.block_diag(list(map(sparse.coo_array, delta_of.T[:, None])))
        to_tau = sparse.block_diag(
            list(map(sparse.coo_array, tau_of.transpose(1, 2, 0))), format="csr"
        )
        self.publish("delta", linear(to_delta, intercepts), "item", keep=False)
        dims = ["item", self.dimension("threshold", range(1, sizes.max()))]
        if len(set(sizes)) == 1 and set(self._item_models()) == {"rsm"}:
            to_tau, dims = to_tau[: sizes[0] - 1], dims[1:]
        self.publish("tau", linear(to_tau, intercepts), *dims, keep=False)
        return seen

    def _declare_pairs(self, proficiency: Tensor, harshness: Tensor) -> tuple[Tensor, Any, int]:
        """Each pair's own level, around the ratee's proficiency less the rater's harshness."""
        layout, effects = self.layout, self.start.effects
        ratee, rater = layout.by_pair(layout.ratee), layout.by_pair(layout.rater)
        mu = linear(picker(ratee, len(layout.ratee)), proficiency)
        mu -= linear(picker(rater, len(layout.rater)), harshness)
        guess, information = self.start.evidence("pair")
        guess += effects["ratee"][ratee] + effects["rater"][rater]
        guess += effects.get("mean", np.zeros(1))[layout.ratee_wave[ratee]]
        dim, sigma = self.dimension("pair", range(len(guess))), self.declare("sigma_interaction")
        levels = self.effects("pair_level", dim, mu, sigma, guess, information)
        return levels, layout.pair, len(guess)

    def _declare_facet(self, name: str) -> Tensor:
        layout = self.layout
        key = name.replace("/", "_").replace(":", "_")
        dim = self.dimension(f"{key}_level", layout.facets[name].ids)
        if name in layout.facet_anchors:
            effects = shared(layout.facet_anchors[name])
            sigma = shared([layout.facet_anchors[name].std()])
            self.constraints.append(f"the levels of {name} are anchored")
        else:
            sigma = self.declare(f"sigma_{key}_effect", prior=self.prior("sigma_facet"))
            guess, information = self.start.evidence(f"facet {name}")
            drawn = self.effects(
                f"free_{key}_effect", dim, 0.0, sigma, -guess, information, unseen_mean=True
            )
            effects = drawn - _mean(drawn)
            self.publish(f"{key}_effect", effects, dim)
            self.constraints.append(f"the levels of {name} sum to zero")
        self.kept |= {f"facet {name}": effects, f"facet_sd {name}": sigma}
        return effects

    def set_resolution(self, level: int, *, remainder: bool = False) -> bool:
        if level >= len(NODES):
            return False
        nodes, weights = normal_rule(NODES[level])
        self._rule.set_value(np.array([nodes, np.log(weights) + nodes**2 / 2]))
        return True

    def parameters(self, draws: Draws) -> Parameters:
        n_draws, n_items = len(draws["intercepts"]), len(self.responses.item)
        facets = {
            key: np.hstack([draws[f"{kept} {name}"] for name in self.layout.facets])
            for key, kept in (("facet_effects", "facet"), ("facet_sd", "facet_sd"))
            if self.layout.facets
        }
        mean = draws.get("mean_theta", np.zeros((n_draws, 1)))
        if "wave_gain" in draws:
            mean = mean + draws["wave_gain"][:, -1:]
        return Parameters(
            slopes=np.ones((n_draws, n_items, 1)),
            intercepts=draws["intercepts"].reshape(n_draws, n_items, -1),
            guessing=np.zeros((n_draws, n_items)),
            mean=mean,
            covariance=draws["sigma_theta"][:, None] ** 2,
            rater_sd=draws["sigma_gamma"][:, 0],
            interaction_sd=draws["sigma_interaction"][:, 0] if self.interaction else None,
            **facets,
        )

    def labelled(self, draws: Draws) -> Labelled:
        sizes, dims = self.responses.n_categories, tuple(self.model.named_vars_to_dims["tau"])
        intercepts = draws["intercepts"].reshape(len(draws["intercepts"]), len(sizes), -1)
        delta, tau = locations_and_thresholds(intercepts, sizes)
        items: Labelled = {"delta": (("item",), delta)}
        if sizes.max() > 2:
            items["tau"] = dims, tau if len(dims) == 2 else tau[:, 0]
        return items | super().labelled(draws)

    def _item_models(self) -> list[str]:
        bank, own = self.anchors.bank, "pcm" if self.per_item else "rsm"
        return [bank.item_models[p] if bank and p >= 0 else own for p in self.anchors.place]

    def bank_description(self) -> dict[str, Any]:
        return {
            "item_models": self._item_models(),
            "dimensions": ("theta",),
            "facets": {name: facet.ids for name, facet in self.layout.facets.items()},
        }


def _mean(vector: Tensor) -> Tensor:
    return vector.sum() / vector.shape[0].astype("float64")
