from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest
from tests.cat.builders import ability_bank, begin, make_engine, run

NEW = pd.DataFrame(
    {
        "item": [f"new{n}" for n in range(6)],
        "theme": list("abcabc"),
        "format": ["long", "short"] * 3,
    }
)


@pytest.mark.parametrize("quotas", [{}, {"theme": 2}, {"theme": 2, "format": 3}])
def test_new_items_come_equally_often_at_every_position(kind, quotas):
    engine = make_engine(kind, length=6, new_items=NEW, calibration_slots=2, quotas=quotas)
    tests = run(engine, 36)
    assert all(sum(item.startswith("new") for item in items) == 2 for items in tests)
    new = engine.responses().query("item in @NEW.item")
    table = pd.crosstab(new["item"], new["position"])
    assert table.shape == (6, 6) and set(table.sum(axis=1)) == {12}
    assert np.abs(table - 2).max(axis=None) <= 1
    assert engine.audit().empty


def test_new_items_take_their_own_codes_and_do_not_move_the_estimate():
    new = [{"item": "new", "codes": "A|B|C"}]
    test = AdaptiveTest(ability_bank(), length=1, new_items=new, calibration_slots=1)
    session = test.start()
    with pytest.raises(InputError, match="'A', 'B', 'C'"):
        session.answer(session.next_item(), 1)
    session.answer("new", "C")
    np.testing.assert_allclose(session.estimate.sd, 1)
    assert test.responses()["score"].tolist() == ["C"]


def test_slots_go_to_the_items_with_the_fewest_answers():
    bank = ability_bank()
    bank = replace(bank, provenance={"item_responses": [100] * 58 + [90, 95]})
    test = AdaptiveTest(bank, length=1, calibration_slots=1)
    run(test, 15)
    assert test.exposure()["count"].tolist() == [0] * 58 + [10, 5]


def test_an_abandoned_test_gives_its_turn_back():
    test = make_engine("ability", new_items=["x", "y"], calibration_slots=1)
    run(test, 2)
    abandoned = begin(test)
    abandoned.next_item()
    abandoned.end()
    assert "x" in run(test)[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"new_items": ["x"], "quotas": {"theme": 4}}, "no room for 'x'"),
        ({"new_items": ["x"], "quotas": {"theme": 4, "format": 6}}, "no room for 'x'"),
        ({"new_items": ["x", "x"]}, "listed twice"),
        ({"new_items": [{"item": "x", "codes": "1"}]}, "two or more"),
        ({"new_items": ["x"], "calibration_slots": 0}, "set calibration_slots"),
    ],
)
def test_new_items_that_could_never_be_given_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_engine("ability", **{"calibration_slots": 1} | settings)
