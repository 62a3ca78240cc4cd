import numpy as np
import pytest

from setcat_bayes.cat import AdaptiveTest
from tests.cat.builders import ability_bank, begin, make_engine, run, step


def test_time_stops_a_test_whatever_is_owed(kind):
    engine = make_engine(kind, time_limit=100, min_length=10, quotas={"theme": 4})
    assert len(run(engine, seconds=30)[0]) == 4
    assert engine.sessions[0].stop_reason == "time"


def test_an_unreported_time_counts_as_the_items_usual_one():
    test = AdaptiveTest(ability_bank(seconds=60, seconds_sd=0), time_limit=300)
    assert len(run(test)[0]) == 5
    assert test.responses()["seconds"].isna().all()


def test_precision_stops_at_the_first_step_that_reaches_it(kind):
    target = 0.55 if kind == "ability" else 0.8
    engine, rng = make_engine(kind, length=40, target_sd=target), np.random.default_rng(1)
    session, sds = begin(engine), []
    while step(engine, session, rng):
        sds.append(session.estimate.sd.max())
    assert session.stop_reason == "precision"
    assert sds[-1] <= target < min(sds[:-1])


def test_precision_waits_for_the_minimum_length_and_no_longer_than_the_blueprint_needs(kind):
    assert len(run(make_engine(kind, target_sd=5, min_length=4))[0]) == 4
    for rule in ({"target_sd": 5}, {"min_gain": 5}):
        engine = make_engine(kind, quotas={"theme": (2, 8), "format": (1, 11)}, **rule)
        for items in run(engine, 3):
            assert engine.bank.attributes.loc[items, "theme"].value_counts().tolist() == [2, 2, 2]


def test_precision_does_not_cut_a_unit_short(kind):
    engine = make_engine(kind, target_sd=5, units=1, unit_items=4)
    units = engine.bank.attributes.loc[run(engine)[0], "unit"]
    assert len(units) <= 5 and units.value_counts().tolist() == [4]


def test_exact_quotas_that_rule_out_an_early_stop_are_pointed_out(kind):
    with pytest.warns(UserWarning, match="ranges or shares"):
        make_engine(kind, target_sd=0.5, quotas={"theme": 4})


@pytest.mark.parametrize("extra", [{}, {"quotas": {"format": (0, 19)}}])
@pytest.mark.parametrize("limit", [4, 8, 12])
def test_shares_hold_wherever_a_test_stops(extra, limit):
    shares = {"theme": {"a": 0.5, "b": 0.25, "c": 0.25}}
    test = make_engine("ability", length=20, shares=shares, time_limit=limit, **extra)
    for items in run(test, 3, seconds=1):
        counts = test.bank.attributes.loc[items, "theme"].value_counts().sort_index()
        assert counts.tolist() == [limit / 2, limit / 4, limit / 4]
    assert test.audit().empty


def test_gain_is_the_fall_in_sd_that_the_next_item_promises():
    test = AdaptiveTest(ability_bank(dimensions=1, model="2pl"), length=40, min_gain=0.02)
    session, sds = test.start(), [1.0]
    while (item := session.next_item()) is not None:
        session.answer(item, len(sds) % 2)
        sds.append(session.estimate.sd[0])
    assert session.stop_reason == "gain"
    assert -np.diff(sds)[-1] == pytest.approx(0.022, abs=0.006)


def test_ending_drops_the_pending_item(kind):
    session = begin(make_engine(kind))
    session.next_item()
    session.end()
    session.end()
    assert (session.stop_reason, session.next_item(), session.answers) == ("ended", None, [])
