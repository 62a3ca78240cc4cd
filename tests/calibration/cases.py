"""Small data sets that between them use every part of both model families."""

import numpy as np
import pandas as pd

from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from setcat_bayes.workflow.calibrate import checked_responses


def checked(responses, items=None, persons=None, **keys):
    spec = ModelSpec.resolve(keys.pop("model", None), **keys)
    return checked_responses(responses, spec, items=items, persons=persons), spec


def with_models(trial, bank):
    return trial.items.assign(model=bank.item_models)


def backgrounds(trial, seed=0):
    rng, size = np.random.default_rng(seed), len(trial.persons)
    return pd.DataFrame(
        {
            "person": trial.persons["person"],
            "country": rng.choice(["east", "north", "west"], size),
            "age": rng.normal(40, 10, size).round(),
        }
    )


def mixed_test(n_items=24, people=60, length=12, spec=None, **bank_keys):
    keys = {"model": ["2pl", "gpcm", "3pl", "1pl"], "dimensions": 3, "seed": 1} | bank_keys
    bank = generate_bank(n_items, **keys)
    trial = simulate_answers(bank, people, length=length, seed=2)
    return checked(trial.responses, with_models(trial, bank), backgrounds(trial), **(spec or {}))


def ratings(n_items=8, raters=40, length=None, spec=None, anonymous=0.0, **bank_keys):
    bank = generate_rating_bank(n_items, seed=3, **bank_keys)
    trial = simulate_ratings(bank, 8, raters, length=length, anonymous=anonymous, seed=4)
    table = trial.responses
    if spec and "facets" in spec:
        pair = table.groupby(["rater", "ratee"]).ngroup()
        table = table.assign(occasion=np.array(["am", "noon", "pm"])[pair % 3])
    return checked(table, **(spec or {}))
