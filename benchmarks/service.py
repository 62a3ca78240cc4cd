"""Throughput, latency and memory of `setcat serve`, over loopback on this machine.

    service.py load BANK [--chapter] [--db URL]     50 clients answer as fast as they can
    service.py open BANK [--chapter] [--db URL]     10,000 open tests: memory, calls, restart

BANK is a bank.json. --chapter sets the survey chapter's blueprint and exposure limit, and needs a
calibration of the workload tks_field. Memory is read from /proc, so `open` needs Linux.
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from setcat_bayes import Bank

CLIENTS = 50
CHAPTER = "quotas = {subdimension = 5, transversal = 10}\nmax_exposure = 0.4\n"
KEY = secrets.token_hex(20)


class Client:
    """One keep-alive connection. A library client would cost more time than the server does."""

    async def connect(self, port: int) -> "Client":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def call(self, method: str, path: str, body: Any = None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {KEY}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        self._writer.write(head.encode() + content)
        headers = await self._reader.readuntil(b"\r\n\r\n")
        length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
        reply = await self._reader.readexactly(length)
        if not headers.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{method} {path}: {headers!r} {reply!r}")
        return reply


@contextmanager
def serving(test: Path, database: str) -> Iterator[tuple[int, int]]:
    """The port and process id of a server, which is killed afterwards."""
    command = [sys.executable, "-m", "setcat_bayes", "serve", test, "--port", "0", "--db", database]
    environment = os.environ | {"SETCAT_API_KEY": KEY}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield int(server.stdout.readline().rpartition(":")[2]), server.pid
        finally:
            server.kill()


async def drive(
    port: int, bank: Bank, *, seconds: float, tests: int, answers_each: int
) -> tuple[list[float], float]:
    """Each answer's latency, and the time taken, until the tests or the seconds run out."""
    codes = {item: scale.codes for item, scale in zip(bank.items, bank.scales, strict=True)}
    clients = [await Client().connect(port) for _ in range(CLIENTS)]
    await clients[0].call("GET", "/health")
    latencies, numbers, rng, began = [], count(), random.Random(1), time.perf_counter()

    async def work(client: Client) -> None:
        while (n := next(numbers)) < tests:
            pair = {"ratee": f"t{n % 201}", "rater": f"s{n // 4}"}
            who = pair if bank.is_rating else {"person": f"p{n}"}
            reply = json.loads(await client.call("POST", "/sessions", who))
            path = f"/sessions/{reply['session']}/answers"
            for _ in range(answers_each):
                if (sent := time.perf_counter()) > began + seconds:
                    return
                body = {"item": reply["item"], "score": rng.choice(codes[reply["item"]])}
                reply = json.loads(await client.call("POST", path, body))
                latencies.append(time.perf_counter() - sent)

    await asyncio.gather(*map(work, clients))
    return latencies, time.perf_counter() - began


async def time_calls(port: int, bank: Bank) -> int:
    """Print how long the other calls take; return the number of stored answers."""
    client = await Client().connect(port)
    who = {"ratee": "t0", "rater": "s0"} if bank.is_rating else {"person": "p0"}
    session = json.loads(await client.call("POST", "/sessions", who))["session"]
    for path in (f"/sessions/{session}", "/scores", "/overview", "/exports/responses.csv"):
        began = time.perf_counter()
        reply = await client.call("GET", path)
        print(f"GET {path.replace(session, 'ID')}: {1000 * (time.perf_counter() - began):.0f} ms")
    return reply.count(b"\n") - 1


def megabytes(pid: int) -> float:
    """The most memory that the process has held."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "open"])
    parser.add_argument("bank", type=Path)
    parser.add_argument("--chapter", action="store_true")
    parser.add_argument("--db", help="a PostgreSQL URL; by default a temporary SQLite file")
    parser.add_argument("--seconds", type=float, default=5, help="the length of `load`")
    parser.add_argument("--answers", type=int, default=5, help="given in each test of `open`")
    arguments = parser.parse_args()
    bank = Bank.load(arguments.bank)
    length = 10 if bank.is_rating else 30
    with tempfile.TemporaryDirectory() as folder:
        test = Path(folder) / f"benchmark-{secrets.token_hex(4)}.toml"
        keys = f"bank = {json.dumps(str(arguments.bank.resolve()))}\nlength = {length}\n"
        test.write_text(keys + (CHAPTER if arguments.chapter else ""))
        database = arguments.db or str(test.with_suffix(".sqlite"))
        plan = {"seconds": arguments.seconds, "tests": 100_000, "answers_each": length}
        if arguments.what == "open":
            plan = {"seconds": 600, "tests": 10_000, "answers_each": arguments.answers}
        with serving(test, database) as (port, pid):
            latencies, seconds = asyncio.run(drive(port, bank, **plan))
            median, p99 = 1000 * np.percentile(latencies, [50, 99])
            print(
                f"{len(latencies):,} answers, {len(latencies) / seconds:,.0f} a second, "
                f"median {median:.1f} ms, p99 {p99:.1f} ms"
            )
            if arguments.what == "load":
                return
            print(f"10,000 open tests: {megabytes(pid):.0f} MB")
        began = time.perf_counter()
        with serving(test, database) as (port, pid):
            print(f"Restart after SIGKILL: {time.perf_counter() - began:.1f} s")
            stored = asyncio.run(time_calls(port, bank))
            print(f"{stored:,} answers stored; {megabytes(pid):.0f} MB after those calls")


if __name__ == "__main__":
    main()
