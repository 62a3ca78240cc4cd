"""Small data sets with known contents, and a plain view of what was read."""

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.data import read_responses
from setcat_bayes.errors import InputError

AGREEMENT = ["Strongly disagree", "Disagree", "Neither, really", "Agree", "Strongly agree"]


def questionnaire(people=30, seed=0):
    """Wide answers from 1 to 5, with a few blanks."""
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 6, (people, 4)).astype(float)
    scores[rng.random(scores.shape) < 0.1] = np.nan
    frame = pd.DataFrame(scores, columns=["Q1", "Q2", "Q3", "Q10"]).astype("Int64")
    frame.insert(0, "person", [f"{n:03d}" for n in range(1, people + 1)])
    return frame


def ratings(seed=0):
    """Wide ratings from 1 to 5 of four ratees by twelve raters."""
    frame = questionnaire(24, seed).drop(columns="person")
    frame.insert(0, "rater", [f"s{n // 2}" for n in range(24)])
    frame.insert(1, "ratee", [f"t{(n // 2 + n % 2) % 4}" for n in range(24)])
    return frame


def long_form(wide):
    ids = [name for name in ("person", "rater", "ratee", "evaluation") if name in wide]
    return wide.melt(ids, var_name="item", value_name="score").dropna(subset="score")


def columns(**tallies):
    """A wide test in which each item has the given count of each code."""
    cells = {
        item: pd.Series([code for code, count in tally.items() for _ in range(count)], dtype=object)
        for item, tally in tallies.items()
    }
    return pd.DataFrame(cells).rename_axis("person")


def entries(responses):
    """Every answer as (ids..., item, category), in the stored order."""
    factors = [responses.person, responses.rater, responses.ratee, responses.item]
    ids = [factor.ids[factor.index] for factor in factors if factor is not None]
    return list(zip(*ids, responses.category.tolist(), strict=True))


def truth(wide, first_code=1):
    return {(*row[:-1], row[-1] - first_code) for row in long_form(wide).itertuples(index=False)}


def codes(responses):
    return {i: s.codes for i, s in zip(responses.item.ids, responses.scales, strict=True)}


def notes(responses):
    return "\n".join(responses.notes)


def refusal(source, **arguments):
    with pytest.raises(InputError) as error:
        read_responses(source, **arguments)
    return str(error.value)
