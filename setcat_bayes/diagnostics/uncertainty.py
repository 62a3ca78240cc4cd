"""A bank's posterior draws, and their summaries."""

import numpy as np

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.irt.response import Floats

INTERVAL = (0.025, 0.975)


def draws_of(bank: Bank, most: int | None = None) -> Parameters:
    """At most ``most`` of the bank's draws, evenly spaced. Fixed values count as one draw."""
    if bank.draws is None:
        return bank.values.map(lambda part: np.asarray(part)[None])
    if most is None or most >= bank.n_draws:
        return bank.draws
    kept = np.arange(most) * bank.n_draws // most
    return bank.draws.map(lambda part: part[kept])


def each_draw(draws: Parameters) -> list[Parameters]:
    def pick(s: int) -> Parameters:
        return draws.map(lambda part: part[s])

    return [pick(s) for s in range(len(draws.mean))]


def bounds(draws: Floats) -> dict[str, Floats]:
    """The central 95% interval over the first axis."""
    lower, upper = np.quantile(draws, INTERVAL, axis=0)
    return {"lower": lower, "upper": upper}
