"""Multidimensional 2PL, 3PL and GPCM items, as a textbook would declare them in PyMC.

    python models/item_response.py RESPONSES.csv ITEMS.csv   # person,item,score; item,dimension

`setcat calibrate` fits this posterior with a fused likelihood, and is tested against this file.
With fewer than eight items it fixes the items' hyperparameters instead.
"""

import sys

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt


def answer_likelihood(eta, intercepts, n_categories, guessing, score):
    """``P(k)`` is proportional to ``exp(k eta + d_k)``; a guess lands in category 1.

    Every argument has one entry, or one row, an answer.
    """
    category = np.arange(n_categories.max())
    logits = category * eta[:, None] + intercepts
    known = pt.special.softmax(pt.where(category < n_categories[:, None], logits, -1e3), axis=1)
    p = (1 - guessing[:, None]) * known + guessing[:, None] * (category == 1)
    return pm.Categorical("score", p=p, observed=score)


def two_parameter_model(person, item, score, dimension):
    """The between-item 2PL. ``dimension`` has one entry an item; all arrays count from 0."""
    n_items, n_dimensions = len(dimension), int(dimension.max()) + 1
    # From a random start a chain can settle in the mirror image of a dimension.
    start = np.zeros((person.max() + 1, n_dimensions))
    np.add.at(start, (person, dimension[item]), score - score.mean())
    start /= start.std(axis=0)
    with pm.Model() as model:
        theta = pm.Normal("z", shape=start.shape, initval=start)
        if n_dimensions > 1:
            root = pm.LKJCorr("root", n=n_dimensions, eta=2)
            pm.Deterministic("corr", root @ root.T)
            theta = theta @ root.T

        slope_mean = pm.LogNormal("slope_mean", 0.1, 0.5)
        slope_sd = pm.LogNormal("slope_sd", -0.9, 0.5)
        w = pm.StudentT("w", nu=7, mu=slope_mean, sigma=slope_sd, shape=n_items)
        a = pm.Deterministic("a", w + 0.55 * pt.maximum(w - 1.1, 0) ** 2)
        intercept_mean = pm.Normal("intercept_mean", 0, 2)
        intercept_sd = pm.LogNormal("intercept_sd", 0, 0.7)
        unit = pt.sqrt(0.2 + 0.8 * a**2)
        d = pm.StudentT("d", nu=7, mu=intercept_mean * unit, sigma=intercept_sd * unit)

        eta = a[item] * theta[person, dimension[item]]
        intercepts = pt.stack([pt.zeros_like(d), d], axis=1)[item]
        answer_likelihood(eta, intercepts, np.full(len(item), 2), np.zeros(len(item)), score)
    return model


if __name__ == "__main__":
    table, items = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
    with two_parameter_model(
        pd.factorize(table["person"])[0],
        pd.Index(items["item"]).get_indexer(table["item"]),
        table["score"].to_numpy(),
        pd.factorize(items["dimension"])[0],
    ):
        print(az.summary(pm.sample(), var_names=["a", "d"]))
