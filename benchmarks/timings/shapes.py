"""Simulated banks and answers, in shapes unlike the workloads of the other benchmarks."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from setcat_bayes import Bank
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from setcat_bayes.simulation.trials import items_table

# The keywords of the bank and of its trial.
SHAPES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "quiz": ({"items": 5}, {"persons": 200}),
    "dense": ({"items": 40, "model": "gpcm", "categories": 11, "dimensions": 2}, {"persons": 5000}),
    "sparse": (
        {"items": 3000, "model": ["2pl", "3pl", "gpcm"], "dimensions": 8},
        {"persons": 8000, "length": 24},
    ),
    "class": ({"items": 6}, {"ratees": 8, "raters": 40}),
    "panel": (
        {"items": 5, "thresholds": np.linspace(-3, 3, 10).tolist()},
        {"ratees": 3000, "raters": 4, "ratees_per_rater": 1500},
    ),
    "crowd": (
        {"items": 300, "thresholds": [0.0], "interaction_sd": 0.5},
        {"ratees": 1000, "raters": 20_000, "ratees_per_rater": 3, "length": 4},
    ),
}
SMALL = ("quiz", "class")


@dataclass(frozen=True)
class Case:
    name: str
    truth: Bank
    bank: Bank
    answers: pd.DataFrame
    persons: pd.DataFrame | None

    @property
    def length(self) -> int:
        """Of an adaptive test."""
        return min(4 if self.bank.is_rating else 24, len(self.bank.items) - 1)

    @property
    def tables(self) -> dict[str, str]:
        """The keywords that name the files beside answers.csv."""
        return {"items": "items.csv"} | ({} if self.persons is None else {"persons": "persons.csv"})

    def generate(self) -> Bank:
        return _generate(self.name)

    def simulate(self, seed: int) -> pd.DataFrame:
        return _simulate(self.name, self.truth, seed)

    def who(self, number: int) -> dict[str, str]:
        """Who sits a session. Ratings follow the shape's numbers of raters and ratees."""
        trial = SHAPES[self.name][1]
        if not self.bank.is_rating:
            return {"person": f"p{number}"}
        rater, turn = divmod(number, trial.get("ratees_per_rater", 4))
        return {"rater": f"s{rater}", "ratee": f"t{(rater * 7 + turn) % trial['ratees']}"}

    def write(self) -> None:
        """Write the inputs of the commands into the current folder."""
        self.bank.save("bank.json")
        self.answers.to_csv("answers.csv", index=False)
        items_table(self.truth).to_csv("items.csv", index=False)
        if self.persons is not None:
            self.persons.to_csv("persons.csv", index=False)
        Path("test.toml").write_text(f'bank = "bank.json"\nlength = {self.length}\n')
        people = "ratees = 20\nclass_size = 5" if self.bank.is_rating else "persons = 400"
        Path("study.toml").write_text(f'test = "test.toml"\nreplications = 1\n[people]\n{people}\n')


def _generate(name: str) -> Bank:
    settings, trial = SHAPES[name]
    generate = generate_rating_bank if "raters" in trial else generate_bank
    return generate(**settings, attributes={"theme": ["a", "b"]}, seed=1)


def _simulate(name: str, truth: Bank, seed: int) -> pd.DataFrame:
    simulate = simulate_ratings if truth.is_rating else simulate_answers
    return simulate(truth, **SHAPES[name][1], seed=seed).responses


@cache
def make_case(name: str) -> Case:
    truth, rng = _generate(name), np.random.default_rng(2)
    answers = _simulate(name, truth, seed=3)

    # Draws about as loose as a calibration of these answers would leave them.
    draws = truth.values.map(lambda part: np.repeat(np.asarray(part)[None], 200, axis=0))
    error = 2 / np.sqrt(len(answers) / len(truth.items))
    draws.intercepts[:] += rng.normal(0, error, draws.intercepts.shape) * (draws.intercepts != 0)
    if not truth.is_rating:
        draws.slopes[:] *= rng.lognormal(0, error, draws.slopes.shape)
    described = ("items", "item_models", "scales", "attributes", "dimensions")
    bank = Bank.from_draws(draws, **{key: getattr(truth, key) for key in described})

    persons = None
    if not truth.is_rating:
        persons = answers[["person"]].drop_duplicates()
        persons["country"] = rng.choice(["north", "south", "west"], len(persons))
    return Case(name, truth, bank, answers, persons)
