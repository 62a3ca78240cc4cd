from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.data import Scale
from tests.cat.builders import ability_bank, begin, make_engine, run, step


def test_the_cap_holds_one_test_after_another(kind):
    free, capped = make_engine(kind, length=6), make_engine(kind, length=6, max_exposure=0.25)
    run(free, 30)
    run(capped, 200)
    assert free.exposure()["rate"].max() > 0.5
    assert 0.22 < capped.exposure()["rate"].max() <= 0.25


def test_the_cap_holds_when_all_tests_run_at_once(kind):
    engine = make_engine(kind, length=6, max_exposure=0.25, quotas={"theme": 2, "format": 3})
    sessions, rng = [begin(engine) for _ in range(60)], np.random.default_rng(0)
    for _ in range(6):
        for session in sessions:
            step(engine, session, rng)
    assert engine.exposure()["rate"].max() <= 0.25
    assert all(session.finished for session in sessions) and engine.audit().empty


def test_the_blueprint_wins(kind):
    item = make_engine(kind).bank.items[5]
    with pytest.warns(UserWarning, match="cannot hold for every item"):
        engine = make_engine(
            kind, length=4, max_exposure=0.3, blueprint=[{"type": "require", "items": [item]}]
        )
    run(engine, 40)
    rates = engine.exposure().set_index("item")["rate"]
    assert rates[item] == 1 and rates.drop(item).max() <= 0.3


def test_a_full_length_test_is_given_when_every_item_is_held_back():
    test = AdaptiveTest(ability_bank(12), length=10, exposure_probabilities=0.0)
    assert len(set(run(test)[0])) == 10


def test_sympson_hetter_gives_an_item_with_its_probability():
    bank = ability_bank()
    favourite = AdaptiveTest(bank).start().next_item()
    table = pd.DataFrame({"Item": [favourite], "Probability": [0.3]})
    test = AdaptiveTest(bank, exposure_probabilities=table, seed=1)
    firsts = [test.start().next_item() == favourite for _ in range(1000)]
    assert np.mean(firsts) == pytest.approx(0.3, abs=0.045)
    with pytest.raises(InputError, match="row 2"):
        AdaptiveTest(bank, exposure_probabilities=table.assign(Probability=30))


def test_tuned_sympson_hetter_holds_the_cap_also_for_other_people(kind, tmp_path):
    settings = {"length": 4, "max_exposure": 0.25, "tuning_tests": 300}
    engine = make_engine(kind, exposure="sympson-hetter", **settings)
    run(engine, 200)  # answers at random, unlike those that the tuning met
    assert 0.22 < engine.exposure()["rate"].max() <= 0.25
    engine.save(tmp_path / "state")
    assert type(engine).load(tmp_path / "state", engine.bank).settings == engine.settings


def test_tuning_copes_with_a_category_that_no_code_scores():
    bank = ability_bank(12, model="gpcm", categories=3)
    bank = replace(bank, scales=(Scale(("no", "yes"), (0, 2)),) * 12)
    test = AdaptiveTest(bank, 3, exposure="sympson-hetter", max_exposure=0.5, tuning_tests=300)
    assert min(test.settings.exposure_probabilities.values()) == pytest.approx(0.5, abs=0.02)


@pytest.mark.slow
def test_tuned_probabilities_alone_come_close_to_the_cap(kind):
    settings = {"length": 6, "quotas": {"theme": 2}}
    tuned = make_engine(kind, exposure="sympson-hetter", max_exposure=0.25, **settings).settings
    engine = make_engine(kind, exposure_probabilities=tuned.exposure_probabilities, **settings)
    rng = np.random.default_rng(9)
    for _ in range(3000):
        engine._rehearse(rng)
    assert 0.23 < engine.exposure()["rate"].max() < 0.28
