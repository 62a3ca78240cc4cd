"""Every feature with every other."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setcat_bayes.cat import AdaptiveTest, RatingCampaign
from tests.cat.builders import ability_bank, begin, rating_bank, with_draws

ABILITY = with_draws(
    ability_bank(
        units=3, unit_size=6, testlet_sd=0.6, position_effect=0.03, seconds=30, cross_loadings=5
    )
)
NEW = [{"item": f"new{n}", "theme": "abc"[n], "format": "long", "words": 30} for n in range(3)]


def some(**options):
    optional = {key: st.sampled_from(values) for key, values in options.items()}
    return st.fixed_dictionaries({}, optional=optional)


SHARED = some(
    first_item=["random", "middling"],
    top_n=[3],
    balancing=["ccat", "mccat", "mmm", "mpi"],
    shares=[{"format": {"long": 0.5}}],
    max_exposure=[0.5],
    exposure_probabilities=[0.6],
    target_sd=[0.6, 0.8],
    min_gain=[0.02],
    time_limit=[200],
    calibration_slots=[1, 3],
)
OWN = some(
    criterion=["a-optimal", "kl", "mutual-information", "random"],
    estimator=["eap"],
    per_time=[True],
)


def check(rating, shared, own, units, rules, seed):
    bank, rng = rating_bank() if rating else ABILITY, np.random.default_rng(seed)
    enemies, pair = bank.items[20:30], bank.items[40:42]
    keys = shared | {"length": 12, "quotas": {"theme": (2, 5)}, "human_coded": bank.items[::5]}
    if "calibration_slots" in keys:
        keys["new_items"] = NEW
    if units:
        keys |= {"units": 1, "unit_items": 3}
    if rules:
        keys["blueprint"] = [
            {"type": "sum", "of": "words", "max": 400},
            {"type": "enemies", "items": enemies},
            {"type": "together", "items": pair},
        ]
    engine = (RatingCampaign if rating else AdaptiveTest)(
        bank, seed=seed, **keys, **({} if rating else own)
    )
    for _ in range(2):
        session = begin(engine)
        while (item := session.next_item()) is not None:
            if rng.random() < 0.1:
                session.skip(item)
            else:
                score = None if item in engine.human_coded else rng.integers(2)
                session.answer(item, score, seconds=rng.uniform(5, 30))
        for answer in session.answers:
            if answer.status == "awaiting":
                session.code(answer.item, 1)
        assert np.isfinite(session.estimate.mean).all() and (session.estimate.sd > 0).all()
        items = [answer.item for answer in session.answers]
        chosen = engine.pool.attributes.loc[items]
        assert len(set(items)) == len(items) <= 12
        assert session.stop_reason in ("length", "time", "precision", "gain")
        if session.stop_reason == "time":
            continue
        themes = chosen["theme"].value_counts()
        assert len(themes) == 3 and themes.between(2, 5).all()
        if "shares" in keys:
            assert abs((chosen["format"] == "long").sum() - len(items) / 2) <= 0.5
        if units:
            runs = [len(list(run)) for unit, run in groupby(chosen["unit"].fillna("")) if unit]
            assert runs == [3]
        if rules:
            assert chosen["words"].astype(int).sum() <= 400
            assert len(set(enemies) & set(items)) <= 1 and len(set(pair) & set(items)) != 1


MIXES = given(st.booleans(), SHARED, OWN, st.booleans(), st.booleans(), st.integers(0, 99))


@settings(max_examples=20)
@MIXES
def test_mixes_of_features_keep_the_blueprint(rating, shared, own, units, rules, seed):
    check(rating, shared, own, units, rules, seed)


@pytest.mark.slow
@settings(max_examples=500)
@MIXES
def test_many_mixes_of_features_keep_the_blueprint(rating, shared, own, units, rules, seed):
    check(rating, shared, own, units, rules, seed)
