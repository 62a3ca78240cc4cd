"""Each fused likelihood, in value and gradient, against its textbook declaration."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats

from models.item_response import answer_likelihood
from models.rating_scale import rating_likelihood
from setcat_bayes.calibration.ability_model import AbilityModel
from setcat_bayes.calibration.ops import FusedLikelihood
from setcat_bayes.calibration.rating_model import RatingModel
from setcat_bayes.irt.response import probabilities
from tests.calibration.cases import mixed_test, ratings


def fused(declaration):
    """The model's likelihood Op with its data, as a function of its parameters."""
    node = declaration.model["likelihood"].owner.inputs[0].owner
    while not isinstance(node.op, FusedLikelihood):
        node = node.inputs[0].owner
    data = node.inputs[node.op.n_parameters :]
    inputs = [pt.dvector() for _ in range(node.op.n_parameters)]
    value = node.op(*inputs, *data)[0].sum()
    return pytensor.function(inputs, [value, *pytensor.grad(value, inputs)], mode="FAST_COMPILE")


def textbook(declare, values):
    inputs = [pt.dvector() for _ in values]
    with pm.Model() as model:
        declare(*inputs)
    logp = model.logp()
    gradients = pytensor.grad(logp, inputs, disconnected_inputs="ignore")
    return pytensor.function(inputs, [logp, *gradients], mode="FAST_COMPILE")(*values)


def item_values(declaration, rng):
    responses, loadings = declaration.responses, declaration.loadings
    intercepts = rng.normal(size=(len(responses.item), responses.n_categories.max()))
    free = np.arange(intercepts.shape[1]) < responses.n_categories[:, None]
    free[:, 0] = False
    guessing = np.where(np.array(loadings.models) == "3pl", 0.2, 0.0)
    slopes = rng.normal(1, 0.6, loadings.pattern.sum())  # some are negative
    return [slopes, (intercepts * free).ravel(), guessing, np.array([0.03])], free.ravel()


def test_joint_answers():
    spec = {"testlets": True, "position": True}
    declaration = AbilityModel(
        *mixed_test(spec=spec, cross_loadings=3, units=2, unit_size=3, testlet_sd=0.5),
        prefer_marginal=False,
    )
    responses, layout, pattern = (
        declaration.responses,
        declaration.layout,
        declaration.loadings.pattern,
    )
    assert not declaration.loadings.between_item
    rng, item = np.random.default_rng(0), responses.item.index
    values, free = item_values(declaration, rng)
    values += [rng.normal(size=3 * layout.n_people), rng.normal(size=len(layout.cell_testlet))]

    def declare(slopes, intercepts, guessing, position, theta, testlet):
        a = pt.zeros(pattern.shape)[np.nonzero(pattern)].set(slopes)[item]
        eta = (a * theta.reshape((3, -1)).T[layout.person]).sum(axis=1)
        eta += a.sum(axis=1) * testlet[layout.cell] * (layout.cell >= 0)
        eta -= position[0] * (responses.position - responses.position.mean())
        d = intercepts.reshape((len(pattern), -1))[item]
        answer_likelihood(eta, d, responses.n_categories[item], guessing[item], responses.category)

    ours, theirs = fused(declaration)(*values), textbook(declare, values)
    theirs[2], theirs[3] = theirs[2] * free, theirs[3] * (values[2] > 0)
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-8, atol=1e-8)


def integrated_answers(declaration, slopes, intercepts, guessing, position, means, covariances):
    """The marginal log likelihood on a full tensor grid."""
    responses, population = declaration.responses, declaration.population
    n_dims = len(declaration.loadings.dimensions)
    axis = np.linspace(-6.5, 6.5, 33)
    grid = np.stack(np.meshgrid(*[axis] * n_dims, indexing="ij"), -1).reshape(-1, n_dims)
    node = np.rint((grid - axis[0]) / (axis[1] - axis[0])).astype(int)
    item, dimension = responses.item.index, declaration.loadings.pattern.argmax(axis=1)
    eta = slopes[item, None] * axis - position * declaration.layout.position[:, None]
    table = probabilities(
        eta.ravel(), item.repeat(len(axis)), intercepts.reshape(len(slopes), -1),
        responses.n_categories, guessing,
    ).reshape(len(item), len(axis), -1)  # fmt: skip
    sites = np.zeros((len(responses.person), n_dims, len(axis)))
    answers = np.log(table[np.arange(len(item)), :, responses.category])
    np.add.at(sites, (responses.person.index, dimension[item]), answers)
    total = 0.0
    for site, profile, group in zip(sites, population.profile, population.group, strict=True):
        covariance = covariances.reshape(-1, n_dims, n_dims)[group]
        prior = stats.multivariate_normal(
            means.reshape(-1, n_dims)[profile], (covariance + covariance.T) / 2
        )
        likelihood = site[np.arange(n_dims), node].sum(axis=1)
        total += special.logsumexp(prior.logpdf(grid) + likelihood) + n_dims * np.log(13 / 32)
    return total


