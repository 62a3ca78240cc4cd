"""Small simulated calibrations, with the true bank standing in for a fitted one."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from setcat_bayes.bank import Bank
from setcat_bayes.data import read_responses
from setcat_bayes.diagnostics import diagnose
from setcat_bayes.diagnostics.answers import Answers
from setcat_bayes.diagnostics.beliefs import infer
from setcat_bayes.scoring import score_persons
from setcat_bayes.scoring.ratings import score_ratings


def rebuilt(bank, draws):
    names = "items item_models scales attributes dimensions testlets position_centre"
    kept = {name: getattr(bank, name) for name in [*names.split(), "regression", "facets"]}
    return Bank.from_draws(draws, **kept)


def changed(bank, **values):
    return rebuilt(bank, replace(bank.values, **values).map(lambda part: part[None]))


def with_draws(bank, sd=0.08, n=60):
    """The same bank, with draws scattered evenly about its values."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, sd, (2, n // 2, len(bank.items), 1))
    shift, stretch = np.concatenate([noise, -noise], axis=1)
    draws = bank.values.map(lambda part: np.repeat(part[None], n, axis=0))
    steps = np.arange(draws.intercepts.shape[-1])
    steps = np.where(steps < bank.n_categories[:, None], steps, 0)
    slopes = draws.slopes if bank.is_rating else draws.slopes * (1 + stretch)
    return rebuilt(bank, replace(draws, slopes=slopes, intercepts=draws.intercepts + shift * steps))


def read(bank, frame, **options):
    return read_responses(frame, scales=bank.scale_of, **options)


def beliefs_of(bank, frame, **options):
    return infer(Answers(bank, read(bank, frame, **options)))


def scores_of(bank, responses):
    return (score_ratings if bank.is_rating else score_persons)(bank, responses)


def diagnosed(bank, frame, *, full=False, **options):
    responses = read(bank, frame, **options)
    return diagnose(bank, responses, scores_of(bank, responses), full=full)


def flags(table):
    marked = table[table["flags"] != ""]
    return dict(zip(marked.iloc[:, 0], marked["flags"], strict=True))


def category_chances(values, n_categories, j, eta):
    """The textbook formula: ``eta.shape + (categories,)``."""
    k = np.arange(n_categories[j])
    logits = np.multiply.outer(eta, k) + values.intercepts[j, k]
    chances = np.exp(logits - logsumexp(logits, axis=-1, keepdims=True))
    return chances * (1 - values.guessing[j]) + values.guessing[j] * (k == 1)


def redrawn(bank, frame, truth, rows, *, shift=0.0, stretch=1.0, seed=0):
    """``frame`` with the chosen rows answered again, with ``eta`` stretched and shifted."""
    frame, rng = frame.copy(), np.random.default_rng(seed)
    for item, part in frame[rows].groupby("item"):
        j = bank.items.index(item)
        if bank.is_rating:
            theta = truth.ratees.set_index("ratee").loc[part["ratee"], "theta"].to_numpy()
            eta = theta - truth.raters.set_index("rater").loc[part["rater"], "gamma"].to_numpy()
        else:
            theta = truth.persons.set_index("person").loc[part["person"]].to_numpy()
            eta = theta @ bank.values.slopes[j]
        chances = category_chances(bank.values, bank.n_categories, j, stretch * eta + shift)
        category = (chances.cumsum(axis=1) < rng.random((len(part), 1))).sum(axis=1)
        frame.loc[part.index, "score"] = np.array(bank.scales[j].codes)[category]
    return frame


def countries(persons, names):
    return pd.DataFrame({"person": persons, "country": np.resize(names, len(persons))})
