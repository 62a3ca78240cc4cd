"""Rating banks and ratings for tests, and the model's formulas written out afresh."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from setcat_bayes.bank import Bank
from setcat_bayes.data import read_responses
from setcat_bayes.simulation import generate_rating_bank


def log_p(bank, eta):
    """Log probabilities ``(…, items, categories)``; minus infinity past an item's last."""
    k = np.arange(bank.values.intercepts.shape[1])
    logits = np.asarray(eta)[..., None, None] * k + bank.values.intercepts
    return log_softmax(np.where(k < bank.n_categories[:, None], logits, -np.inf), axis=-1)


def fisher(bank, eta):
    p = np.exp(log_p(bank, eta))
    k = np.arange(p.shape[-1])
    return p @ k**2 - (p @ k) ** 2


def draw_answers(bank, eta, rng):
    """A category for every item."""
    chances = log_p(bank, eta)
    return (chances + rng.gumbel(size=chances.shape)).argmax(axis=-1)


def ratings_frame(bank, evaluations, eta, length, rng):
    """``evaluations`` has the id columns; each gets ``length`` random items."""
    items = rng.random((len(eta), len(bank.items))).argsort(axis=1)[:, :length]
    scores = np.take_along_axis(draw_answers(bank, eta, rng), items, axis=1)
    frame = evaluations.loc[evaluations.index.repeat(length)].reset_index(drop=True)
    return frame.assign(item=np.array(bank.items)[items.ravel()], score=scores.ravel())


def crossed(bank, theta, gamma, length, rng, prefix=""):
    """Every rater evaluates every ratee."""
    rater, ratee = np.divmod(np.arange(len(gamma) * len(theta)), len(theta))
    ids = {"rater": [f"{prefix}s{i}" for i in rater], "ratee": [f"{prefix}t{i}" for i in ratee]}
    eta = np.asarray(theta)[ratee] - np.asarray(gamma)[rater]
    return ratings_frame(bank, pd.DataFrame(ids), eta, length, rng)


def read(bank, frame, facets=()):
    return read_responses(frame, scales=bank.scale_of, spec={"facets": list(facets)})


def with_facet(bank, name, effects, sd):
    values = replace(
        bank.values, facet_effects=np.array(list(effects.values())), facet_sd=np.array([sd])
    )
    return replace(bank, values=values, facets={name: tuple(effects)})


def with_draws(bank, location_errors, facet_errors=None):
    """Draws in which the items are harder by ``location_errors``: ``(draws, items or 1)``."""
    draws = bank.values.map(lambda part: np.repeat([part], len(location_errors), axis=0))
    draws.intercepts[:] -= location_errors[..., None] * np.arange(draws.intercepts.shape[-1])
    if facet_errors is not None:
        draws.facet_effects[:] += facet_errors
    return replace(bank, draws=draws)


def mixed_bank():
    """Partial credit items with two to five categories."""
    bank = generate_rating_bank(12, thresholds=(-1.5, -0.5, 0.5, 1.5), threshold_sd=0.5, seed=3)
    sizes = np.resize([2, 3, 4, 5], 12)
    intercepts = bank.values.intercepts * (np.arange(5) < sizes[:, None])
    return Bank.from_values(
        replace(bank.values, intercepts=intercepts),
        items=bank.items,
        item_models=bank.item_models,
        scales=[type(bank.scales[0]).run(int(size)) for size in sizes],
        attributes=bank.attributes,
        dimensions=bank.dimensions,
    )
