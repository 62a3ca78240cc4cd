"""Test files, and the service in this process or in one of its own."""

import csv
import io
import os
import re
import subprocess
import sys
import zlib
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import httpx
from starlette.testclient import TestClient

from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.web.app import create_app
from setcat_bayes.simulation import generate_bank, generate_rating_bank

KEY = "a-key-that-only-the-tests-know"
AUTHORISED = {"Authorization": f"Bearer {KEY}"}
VIGNETTE = "A class has measured its shadows at noon.\nHalf of the pupils disagree with the rest."
AGREEMENT = "Disagree|Somewhat disagree|Somewhat agree|Agree"


@cache
def survey_bank(seed=1):
    """24 items scored 0 or 1, with four options each; the first four share a vignette."""
    bank = generate_bank(24, dimensions=2, attributes={"theme": ["a", "b"]}, seed=seed)
    attributes = bank.attributes.assign(
        text=[f"Which comes next after {item}?" for item in bank.items],
        options="north|east|south|west",
        key=list("ABCD") * 6,
        unit=["shadows"] * 4 + [None] * 20,
        stimulus=[VIGNETTE] + [None] * 23,
    )
    return replace(bank, attributes=attributes)


@cache
def rating_bank():
    bank = generate_rating_bank(12, first_code=1, seed=2)
    texts = [f"The teacher explains topic {item} clearly." for item in bank.items]
    return replace(bank, attributes=bank.attributes.assign(text=texts, options=AGREEMENT))


def write_test(folder, bank, settings="length = 4", name="spring"):
    bank.save(folder / f"{name}.json", overwrite=True)
    path = folder / f"{name}.toml"
    path.write_text(f'bank = "{name}.json"\n{settings}\n', encoding="utf-8")
    return path


def score_for(who, item, codes=(0, 1)):
    """An arbitrary answer that depends on nothing else."""
    return codes[zlib.crc32(f"{who} {item}".encode()) // 7 % len(codes)]


def rows(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def start(client, **who):
    reply = client.post("/sessions", json=who)
    assert reply.status_code == 200, reply.text
    return reply.json()["session"], reply.json()["item"]


def answer(client, session, item, score, **more):
    reply = client.post(f"/sessions/{session}/answers", json={"item": item, "score": score} | more)
    assert reply.status_code == 200, reply.text
    return reply.json()["item"]


def finish(client, codes=(0, 1), **who):
    session, item = start(client, **who)
    while item is not None:
        item = answer(client, session, item, score_for(who, item, codes))
    return session


@contextmanager
def serving(path, database=None, **options):
    """A client with the key, whose ``test`` is the served test."""
    test = ServedTest(path, database)
    with TestClient(create_app(test, KEY, **options), headers=AUTHORISED) as client:
        client.test = test
        yield client


class Process:
    """``setcat serve`` on a free port of the loopback interface."""

    def __init__(self, path, *arguments, key=KEY):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SETCAT_")}
        command = [sys.executable, "-m", "setcat_bayes", "serve", path, "--port", "0", *arguments]
        self.process = subprocess.Popen(
            command,
            env=environment | ({"SETCAT_API_KEY": key} if key else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.output = ""
        for line in self.process.stdout:
            self.output += line
            if line.startswith("API reference"):
                break
        found = re.search(r" at (http://127\.0\.0\.1:\d+)", self.output)
        self.url = found and found[1]

    def client(self):
        assert self.url, self.output
        return httpx.Client(base_url=self.url, headers=AUTHORISED, timeout=120, trust_env=False)

    def stop(self):
        """End it as Ctrl-C or a supervisor would, and return all that it printed."""
        self.process.terminate()
        self.output += self.process.stdout.read()
        self.process.wait()
        return self.output

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
