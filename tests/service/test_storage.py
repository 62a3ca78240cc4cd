import asyncio
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from setcat_bayes.cat import AdaptiveSession
from setcat_bayes.errors import InputError
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.storage import backends, log
from setcat_bayes.service.storage.database import Database, StorageError, SupersededError
from setcat_bayes.service.storage.schema import Event
from tests.service.harness import answer, finish, serving, start, survey_bank, write_test


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(backends, "LOCK_WAIT_SECONDS", 0.2)
    monkeypatch.setattr(log, "RETRY_SECONDS", 0.01)


def opened(location, name="spring"):
    return closing(Database(location, name, bank="digest", settings={}))


def events(first, last):
    return [Event(number, "note", None, "{}") for number in range(first, last + 1)]


def until_ready(client):
    for _ in range(3000):
        if client.get("/health").status_code == 200:
            return
        time.sleep(0.01)
    pytest.fail("the service did not recover")


def test_one_owner_per_test_and_many_tests_per_database(database):
    with opened(database) as spring, opened(database, "autumn") as autumn:
        with pytest.raises(InputError, match="Another process is already serving test 'spring'"):
            opened(database)
        spring.commit(events(1, 3), {"t": b"slots"})
        autumn.commit(events(1, 1), {})
    with opened(database) as spring, opened(database, "autumn") as autumn:
        assert (list(spring.events()), spring.ties()) == (events(1, 3), {"t": b"slots"})
        assert (list(autumn.events()), autumn.ties()) == (events(1, 1), {})


def test_a_commit_that_only_seemed_to_fail_is_not_doubled(database, monkeypatch):
    def lose_the_reply():
        raise OSError("connection reset")

    with opened(database) as stored:
        with monkeypatch.context() as patch, pytest.raises(StorageError):
            patch.setattr(stored._backend, "confirm", lose_the_reply)
            stored.commit(events(1, 2), {})
        stored.commit(events(1, 2), {})
        stored.commit(events(3, 3), {})
        assert list(stored.events()) == events(1, 3)


def test_an_owner_that_was_replaced_during_an_outage_never_writes_again(database):
    with opened(database) as first:
        first.close()
        with opened(database) as second:
            second.commit(events(1, 2), {})
        with pytest.raises(SupersededError):
            first.commit(events(1, 2), {})


def test_replies_wait_for_their_group_and_groups_gather(tmp_path):
    async def scenario(database):
        entered, release, groups, commit = threading.Event(), threading.Event(), [], database.commit

        def slow_commit(events, ties):
            entered.set()
            release.wait()
            groups.append(len(events))
            commit(events, ties)

        database.commit = slow_commit
        journal = log.Log(database)
        writing = asyncio.create_task(journal.run())
        journal.append("note")
        await asyncio.to_thread(entered.wait)
        waiting = [asyncio.create_task(journal.durable())]  # a mere reader waits as well
        await asyncio.sleep(0)
        for _ in range(5):
            journal.append("note")
            waiting.append(asyncio.create_task(journal.durable()))
        await asyncio.sleep(0.02)
        early = any(task.done() for task in waiting)
        release.set()
        assert all(await asyncio.gather(*waiting))
        assert (early, groups[:2], database.length) == (False, [1, 5], 6)
        journal.close()
        await writing

    with opened(tmp_path / "log.sqlite") as database:
        asyncio.run(scenario(database))


@pytest.mark.parametrize("fault", ["error", "hang"])
def test_nothing_is_shown_that_the_log_lacks(survey, monkeypatch, fault):
    with serving(survey) as client:
        session, item = start(client, person="p")
        mended, commit = threading.Event(), client.test.database.commit

        def failing(events, ties):
            if fault == "hang":
                mended.wait()
            elif not mended.is_set():
                raise StorageError("The disk is full.")
            commit(events, ties)

        monkeypatch.setattr(log, "PATIENCE_SECONDS", 0.05)
        client.test.database.commit = failing
        body = {"item": item, "score": 1}
        replies = [
            *(client.post(f"/sessions/{session}/answers", json=body) for _ in range(2)),
            client.get(f"/sessions/{session}"),
            client.get("/exports/responses.csv"),
            client.get("/health"),
        ]
        monkeypatch.setattr(log, "PATIENCE_SECONDS", 60)
        mended.set()
        assert [reply.status_code for reply in replies] == [503] * 5
        until_ready(client)
        answer(client, session, item, 1)
        state = client.get(f"/sessions/{session}").json()
    with serving(survey) as client:
        assert client.get(f"/sessions/{session}").json() == state
    assert state["answers"] == [body]


