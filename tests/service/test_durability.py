"""Real processes, killed and starved while they take answers."""

import resource
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from setcat_bayes.cat import load_test
from tests.service.harness import (
    Process,
    answer,
    finish,
    rating_bank,
    rows,
    score_for,
    start,
    survey_bank,
    write_test,
)

pytestmark = pytest.mark.slow

CLIENTS, KILLS, ANSWERS_PER_LIFE = 12, 4, 250


class BusyError(Exception):
    """A 503, which a stalled machine can cause. The request is sent again."""


def _raise_if_busy(response):
    if response.status_code == 503:
        raise BusyError


class Rater:
    """Rates one teacher after another, and sends again whatever got no reply."""

    def __init__(self, name):
        self.name, self.acknowledged, self.unsure = name, [], None
        self.ratee, self.session, self.item = 0, None, None

    def work(self, client, progress):
        client.event_hooks = {"response": [_raise_if_busy]}
        with client, pytest.raises(httpx.TransportError):
            if self.item is not None:
                state = client.get(f"/sessions/{self.session}").json()
                assert self.item in [state["item"], *(a["item"] for a in state["answers"][-1:])]
            for _ in range(100 * ANSWERS_PER_LIFE):
                with suppress(BusyError):
                    self._step(client)
                    progress.release()

    def _step(self, client):
        if self.item is None:
            self.session, self.item = start(client, ratee=f"t{self.ratee}", rater=self.name)
        score = score_for(self.session, self.item, (1, 2, 3, 4))
        self.unsure = (self.name, f"t{self.ratee}", self.item, str(score))
        self.item = answer(client, self.session, self.item, score)
        self.acknowledged.append(self.unsure)
        self.unsure = None
        self.ratee += self.item is None


def stored(server):
    with server.client() as client:
        exported = rows(client.get("/exports/responses.csv"))
    return Counter((row["rater"], row["ratee"], row["item"], row["score"]) for row in exported)


def test_sigkill_under_load_loses_and_doubles_nothing(tmp_path, database):
    path = write_test(tmp_path, rating_bank(), "length = 7\nmax_exposure = 0.8")
    raters = [Rater(f"s{n}") for n in range(CLIENTS)]
    for life in range(KILLS + 1):
        with Process(path, "--db", database) as server, ThreadPoolExecutor(CLIENTS) as pool:
            acknowledged = Counter(given for rater in raters for given in rater.acknowledged)
            found = stored(server)
            assert not acknowledged - found
            assert not found - acknowledged - Counter(rater.unsure for rater in raters)
            if life == KILLS:
                break
            progress = threading.Semaphore(0)
            clients = [server.client() for _ in raters]
            working = [
                pool.submit(rater.work, client, progress)
                for rater, client in zip(raters, clients, strict=True)
            ]
            busy = all(progress.acquire(timeout=120) for _ in range(ANSWERS_PER_LIFE))
            server.process.kill()
            for future in working:
                future.result()
            assert busy
    assert acknowledged.total() >= KILLS * ANSWERS_PER_LIFE


def test_a_second_process_is_refused_and_another_test_is_not(tmp_path, survey, database):
    with Process(survey, "--db", database) as first, first.client() as client:
        with Process(survey, "--db", database) as second:
            assert second.process.wait() == 2
            assert "already serving" in second.output
            assert "a-password" not in first.output + second.output
        autumn = write_test(tmp_path, survey_bank(seed=2), name="autumn")
        with Process(autumn, "--db", database) as other, other.client() as other_client:
            for each in (client, other_client):
                finish(each, person="p")
                assert len(rows(each.get("/exports/responses.csv"))) == 4


def survives(path, arguments, break_it, mend_it):
    twin = load_test(path).start("p")
    with Process(path, *arguments) as server, server.client() as client:
        session, item = start(client, person="p")
        item = answer(client, session, item, 1)
        break_it(server.process.pid)
        for _ in range(2):
            reply = client.post(f"/sessions/{session}/answers", json={"item": item, "score": 0})
            assert (reply.status_code, reply.headers["retry-after"]) == (503, "1")
        assert client.get("/health").status_code == 503
        mend_it(server.process.pid)
        for _ in range(1200):
            if client.get("/health").status_code == 200:
                break
            time.sleep(0.1)
        answer(client, session, answer(client, session, item, 0), 1)
    for score in (1, 0, 1):
        twin.answer(twin.next_item(), score)
    with Process(path, *arguments) as server, server.client() as client:
        state = client.get(f"/sessions/{session}").json()
    assert state["answers"] == [{"item": a.item, "score": a.score} for a in twin.answers]
    assert state["item"] == twin.next_item()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_503_until_there_is_room(survey):
    def limit_files_to(size):
        return lambda pid: resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, -1))

    survives(survey, [], limit_files_to(1), limit_files_to(-1))


def test_a_lost_database_server_is_503_until_it_is_back(survey, postgres):
    arguments = ["--db", postgres.new_database()]
    survives(survey, arguments, lambda _: postgres.crash(), lambda _: postgres.start())
