"""Every HTTP call of `setcat serve`, from one client over loopback, on SQLite."""

import io
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
from service import KEY, serving

from timings.clock import Clock
from timings.shapes import Case

SESSIONS, ROSTER, REPEATS = 100, 5000, 5
SECTIONS = "/ims/cat/v1p0/sections"


class Caller:
    def __init__(self, client: httpx.Client, clock: Clock) -> None:
        self.client, self.clock = client, clock

    def __call__(self, row: str, path: str = "", **request: object) -> httpx.Response:
        """``row`` is the method and the path, which ``path`` spells out if it has a gap."""
        method, _, pattern = row.partition(" ")
        reply = self.clock(row, self.client.request, method, path or pattern, **request)
        if reply.is_error:
            raise RuntimeError(f"{row}: {reply.text}")
        return reply


@contextmanager
def _served(test: str, settings: str, clock: Clock) -> Iterator[Caller]:
    path = Path(f"{test}.toml")
    path.write_text(Path("test.toml").read_text() + settings)
    with serving(path, f"{test}.sqlite") as (port, _):
        address, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {KEY}"}
        with httpx.Client(
            base_url=address, headers=headers, timeout=600, trust_env=False
        ) as client:
            client.get("/health")
            yield Caller(client, clock)


def calls(case: Case, clock: Clock) -> None:
    case.write()
    wording = pd.DataFrame({"item": case.bank.items, "text": "Which is it?"})
    shown = ("no|yes", "") if case.bank.is_rating else ("this|that|neither", "B")
    wording.loc[case.bank.n_categories == 2, ["options", "key"]] = shown
    wording.to_csv("wording.csv", index=False)

    began = time.perf_counter()
    with _served("choices", '[service]\nitems = "wording.csv"\n', clock) as call:
        clock.record("setcat serve, until it answers", time.perf_counter() - began)
        for path in ("/health", "/docs", "/openapi.json"):
            call(f"GET {path}")
        _sessions(case, call)
        _pages(case, call)
        _edtech(case, call)
    if not case.bank.is_rating:
        with _served("written", f"human_coded = {list(case.bank.items)}\n", clock) as call:
            _coding(case, call)


def _form_token(page: httpx.Response) -> dict[str, str]:
    return {"token": re.findall(r'name="token" value="(.*?)"', page.text)[0]}


def _sessions(case: Case, call: Caller) -> None:
    codes, rng = dict(zip(case.bank.items, case.bank.scales, strict=True)), random.Random(1)
    for number in range(SESSIONS):
        reply = call("POST /sessions", json=case.who(number)).json()
        at = f"/sessions/{reply['session']}"
        if number < REPEATS:
            call("POST /sessions/{id}/skips", f"{at}/skips", json={"item": reply["item"]})
            call("POST /sessions/{id}/end", f"{at}/end")
            continue
        while item := reply["item"]:
            body = {"item": item, "score": rng.choice(codes[item].codes)}
            reply = call("POST /sessions/{id}/answers", f"{at}/answers", json=body).json()
        call("GET /sessions/{id}", at)
    call("GET /scores")
    call("GET /overview")
    names = ("teachers", "ratees", "raters") if case.bank.is_rating else ("scores",)
    for name in ("responses", "exposure", *names):
        call(f"GET /exports/{name}.csv")


def _roster(case: Case, first: int) -> bytes:
    rows = [case.who(number) for number in range(first, first + ROSTER)]
    return pd.DataFrame(rows).to_csv(index=False).encode()


def _pages(case: Case, call: Caller) -> None:
    links = pd.read_csv(io.BytesIO(call("POST /roster", content=_roster(case, 10_000)).content))
    for link in links["link"].head(REPEATS):
        call("GET /r/{link}", link)
        call("POST /r/{link}/{n}/start", f"{link}/1/start")
        call("GET /r/{link}/{n}", f"{link}/1")
        call("POST /r/{link}/{n}", f"{link}/1", data={"step": 1, "choice": 1})
    call("GET /")
    call("POST /sign-in", data={"key": KEY})
    form = _form_token(call("GET /organiser"))
    call("GET /organiser/exports/roster.csv")
    call("POST /organiser/roster", data=form, files={"file": _roster(case, 30_000)})
    call("DELETE /roster")
    call("POST /organiser/close", data=form)
    call("POST /organiser/sign-out", data=form)


def _edtech(case: Case, call: Caller) -> None:
    grant = {"grant_type": "client_credentials"}
    token = call("POST /oauth/token", data=grant, auth=("platform", KEY)).json()["access_token"]
    call.client.headers["Authorization"] = f"Bearer {token}"
    reply = call("POST …/sections", SECTIONS, json={"sectionConfiguration": "e30="}).json()
    section = f"{SECTIONS}/{reply['sectionIdentifier']}"
    call("GET …/sections/{s}", section)
    for number in range(REPEATS):
        prior = [{"key": key, "value": f"{id_}x"} for key, id_ in case.who(number).items()]
        reply = call("POST …/sessions", f"{section}/sessions", json={"priorData": prior}).json()
        session = f"{section}/sessions/{reply['sessionIdentifier']}"
        result = {
            "identifier": reply["nextItems"]["itemIdentifiers"][0],
            "datestamp": "2027-01-01T10:00:00Z",
            "sessionStatus": "final",
            "outcomeVariables": [{"identifier": "SCORE", "value": [{"value": 1}]}],
        }
        body = {"assessmentResult": {"itemResult": [result]}, "sessionState": reply["sessionState"]}
        call("POST …/results", f"{session}/results", json=body)
        call("DELETE …/sessions/{id}", session)
    call("DELETE …/sections/{s}", section)


def _coding(case: Case, call: Caller) -> None:
    for number in range(SESSIONS):
        reply = call.client.post("/sessions", json=case.who(number)).json()
        at, item = f"/sessions/{reply['session']}", reply["item"]
        call.client.post(f"{at}/answers", json={"item": item, "score": None, "text": "Because."})
        if number < REPEATS:
            call("POST /sessions/{id}/codes", f"{at}/codes", json={"item": item, "score": 1})
    table = pd.read_csv(io.BytesIO(call("GET /exports/coding.csv").content)).assign(score=1)
    call("POST /coding", content=table[::2].to_csv(index=False))
    call.client.post("/sign-in", data={"key": KEY})
    form = _form_token(call.client.get("/organiser"))
    files = {"file": table[1::2].to_csv(index=False).encode()}
    call("POST /organiser/coding", data=form, files=files)
