"""Made-up people, and their posteriors by brute force, with no code of the package's own."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import log_softmax, ndtri, softmax

from setcat_bayes.bank import Bank
from setcat_bayes.data import Factor, Responses


def log_probabilities(bank, values, j, eta):
    """``(len(eta), categories)`` for item ``j``."""
    k = np.arange(bank.n_categories[j])
    logs = log_softmax(eta[:, None] * k + values.intercepts[j, k], axis=1)
    if c := values.guessing[j]:
        return np.column_stack(
            [np.log1p(-c) + logs[:, 0], np.log(c + (1 - c) * np.exp(logs[:, 1]))]
        )
    return logs


def predictor(bank, values, j, theta, effects, position):
    eta = theta @ values.slopes[j]
    if (t := bank.item_testlet[j]) >= 0:
        eta = eta + values.slopes[j].sum() * values.testlet_sd[t] * effects[:, t]
    if values.position_effect is not None:
        eta = eta - values.position_effect * (position - bank.position_centre)
    return eta


def answer(bank, theta, seed=0, share=1.0):
    """Categories ``(people, items)``, with -1 for no answer. Item ``j`` has position ``j + 1``."""
    rng = np.random.default_rng(seed)
    if isinstance(theta, int):
        theta = rng.multivariate_normal(bank.values.mean, bank.values.covariance, theta)
    effects = rng.normal(size=(len(theta), len(bank.testlets)))
    columns = []
    for j in range(len(bank.items)):
        eta = predictor(bank, bank.values, j, theta, effects, j + 1)
        logs = log_probabilities(bank, bank.values, j, eta)
        columns.append((logs + rng.gumbel(size=logs.shape)).argmax(axis=1))
    patterns = np.column_stack(columns)
    return np.where(rng.random(patterns.shape) < share, patterns, -1)


def as_responses(bank, patterns, ids=None, covariates=None):
    patterns = np.asarray(patterns)
    ids = pd.Index([f"p{i:06d}" for i in range(len(patterns))] if ids is None else ids)
    person, item = np.nonzero(patterns >= 0)
    return Responses(
        item=Factor(pd.Index(bank.items), item),
        category=patterns[person, item],
        scales=bank.scales,
        attributes=bank.attributes,
        person=Factor(ids, person),
        covariates=None if covariates is None else pd.DataFrame(covariates).set_axis(ids),
        position=item + 1.0,
    )


def as_long(bank, patterns):
    responses = as_responses(bank, patterns)
    item = responses.item.index
    codes = [bank.scales[j].code_for(k) for j, k in zip(item, responses.category, strict=True)]
    person = responses.person.ids[responses.person.index]
    return pd.DataFrame({"person": person, "item": responses.item.ids[item], "score": codes})


def log_posterior(bank, values, pattern, points, prior=None):
    """Up to a constant, at points that hold the dimensions and then the testlet effects."""
    mean, covariance = prior or (values.mean, values.covariance)
    theta, effects = points[:, : len(mean)], points[:, len(mean) :]
    total = -0.5 * ((theta - mean) @ np.linalg.inv(covariance) * (theta - mean)).sum(axis=1)
    total -= 0.5 * (effects**2).sum(axis=1)
    for j in np.flatnonzero(np.asarray(pattern) >= 0):
        eta = predictor(bank, values, j, theta, effects, j + 1)
        total += log_probabilities(bank, values, j, eta)[:, pattern[j]]
    return total


def weighted_points(bank, values, pattern, prior=None, power=14, reach=12):
    """The posterior on a fine grid in one dimension; else on adapted quasi-random points."""
    mean, covariance = prior or (values.mean, values.covariance)
    size = len(mean) + len(bank.testlets)
    if size == 1:
        points = mean + np.sqrt(covariance[0]) * np.linspace(-reach, reach, 2**power)[:, None]
        return points, softmax(log_posterior(bank, values, pattern, points, prior))
    from scipy.stats import qmc

    normal = ndtri(qmc.Sobol(size, seed=1, bits=52).random_base2(power))
    centre, spread = np.zeros(size), np.eye(size)
    centre[: len(mean)], spread[: len(mean), : len(mean)] = mean, covariance
    for n, heat in [(1024, 0.3), (1024, 0.6), (1024, 1.0), (2048, 1.0), (len(normal), 1.0)]:
        z = normal[:n]
        points = centre + z @ np.linalg.cholesky(spread * (1 + 3 / size)).T
        logs = log_posterior(bank, values, pattern, points, prior) + 0.5 * (z**2).sum(axis=1)
        weight = softmax(heat * logs)
        centre = weight @ points
        spread = 0.9 * np.cov(points.T, aweights=weight, ddof=0) + 0.1 * spread
    return points, weight


def exact_moments(bank, pattern, prior_of=lambda values: None, **precision):
    """The mean and SD of the average, over the bank's draws, of the posterior given each."""
    moments = []
    for r in range(max(bank.n_draws, 1)):
        values = bank.draw(r)
        points, weight = weighted_points(bank, values, pattern, prior_of(values), **precision)
        theta = points[:, : len(bank.dimensions)]
        moments.append([weight @ theta, weight @ theta**2])
    first, second = np.mean(moments, axis=0)
    return first, np.sqrt(second - first**2)


def estimates(bank, table):
    """The means and SDs of a persons table."""
    names = list(bank.dimensions)
    return table[names].to_numpy(), table[[f"{name}_sd" for name in names]].to_numpy()


def rebuilt(bank, draws, **changes):
    """A bank with the same items and these draws."""
    kept = ("items", "item_models", "scales", "attributes", "dimensions", "testlets")
    description = {name: getattr(bank, name) for name in (*kept, "position_centre", "regression")}
    return Bank.from_draws(draws, **description | changes)


def with_values(bank, regression=None, **changes):
    values = replace(bank.values, **{k: np.asarray(v, dtype=float) for k, v in changes.items()})
    return rebuilt(bank, values.map(lambda part: part[None]), regression=regression)


def uncertain(bank, n=40, error=0.25, shift=0.05, seed=0):
    """The bank with draws as loose as 100 answers an item leave them, and a common shift."""
    rng = np.random.default_rng(seed)
    draws = bank.values.map(lambda part: np.repeat(part[None], n, axis=0))

    def scaled(part, sd):
        return None if part is None else part * rng.lognormal(0, sd, part.shape)

    slopes = scaled(draws.slopes, 0.8 * error)
    k = np.arange(draws.intercepts.shape[-1])
    moved = slopes.sum(axis=-1, keepdims=True) * k * rng.normal(0, shift, (n, 1, 1))
    noise = rng.normal(0, error, draws.intercepts.shape) + moved
    free = (k > 0) & (k < bank.n_categories[:, None])
    off_diagonal = 1 - np.eye(len(bank.dimensions))
    return rebuilt(
        bank,
        replace(
            draws,
            slopes=slopes,
            intercepts=draws.intercepts + noise * free,
            guessing=scaled(draws.guessing, error),
            covariance=draws.covariance * (1 + rng.normal(0, error / 5, (n, 1, 1)) * off_diagonal),
            testlet_sd=scaled(draws.testlet_sd, error),
            position_effect=scaled(draws.position_effect, error),
            coefficients=scaled(draws.coefficients, error),
        ),
    )
