"""The many-facet rating scale model, as a textbook would declare it in PyMC.

    python models/rating_scale.py RESPONSES.csv      # rater,ratee,item,score with scores from 0

`setcat calibrate` fits this posterior with a fused likelihood, and is tested against this file.
With fewer than eight items it fixes the items' hyperparameters instead.
"""

import sys

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt


def rating_likelihood(eta, tau, score):
    """Adjacent categories have the logit ``eta - tau_k``; ``tau`` may have a row an answer."""
    steps = pt.cumsum(eta[:, None] - tau, axis=-1)
    logits = pt.concatenate([pt.zeros_like(eta)[:, None], steps], axis=1)
    return pm.Categorical("score", logit_p=logits, observed=score)


def rating_scale_model(rater, ratee, item, score, *, interaction=False):
    """All four arguments are integer arrays that count from 0, with one entry an answer."""
    with pm.Model() as model:
        sigma_gamma = pm.HalfNormal("sigma_gamma", 2)
        sigma_theta = pm.HalfNormal("sigma_theta", 2)
        gamma = pm.Normal("gamma", 0, sigma_gamma, shape=[rater.max() + 1])
        theta = pm.ZeroSumNormal("theta", sigma_theta, shape=[ratee.max() + 1])

        delta_mean = pm.Normal("delta_mean", 0, 3)
        delta_sd = pm.LogNormal("delta_sd", 0, 0.7)
        delta = pm.StudentT("delta", nu=7, mu=delta_mean, sigma=delta_sd, shape=[item.max() + 1])
        tau = pm.ZeroSumNormal("tau", 3, shape=[score.max()]) if score.max() > 1 else np.zeros(1)

        eta = theta[ratee] - gamma[rater] - delta[item]
        if interaction:
            pair = np.unique(np.column_stack([rater, ratee]), axis=0, return_inverse=True)[1]
            sigma_interaction = pm.HalfNormal("sigma_interaction", 1)
            eta += sigma_interaction * pm.Normal("liking", shape=[pair.max() + 1])[pair]
        rating_likelihood(eta, tau, score)
    return model


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    indices = [pd.factorize(table[name], sort=True)[0] for name in ("rater", "ratee", "item")]
    with rating_scale_model(*indices, table["score"].to_numpy()):
        print(az.summary(pm.sample(), var_names=["delta", "sigma_gamma", "sigma_theta"]))
