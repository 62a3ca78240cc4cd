import json
import pickle

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest, RatingCampaign, WrongItemError
from setcat_bayes.data import read_responses
from tests.cat.builders import ability_bank, begin, make_engine, run, step

BUSY = {
    "quotas": {"theme": (3, 5)},
    "blueprint": [{"type": "sum", "of": "words", "max": 400}],
    "units": 1,
    "unit_items": 3,
    "max_exposure": 0.5,
    "first_item": "random",
    "calibration_slots": 2,
    "top_n": 2,
}
DESIGNS = pytest.mark.parametrize(
    "settings",
    [{}, {"quotas": {"theme": 4, "format": 6}, "max_exposure": 0.4, "balancing": "mmm"}, BUSY],
    ids=["plain", "counts", "busy"],
)


def test_refusals_change_nothing(kind):
    session = begin(make_engine(kind))
    with pytest.raises(WrongItemError, match="next_item"):
        session.answer(None, 0)
    item = session.next_item()
    before = json.dumps(session._record())
    for score in (9, -1, 0.5, "1", None, float("nan"), [1]):
        with pytest.raises(InputError):
            session.answer(item, score)
    for seconds in (-1, float("nan"), float("inf"), "3", True):
        with pytest.raises(InputError, match="seconds"):
            session.answer(item, 1, seconds=seconds)
    for call in (session.answer, session.skip, session.code):
        with pytest.raises(WrongItemError):
            call("another", 1)
    assert session.next_item() == item
    assert json.dumps(session._record()) == before
    session.answer(item, np.float64(1))
    assert type(session.answers[0].score) is int
    with pytest.raises(WrongItemError):
        session.answer(item, 1)


def test_every_declared_code_scores_and_no_other():
    test = AdaptiveTest(ability_bank(dimensions=1, model="gpcm", first_code=1), length=1)
    means = []
    for code in range(1, 6):
        session = test.start()
        for undeclared in (0, 6):
            with pytest.raises(InputError, match="1, 2, 3, 4, 5"):
                session.answer(session.next_item(), undeclared)
        session.answer(session.next_item(), code)
        means.append(session.estimate.mean[0])
    assert (np.diff(means) > 0).all()
    assert test.responses()["score"].tolist() == [1, 2, 3, 4, 5]


def test_a_skip_uses_a_place_and_teaches_nothing(kind):
    engine = make_engine(kind, length=3)
    session = begin(engine)
    before = session.estimate
    for _ in range(3):
        session.skip(session.next_item(), seconds=2)
    assert session.stop_reason == "length"
    assert len({answer.item for answer in session.answers if answer.skipped}) == 3
    np.testing.assert_allclose(session.estimate.sd, before.sd)
    assert engine.responses().empty
    assert engine.responses(unscored=True)["status"].tolist() == ["skipped"] * 3


def test_a_late_code_counts_as_an_answer_at_its_position():
    bank = ability_bank(position_effect=0.2, model="gpcm")
    test = AdaptiveTest(bank, length=4, human_coded=bank.items[:1])
    late, prompt = test.start("late"), test.start("prompt")
    for item in bank.items[:4]:
        for session in (late, prompt):
            session.present(item)
            if session is late and item in test.human_coded:
                session.answer(item, None, text="=an essay")
            else:
                session.answer(item, 3)
    assert late.finished and late.answers[0].status == "awaiting"
    assert test.scores()["flags"].tolist() == ["awaiting_codes", ""]
    assert test.responses(unscored=True)["text"][0] == "=an essay"
    assert not np.allclose(late.estimate.mean, prompt.estimate.mean, atol=0.01)
    with pytest.raises(InputError):
        late.code(bank.items[0], 7)
    late.code(bank.items[0], 3)
    np.testing.assert_allclose(late.estimate.mean, prompt.estimate.mean, atol=1e-6)
    with pytest.raises(WrongItemError):
        late.code(bank.items[0], 2)


