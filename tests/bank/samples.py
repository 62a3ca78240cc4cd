"""Banks that between them hold every part, and ways to compare them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from setcat_bayes.bank import Bank, Regression
from setcat_bayes.data import Scale
from setcat_bayes.simulation import generate_bank, generate_rating_bank

THETA = np.array([-2.5, -0.4, 0.5, 1.7])
AWKWARD_IDS = ["007", "=1+1", "a, b; c", 'naïve "x"', "NA", "*"]
DESCRIPTION = ("items", "item_models", "scales", "attributes", "dimensions", "testlets")
DESCRIPTION += ("position_centre", "regression", "facets", "timing", "provenance")


def described(bank, **changes):
    return {name: getattr(bank, name) for name in DESCRIPTION} | changes


def stack(values, n=250, error=0.05, seed=0):
    """Draws in which every part moves by a factor of its own."""
    rng = np.random.default_rng(seed)
    return values.map(lambda part: part * rng.lognormal(0, error, (n, *[1] * np.ndim(part))))


def survey_bank():
    bank = generate_bank(
        6, model=["1pl", "3pl", "gpcm"], dimensions=2, cross_loadings=2, units=1, unit_size=2,
        testlet_sd=0.5, position_effect=0.02, seconds=20,
    )  # fmt: skip
    people = pd.DataFrame({"country": ["FIN", "DEU", None], "age": [14, 15, 17]})
    values = replace(
        bank.values,
        coefficients=np.arange(6).reshape(3, 2) / 10,
        group_covariance=np.stack([bank.values.covariance / 2] * 2),
    )
    scales = list(bank.scales)
    scales[0] = Scale(("A", "B", "C|D"), (0, 1, 0))
    scales[2] = Scale((1, 2, 3, 4), (3, 2, 1, 0), ("never", "rarely", "often", "always, or so"))
    attributes = bank.attributes.set_axis(AWKWARD_IDS).assign(text="<b>Why?</b>\nSay.")
    return Bank.from_draws(
        stack(values, 20),
        **described(
            bank,
            items=AWKWARD_IDS,
            scales=scales,
            attributes=attributes.assign(words=range(6), share=np.nan, new=True),
            regression=Regression.from_covariates(people, ["age"], "country"),
            provenance={"converged": True, "seed": 1, "item_responses": [5, 6, 7, 8, 9, 10]},
        ),
    )


def campus_bank(**settings):
    bank = generate_rating_bank(4, interaction_sd=0.4, rater_sd=0.8, first_code=1, **settings)
    values = replace(bank.values, facet_effects=np.array([-0.2, 0.2]), facet_sd=np.array([0.3]))
    return Bank.from_draws(stack(values, 20), **described(bank, facets={"course": ("art", "law")}))


def category_probabilities(bank, j, theta=THETA):
    """``(abilities, categories)`` of item ``j``, with every dimension at ``theta``."""
    k, c = np.arange(bank.n_categories[j]), bank.values.guessing[j]
    eta = bank.values.slopes[j].sum() * np.asarray(theta)
    return (1 - c) * softmax(eta[:, None] * k + bank.values.intercepts[j, k], axis=1) + c * k


def from_step_logits(logits):
    """Category probabilities from ``(abilities, steps)`` adjacent logits."""
    return softmax(np.pad(np.cumsum(logits, axis=1), ((0, 0), (1, 0))), axis=1)


def assert_same(first, second):
    """Every part is equal, to the last bit."""
    for name in set(DESCRIPTION) - {"attributes"}:
        assert getattr(first, name) == getattr(second, name), name
    for name in ("attributes", "item_summary", "population_summary"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    for name in ("values", "draws"):
        parts = [getattr(bank, name) and getattr(bank, name).present() for bank in (first, second)]
        np.testing.assert_equal(*parts)
