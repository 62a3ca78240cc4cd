"""Banks, respondents and brute-force posteriors for the tests of adaptive testing."""

from dataclasses import replace
from functools import cache

import numpy as np

from setcat_bayes.cat import AdaptiveTest, RatingCampaign
from setcat_bayes.simulation import generate_bank, generate_rating_bank

CONTENT = {"theme": ["a", "b", "c"], "format": ["short", "long"]}
MIXED = ["1pl", "2pl", "3pl", "gpcm"]


def with_content(bank, seed=0):
    """Add attributes that cross each other evenly, and some that do not."""
    rng, place = np.random.default_rng(seed), np.arange(len(bank.items))
    attributes = bank.attributes.assign(
        theme=np.array(CONTENT["theme"])[place % 3],
        format=np.array(CONTENT["format"])[place // 3 % 2],
        words=rng.integers(10, 60, len(place)).astype(str),
    )
    return replace(bank, attributes=attributes)


@cache
def ability_bank(n=60, **settings):
    settings = {"dimensions": 2, "model": MIXED, "categories": 5} | settings
    return with_content(generate_bank(n, seed=1, **settings))


@cache
def rating_bank(n=60):
    bank = with_content(generate_rating_bank(n, seed=1))
    units = [f"u{j // 6}" if j < 18 else None for j in range(n)]
    return replace(bank, attributes=bank.attributes.assign(unit=units))


def with_draws(bank, spread=0.25, n=60):
    """The same values, with draws that are centred on them."""
    rng = np.random.default_rng(0)

    def noise(part):
        half = rng.normal(0, spread, (n // 2, *part.shape)) * (part != 0)
        return part + np.concatenate([half, -half])

    values = bank.values
    draws = values.map(lambda part: np.repeat(np.asarray(part)[None], n, axis=0))
    draws = replace(draws, slopes=noise(values.slopes), intercepts=noise(values.intercepts))
    return replace(bank, draws=draws)


def make_engine(kind, **settings):
    settings = {"length": 12, "seed": 1} | settings
    if kind == "rating":
        return RatingCampaign(rating_bank(), **settings)
    return AdaptiveTest(ability_bank(units=3, unit_size=6, testlet_sd=0.6), **settings)


def begin(engine):
    n = len(engine.sessions)
    if isinstance(engine, RatingCampaign):
        return engine.start(ratee=f"t{n % 7}", rater=f"s{n}")
    return engine.start(f"p{n}")


def step(engine, session, rng, seconds=None):
    """Answer the next item at random. False if there was none."""
    if (item := session.next_item()) is not None:
        codes = engine.pool.scales[engine.pool.index[item]].codes
        session.answer(item, codes[rng.integers(len(codes))], seconds)
    return item is not None


def run(engine, n=1, seed=0, seconds=None):
    """The items of ``n`` tests answered at random."""
    rng, tests = np.random.default_rng(seed), []
    for _ in range(n):
        session = begin(engine)
        while step(engine, session, rng, seconds):
            pass
        tests.append([answer.item for answer in session.answers])
    return tests


def scored(session):
    """The item's place in the bank, the category and the position of each scored answer."""
    bank = session._engine.bank
    return [
        (bank.items.index(a.item), bank.scale_of[a.item].category_of[a.score], a.position)
        for a in session.answers
        if a.score is not None
    ]


def chances(bank, item, eta, values=None):
    """Category probabilities by the textbook formula, one row per ``eta``."""
    values, k = values or bank.values, np.arange(bank.n_categories[item])
    logits = np.multiply.outer(eta, k) + values.intercepts[item, k]
    p = np.exp(logits - logits.max(axis=-1, keepdims=True))
    p *= (1 - values.guessing[item]) / p.sum(axis=-1, keepdims=True)
    p[..., 1] += values.guessing[item]
    return p


class Grid:
    """The exact posterior over the dimensions and every testlet's effect."""

    def __init__(self, bank, nodes=41, values=None, prior=None):
        self.bank, self.values = bank, values or bank.values
        self.size = len(bank.dimensions)
        axes = [np.linspace(-6, 6, nodes)] * (self.size + len(bank.testlets))
        self.z = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        mean, covariance = prior or (self.values.mean, self.values.covariance)
        self.theta = mean + self.z[:, : self.size] @ np.linalg.cholesky(covariance).T
        self.weight = np.exp(-0.5 * (self.z**2).sum(axis=1))

    def chances(self, item, position):
        slopes, testlet = self.values.slopes[item], self.bank.item_testlet[item]
        eta = self.theta @ slopes
        if testlet >= 0:
            eta += slopes.sum() * self.values.testlet_sd[testlet] * self.z[:, self.size + testlet]
        if self.values.position_effect is not None:
            eta -= self.values.position_effect * (position - self.bank.position_centre)
        return chances(self.bank, item, eta, self.values)

    def learn(self, item, category, position):
        self.weight = self.weight * self.chances(item, position)[:, category]

    def moments(self):
        mean = np.average(self.theta, axis=0, weights=self.weight)
        return mean, np.sqrt(np.average((self.theta - mean) ** 2, axis=0, weights=self.weight))
