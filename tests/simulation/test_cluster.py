"""A real Dask scheduler and two worker processes, all on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest

from setcat_bayes.errors import InputError
from setcat_bayes.simulation import generate_bank, runner, simulate_answers
from setcat_bayes.simulation.batch import calibrate_batch
from setcat_bayes.simulation.runner import run_tasks
from tests.simulation.tasks import held_once, normal_draws

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
STUDY = """
kind = "ratings"
replications = 3
people = { ratees = 8, class_size = 3 }
conditions = { length = [3, 6] }
methods = { joint = {}, hybrid = { method = "hybrid", first_item = "random", scoring = "jml" } }
"""


def text_when_written(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text()):
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.05)
    return path.read_text()


@pytest.fixture
def scheduler(tmp_path):
    with ExitStack() as processes:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = processes.enter_context(subprocess.Popen(command, cwd=tmp_path))
            processes.callback(process.kill)

        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        address = json.loads(text_when_written(tmp_path / "scheduler.json"))["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=300)
        yield address


def test_a_killed_worker_changes_no_result(scheduler, tmp_path):
    def task(seed):  # a local function travels by value
        return held_once(tmp_path, 5, seed)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run_tasks, task, range(12), scheduler=scheduler, progress=False)
        os.kill(int(text_when_written(tmp_path / "holder")), signal.SIGKILL)
        result = running.result(timeout=300)
    local = run_tasks(normal_draws, range(12), workers=1, progress=False)
    pd.testing.assert_frame_equal(result["draws"], local["draws"], check_exact=True)


def test_a_study_equals_the_local_one_when_a_worker_dies(scheduler, setcat, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(STUDY)
    arguments = ["simulate", study, "--out", tmp_path / "cluster", "--scheduler", scheduler]
    with ThreadPoolExecutor(1) as thread, distributed.Client(scheduler) as client:
        process_ids = client.run(os.getpid)
        running = thread.submit(setcat, *arguments)
        while not (busy := [worker for worker, keys in client.processing().items() if keys]):
            assert not running.done(), running.result()
            time.sleep(0.01)
        os.kill(process_ids[busy[0]], signal.SIGKILL)
        assert running.result(timeout=600)[0] == 0
        assert len(client.nthreads()) == 1
    assert setcat("simulate", study, "--out", tmp_path / "local", "--workers", 1)[0] == 0
    tables = sorted(path.name for path in (tmp_path / "local").glob("*.csv"))
    assert len(tables) == 6
    for name in tables:
        assert (tmp_path / "cluster" / name).read_text() == (tmp_path / "local" / name).read_text()


def test_a_batch_equals_the_local_one(scheduler, tmp_path):
    bank = generate_bank(8)
    trials = {name: simulate_answers(bank, 400, seed=n).responses for n, name in enumerate("ab")}
    options = {"method": "laplace", "report": False, "seed": 1, "progress": False}
    cluster = calibrate_batch(trials, tmp_path / "cluster", scheduler=scheduler, **options)
    calibrate_batch(trials, tmp_path / "local", workers=1, **options)
    assert cluster.table["status"].tolist() == ["done", "done"]
    for name in ("a/items.csv", "b/items.csv", "b/persons.csv", "batch.csv"):
        assert (tmp_path / "cluster" / name).read_text() == (tmp_path / "local" / name).read_text()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 1)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"):
            run_tasks(normal_draws, [1], scheduler=address)
