"""Draws of people's abilities, each made under one draw of the bank: plausible values."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.data import Responses
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.arrays import Blocks, Items
from setcat_bayes.scoring.conditioning import Cohort, CohortChain
from setcat_bayes.scoring.posterior import absorb_block, lay_out
from setcat_bayes.scoring.priors import backgrounds_of
from setcat_bayes.scoring.sampling import draw_block
from setcat_bayes.scoring.threads import side_by_side

_TOLERANCE = 0.02  # enough for a proposal, and for a likelihood that is renewed at every draw
_WARM_UP_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class PersonDraws:
    """``theta[m]`` holds everyone's abilities under the bank's draw ``bank_draw[m]``."""

    persons: pd.Index
    dimensions: tuple[str, ...]
    theta: Floats  # (draws, people, dimensions)
    bank_draw: Indices  # zeros for a bank of fixed values

    def table(self) -> pd.DataFrame:
        """``person``, then ``<dimension>_pv1``, ``<dimension>_pv2``, ... for each dimension."""
        numbers = range(1, len(self.theta) + 1)
        names = [f"{dimension}_pv{m}" for dimension in self.dimensions for m in numbers]
        values = self.theta.transpose(1, 2, 0).reshape(len(self.persons), len(names))
        table = pd.DataFrame(values, columns=names)
        table.insert(0, "person", self.persons)
        return table


def draw_persons(
    bank: Bank,
    responses: Responses,
    n: int,
    seed: int = 0,
    *,
    cohort: Cohort | None = None,
    workers: int | None = None,
) -> PersonDraws:
    """Draw every person's abilities ``n`` times.

    People's priors are the bank's, so that each person's draws depend on nobody else. With a
    ``cohort`` they are learnt from these people instead, anew under each draw of the bank, as
    statements about the cohort or its groups require.
    """
    blocks = Blocks(bank, responses)
    assert responses.person is not None
    ids = responses.person.ids
    identity = pd.util.hash_array(ids.to_numpy(dtype=object), categorize=False)
    pairing, keys, chain_rng = np.random.default_rng(seed).spawn(3)
    bank_draw = np.resize(pairing.permutation(max(bank.n_draws, 1)), n)
    chain = cohort and CohortChain(cohort, bank.values, chain_rng)
    theta = np.empty((n, len(ids), len(bank.dimensions)))

    backgrounds = {
        people.start: backgrounds_of(bank, responses.covariates, people)
        for people in ([] if chain else blocks.people)
    }

    def inform(chain: CohortChain, items: Items, people: slice) -> None:
        answers, (mean, covariance) = blocks.answers(people), chain.prior(people)
        absorb_block(items, answers, lay_out(items, answers), mean, covariance, _TOLERANCE)
        chain.inform(people, mean, covariance)

    def draw(m: int, key: np.uint64, values: Parameters, items: Items, people: slice) -> None:
        answers = blocks.answers(people)
        prior = chain.prior(people) if chain else backgrounds[people.start].moments(values)
        rows, mean, covariance = lay_out(items, answers), prior[0].copy(), prior[1].copy()
        effects = absorb_block(items, answers, rows, mean, covariance, _TOLERANCE)
        theta[m, people] = draw_block(
            items, answers, rows, *prior, mean, covariance, effects, identity[people] ^ key
        )

    for m in range(n):
        values = bank.draw(bank_draw[m])
        items = Items.of(bank, values)
        if chain:
            for _ in range(_WARM_UP_ROUNDS if m == 0 else 1):
                side_by_side(partial(inform, chain, items), blocks.people, workers)
                chain.advance()
        key = keys.integers(2**64, dtype=np.uint64)
        side_by_side(partial(draw, m, key, values, items), blocks.people, workers)
    return PersonDraws(ids, bank.dimensions, theta, bank_draw)