@pytest.mark.parametrize(("n_dims", "tolerance"), [(1, 1e-4), (2, 0.02), (3, 0.03)])
def test_marginal_answers(n_dims, tolerance):
    spec = {"position": True, "group": "country", "covariates": "age"}
    case = mixed_test(people=20, dimensions=n_dims, spec=spec)
    declaration = AbilityModel(*case, prefer_marginal=True)
    declaration.set_resolution(2)
    rng = np.random.default_rng(n_dims)
    values, free = item_values(declaration, rng)
    spreads = rng.uniform(0.8, 1.1, (3, n_dims))
    covariances = spreads[:, :, None] * (0.4 * np.eye(n_dims) + 0.6) * spreads[:, None]
    values += [
        rng.normal(0, 0.3, len(declaration.population.profiles) * n_dims),
        covariances.ravel(),
    ]

    value, *gradients = fused(declaration)(*values)
    exact = integrated_answers(declaration, *values)
    assert value == pytest.approx(exact, abs=tolerance)
    declaration.set_resolution(2, remainder=True)
    assert fused(declaration)(*values)[0] == pytest.approx(exact, abs=max(tolerance / 4, 1e-4))
    masks = [1, free, values[2] > 0, 1, 1, 1]
    for n, (gradient, mask) in enumerate(zip(gradients, masks, strict=True)):
        direction = rng.normal(size=len(gradient)) * mask
        ends = [
            integrated_answers(
                declaration, *values[:n], values[n] + step * direction, *values[n + 1 :]
            )
            for step in (1e-5, -1e-5)
        ]
        slope = (ends[0] - ends[1]) / 2e-5
        assert gradient @ direction == pytest.approx(slope, rel=tolerance, abs=10 * tolerance)


def rating_values(responses, rng):
    size = responses.n_categories.max()
    delta = rng.normal(size=len(responses.item))
    tau = np.linspace(-2, 2, size - 1) + rng.normal(0, 0.3, (len(delta), size - 1))
    return np.pad(-(delta[:, None] + tau).cumsum(axis=1), ((0, 0), (1, 0))).ravel()


@pytest.mark.parametrize(
    "keys",
    [
        {},  # one set of items, read as one row of the table
        {"length": 3, "spec": {"facets": ["occasion"]}},
        {"n_items": 1, "thresholds": [0.0]},
        {"thresholds": np.linspace(-3, 3, 10), "anonymous": 0.5},
    ],
)
def test_joint_ratings(keys):
    responses, spec = ratings(**keys)
    declaration = RatingModel(
        responses, spec.model_copy(update={"interaction": "off"}), prefer_marginal=False
    )
    rng = np.random.default_rng(0)
    factors = [responses.ratee, responses.rater, *responses.facets.values()]
    offsets = np.cumsum([0, *map(len, factors)])
    values = [rating_values(responses, rng), rng.normal(size=offsets[-1])]

    def declare(intercepts, effects):
        eta = sum(effects[first + f.index] for first, f in zip(offsets, factors, strict=False))
        d = intercepts.reshape((len(responses.item), -1))[responses.item.index]
        rating_likelihood(eta, d[:, :-1] - d[:, 1:], responses.category)

    ours, theirs = fused(declaration)(*values), textbook(declare, values)
    theirs[1][:: responses.n_categories.max()] = 0
    assert ours[0] == pytest.approx(theirs[0], abs=2e-6 * len(responses))
    for got, expected in zip(ours[1:], theirs[1:], strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-3)


@pytest.mark.parametrize("keys", [{}, {"length": 1, "anonymous": 0.5}])
def test_marginal_ratings(keys):
    responses, spec = ratings(raters=12, **keys)
    declaration = RatingModel(
        responses, spec.model_copy(update={"interaction": "off"}), prefer_marginal=True
    )
    declaration.set_resolution(4)
    rng, nodes = np.random.default_rng(0), np.linspace(-8, 8, 81)
    values = [rating_values(responses, rng), rng.normal(size=len(responses.ratee)), np.array([1.2])]

    intercepts, theta, sd = inputs = [pt.dvector() for _ in values]
    d = intercepts.reshape((len(responses.item), -1))[responses.item.index.repeat(len(nodes))]
    with pm.Model() as model:
        eta = (theta[responses.ratee.index][:, None] - nodes).ravel()
        rating_likelihood(eta, d[:, :-1] - d[:, 1:], responses.category.repeat(len(nodes)))
    by_answer = model.logp(sum=False)[0].reshape((-1, len(nodes)))
    by_rater = np.eye(len(responses.rater))[responses.rater.index].T @ by_answer
    weights = pm.logp(pm.Normal.dist(0, sd[0]), nodes) + np.log(0.2)
    logp = pt.logsumexp(by_rater + weights, axis=1).sum()
    theirs = pytensor.function(inputs, [logp, *pytensor.grad(logp, inputs)], mode="FAST_COMPILE")(
        *values
    )
    theirs[1][:: responses.n_categories.max()] = 0
    for got, expected in zip(fused(declaration)(*values), theirs, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-3)