def test_export_keeps_positions_and_times_and_reads_back(kind):
    engine = make_engine(kind, length=3)
    session = begin(engine)
    session.answer(session.next_item(), 1, seconds=12.5)
    session.skip(session.next_item())
    session.answer(session.next_item(), 0)
    begin(engine).next_item()
    table = engine.responses()
    assert table["position"].tolist() == [1, 3]
    np.testing.assert_array_equal(table["seconds"], [12.5, np.nan])
    assert len(read_responses(table, scales=engine.bank.scale_of)) == 2
    assert engine.exposure()["count"].sum() == 4


def test_further_sittings_are_exported_apart():
    test, rng = AdaptiveTest(ability_bank(), length=1), np.random.default_rng(0)
    test.start("007")
    for person in ("007", "007", "007 (sitting 2)"):
        step(test, test.start(person), rng)
    assert test.responses()["person"].tolist() == ["007", "007 (sitting 3)", "007 (sitting 2)"]


def interleave(engine, n_calls, seed):
    rng = np.random.default_rng(seed)
    for _ in range(n_calls):
        active = [session for session in engine.sessions if not session.finished]
        session = begin(engine) if len(active) < 3 else active[rng.integers(3)]
        action = rng.random()
        if action < 0.02:
            session.end()
        elif action < 0.1:
            session.skip(session.next_item())
        elif action < 0.3:
            session.next_item()
        else:
            step(engine, session, rng, seconds=action)


def records(engine):
    return [(s._record(), s.estimate.mean.tolist()) for s in engine.sessions]


@DESIGNS
def test_save_and_load_resume_exactly(kind, settings, tmp_path):
    engine = make_engine(kind, seed=None, **settings)
    interleave(engine, 70, seed=1)
    engine.save(tmp_path / "state")
    resumed = type(engine).load(tmp_path / "state", engine.bank)
    for either in (engine, resumed):
        interleave(either, 70, seed=2)
    assert records(resumed) == records(engine)
    assert resumed.selector.state() == engine.selector.state()
    pd.testing.assert_frame_equal(resumed.responses(), engine.responses())


@DESIGNS
def test_replaying_a_log_leaves_later_choices_the_same(kind, settings):
    engine, replayed = make_engine(kind, **settings), make_engine(kind, **settings)
    run(engine, 2)
    for _ in range(5):
        step(engine, engine.sessions[-1] if _ else begin(engine), np.random.default_rng(_))
    for session in engine.sessions:
        copy = begin(replayed)
        for answer in session.answers:
            copy.present(answer.item)
            copy.answer(answer.item, answer.score)
    for either in (engine, replayed):
        interleave(either, 40, seed=3)
    assert records(replayed) == records(engine)


def test_a_log_from_a_longer_test_is_kept():
    test = AdaptiveTest(ability_bank(), length=2, quotas={"theme": (0, 1), "format": 1})
    session = test.start()
    for item in test.bank.items[:5]:
        session.present(item)
        session.answer(item, 1)
    assert session.finished and test.scores()["n_answers"][0] == 5


def test_a_test_survives_pickling():
    test = make_engine("ability", **BUSY)
    run(test)
    assert run(pickle.loads(pickle.dumps(test)), 2) == run(test, 2)


def test_a_saved_file_is_checked(tmp_path):
    test, path = make_engine("ability"), tmp_path / "state"
    run(test)
    test.save(path)
    saved = path.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        test.save(path)
    with pytest.raises(InputError, match="another bank"):
        AdaptiveTest.load(path, ability_bank())
    with pytest.raises(InputError, match="holds a saved"):
        RatingCampaign.load(path, test.bank)
    for damaged, message in (
        (saved[:-20], "cut short"),
        (saved.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
        (b"\xff\xfe", "not a saved"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=message):
            AdaptiveTest.load(path, test.bank)
    test.bank.save(tmp_path / "bank.json")
    path.write_bytes(saved)
    assert (
        AdaptiveTest.load(path, type(test.bank).load(tmp_path / "bank.json")).sessions[0].finished
    )