def test_a_file_that_goes_missing_is_503_until_it_is_back(survey, tmp_path):
    folder = tmp_path / "disk"
    with serving(survey, folder / "answers.sqlite") as client:
        session, item = start(client, person="p")
        folder.rename(tmp_path / "elsewhere")
        body = {"item": item, "score": 1}
        assert client.post(f"/sessions/{session}/answers", json=body).status_code == 503
        (tmp_path / "elsewhere").rename(folder)
        until_ready(client)
        answer(client, session, answer(client, session, item, 1), 0)
    with serving(survey, folder / "answers.sqlite") as client:
        assert len(client.get(f"/sessions/{session}").json()["answers"]) == 2


def test_a_backup_opens_but_may_not_be_slipped_under_a_running_service(survey, tmp_path):
    live, backup, fatal = survey.with_suffix(".sqlite"), tmp_path / "backup.sqlite", []
    stopped = threading.Event()
    with serving(survey, on_fatal=lambda error: (fatal.append(error), stopped.set())) as client:
        session = finish(client, person="p")
        with closing(sqlite3.connect(live)) as reader:
            reader.execute("VACUUM INTO ?", [str(backup)])
        finish(client, person="q")
        for file in tmp_path.glob("spring.sqlite-[ws]*"):
            file.unlink()
        shutil.copy(backup, tmp_path / "copy").replace(live)
        assert client.post("/sessions", json={"person": "r"}).status_code == 503
        assert stopped.wait(60)
        assert isinstance(fatal[0], SupersededError)
        assert client.get("/health").status_code == 503
    with serving(survey, backup) as client:
        assert len(client.get(f"/sessions/{session}").json()["answers"]) == 4


def test_another_bank_or_other_settings_are_refused(tmp_path, database):
    def reopen(bank, keys):
        ServedTest(write_test(tmp_path, bank, keys), database).close()

    reopen(survey_bank(), "length = 9")
    with serving(write_test(tmp_path, survey_bank()), database) as client:  # nobody had started
        finish(client, person="p")
    with pytest.raises(InputError, match="different bank"):
        reopen(survey_bank(seed=2), "length = 4")
    with pytest.raises(InputError, match="length was 4, seed was not set"):
        reopen(survey_bank(), "length = 5\nseed = 8")
    reopen(survey_bank(), 'length = 4\n[service]\ntitle = "Another title"')


def test_logged_answers_stay_whole_when_a_release_chooses_otherwise(survey, monkeypatch):
    with serving(survey) as client:
        done = finish(client, person="p")
        begun, item = start(client, person="q")
        answer(client, begun, item, 1)
        before = [client.get(f"/sessions/{session}").json() for session in (done, begun)]
    monkeypatch.setattr(
        AdaptiveSession, "_item_scores", lambda self: 1 / self._scores_by(0).clip(1e-9)
    )
    monkeypatch.setattr(
        "setcat_bayes.cat.stopping.Stopping.hard_stop", lambda _, n, t: n >= 2 or None
    )
    with serving(survey) as client:
        assert [client.get(f"/sessions/{session}").json() for session in (done, begun)] == before
        assert start(client, person="r")[1] != item
        assert answer(client, begun, before[1]["item"], 0) is None


def test_a_failure_inside_the_engine_is_never_taken_for_a_stored_answer(survey, monkeypatch):
    with serving(survey) as client:
        session, item = start(client, person="p")
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(AdaptiveSession, "_learn", lambda *_: 1 / 0)
            answer(client, session, item, 1)
        with pytest.raises(RuntimeError, match="restart"):
            answer(client, session, item, 1)
        finish(client, person="q")
    with serving(survey) as client:
        assert start(client, person="p") == (session, item)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE setcat_schema SET version = 2", "schema version 2.*Upgrade"),
        ("DELETE FROM setcat_events WHERE number = 3", "has gaps"),
        ("UPDATE setcat_events SET kind = 'novel' WHERE number = 3", "event 3 .* 'novel'"),
    ],
)
def test_a_damaged_or_newer_database_is_refused(survey, damage, message):
    with serving(survey) as client:
        finish(client, person="p")
    engine = sa.create_engine(f"sqlite:///{survey.with_suffix('.sqlite')}", poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(sa.text(damage))
    with pytest.raises(InputError, match=message):
        ServedTest(survey)


def test_what_is_no_database_is_refused_and_left_alone(survey, tmp_path):
    text = survey.read_text()
    for location, message in [
        (survey, "not a database"),
        (tmp_path, "is a folder"),
        ("sqlite://", "takes the path"),
        ("mysql://someone:a-password@localhost/tests", "takes the path"),
    ]:
        with pytest.raises(InputError, match=message) as refusal:
            ServedTest(survey, location)
        assert "a-password" not in str(refusal.value)
    assert survey.read_text() == text
