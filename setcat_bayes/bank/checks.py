"""What must hold in every bank. The kernels index its arrays without checking them again."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from setcat_bayes.bank.parameters import Floats, Parameters
from setcat_bayes.data.scale import Scale

if TYPE_CHECKING:
    from setcat_bayes.bank.bank import Bank

TEST_MODELS = ("1pl", "2pl", "3pl", "gpcm")
RATING_MODELS = ("rsm", "pcm")
LARGEST_VALUE = 1e12


def first_problem(bank: "Bank") -> str | None:
    """The first reason why ``bank`` cannot be used, if any."""
    return next(_problems(bank), None)


def is_covariance(matrices: Floats) -> bool:
    """Whether every matrix of a stack is symmetric and safely positive definite."""
    variance = matrices.diagonal(axis1=-2, axis2=-1)
    if not np.isfinite(matrices).all() or (variance <= 0).any():
        return False
    correlation = matrices / np.sqrt(variance[..., None] * variance[..., None, :])
    symmetric = np.allclose(correlation, correlation.swapaxes(-1, -2), rtol=0, atol=1e-6)
    return symmetric and bool((np.linalg.eigvalsh(correlation) > 1e-12).all())


def is_valid_scale(scale: Scale) -> bool:
    """Whether distinct codes lead to at least two categories, counted from 0."""
    return (
        all(type(code) in (int, str) for code in scale.codes)
        and all(type(category) is int and category >= 0 for category in scale.categories)
        and len(set(scale.codes)) == len(scale.codes) == len(scale.categories)
        and any(scale.categories)
        and (scale.labels is None or len(scale.labels) == len(scale.codes))
    )


def _problems(bank: "Bank") -> Iterator[str]:
    """Each check may assume that the earlier ones passed."""
    for kind in ("items", "dimensions", "testlets"):
        names = getattr(bank, kind)
        if not all(isinstance(name, str) and name for name in names):
            yield f"the names of its {kind} must be text"
        yield from (f"{n!r} is among its {kind} twice" for n, c in Counter(names).items() if c > 1)
    if not bank.items or not bank.dimensions:
        yield "it needs an item and a dimension"
    per_item = [bank.item_models, bank.scales, bank.attributes, bank.item_summary]
    per_item += [bank.timing.log_seconds] if bank.timing else []
    if any(len(part) != len(bank.items) for part in per_item):
        yield "its parts disagree on the number of items"
    if not all(is_valid_scale(scale) for scale in set(bank.scales)):
        yield "an item's answer codes do not match its categories"
    known = RATING_MODELS if bank.is_rating else TEST_MODELS
    for item, model, size in zip(bank.items, bank.item_models, bank.n_categories, strict=True):
        if model not in known or (model.endswith("pl") and size != 2):
            yield f"item {item!r}, with {size} categories, cannot have the model {model!r}"
    if bank.testlets and "unit" not in bank.attributes:
        yield "it has testlet effects but its items have no unit"
    if bank.is_rating and len(bank.dimensions) != 1:
        yield "a rating bank has one dimension"
    yield from _regression_problems(bank)
    yield from _number_problems(bank, bank.values, ())
    if bank.draws is not None:
        if bank.draws.present().keys() != bank.values.present().keys() or not bank.n_draws:
            yield "its draws do not match its values"
        yield from _number_problems(bank, bank.draws, (bank.n_draws,))


def _regression_problems(bank: "Bank") -> Iterator[str]:
    if (regression := bank.regression) is None:
        return
    if not all(
        t.level in (None, *regression.levels.get(t.column or "", ())) for t in regression.terms
    ):
        yield "a term of its regression has an unknown level"
    if set(regression.groups) != set(regression.levels.get(regression.group or "", ())):
        yield "the groups of its regression do not match their levels"


def _number_problems(bank: "Bank", numbers: Parameters, stack: tuple[int, ...]) -> Iterator[str]:
    n_items, n_dimensions = len(bank.items), len(bank.dimensions)
    square = (n_dimensions, n_dimensions)
    required = {
        "slopes": (n_items, n_dimensions),
        "intercepts": (n_items, max(bank.n_categories.max(), *numbers.intercepts.shape[-1:])),
        "guessing": (n_items,),
        "mean": (n_dimensions,),
        "covariance": square,
    }
    if bank.testlets:
        required["testlet_sd"] = (len(bank.testlets),)
    if bank.facets:
        required["facet_effects"] = (sum(map(len, bank.facets.values())),)
    if bank.regression is not None:
        required["coefficients"] = (len(bank.regression.terms), n_dimensions)
        required["group_covariance"] = (max(len(bank.regression.groups), 1), *square)
    optional = dict.fromkeys(["position_effect", "rater_sd", "interaction_sd"], ())
    shapes = required | optional | {"facet_sd": (len(bank.facets),)}
    present = numbers.present()
    yield from (f"it lacks {name}" for name in required if name not in present)
    for name, values in present.items():
        if name not in shapes or values.shape != (*stack, *shapes[name]):
            yield f"{name} has the wrong shape"
        if not (np.abs(values) < LARGEST_VALUE).all():
            yield f"{name} must hold finite numbers of ordinary size"
        if name.endswith("_sd") and (values < 0).any():
            yield f"{name} must not be negative"
        if name.endswith("covariance") and not is_covariance(values):
            yield f"{name} must be symmetric and positive definite"
    guessing = numbers.guessing
    if (guessing < 0).any() or (guessing >= 1).any() or guessing[..., bank.n_categories > 2].any():
        yield "guessing must be from 0 to below 1, and 0 for items with more than two categories"
    if numbers.intercepts[..., 0].any():
        yield "the intercept of the lowest category must be 0"
