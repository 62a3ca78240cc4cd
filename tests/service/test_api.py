import io
import json
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from setcat_bayes.bank.population import Regression
from setcat_bayes.cat import load_test
from setcat_bayes.data import read_responses
from tests.service.harness import (
    answer,
    finish,
    rating_bank,
    rows,
    score_for,
    serving,
    start,
    survey_bank,
    write_test,
)

RATINGS = (1, 2, 3, 4)
PEOPLE = [{"person": f"p{n}"} for n in range(12)]
PAIRS = [{"ratee": f"t{n % 3}", "rater": f"s{n // 3}" if n < 9 else None} for n in range(12)]
CONSTRAINED = """length = 6
seed = 3
max_exposure = 0.4
first_item = "random"
quotas = {dimension = 3, theme = 3}"""


@pytest.mark.parametrize(
    ("bank", "keys", "everyone", "codes"),
    [
        (survey_bank, CONSTRAINED, PEOPLE, (0, 1)),
        (survey_bank, "length = 6\nunits = 1\nunit_items = 3\ntop_n = 2", PEOPLE, (0, 1)),
        (rating_bank, "length = 6\nmax_exposure = 0.7", PAIRS, RATINGS),
    ],
    ids=["quotas", "vignette", "campaign"],
)
def test_http_across_restarts_equals_python(tmp_path, database, bank, keys, everyone, codes):
    path = write_test(tmp_path, bank(), keys)
    engine = load_test(path)
    direct, served = [], []
    for newcomers in (everyone[:6], everyone[6:], [], []):
        with serving(path, database) as client:
            for who in newcomers:
                direct.append(engine.start(**who))
                session, item = start(client, **who)
                served.append(session)
                assert item == direct[-1].next_item()
            for _ in range(2):
                for n, (twin, session) in enumerate(zip(direct, served, strict=True)):
                    if (item := twin.next_item()) is not None:
                        score = score_for(n, item, codes)
                        twin.answer(item, score)
                        assert answer(client, session, item, score) == twin.next_item()
    with serving(path, database) as client:
        for twin, session in zip(direct, served, strict=True):
            state = client.get(f"/sessions/{session}").json()
            assert state["item"] is None
            assert state["answers"] == [{"item": a.item, "score": a.score} for a in twin.answers]
            assert state["estimate"]["mean"] == twin.estimate.mean.tolist()
            assert state["estimate"]["sd"] == twin.estimate.sd.tolist()
        exposure = pd.DataFrame(client.get("/overview").json()["exposure"]).sort_values("item")
        assert exposure["count"].tolist() == engine.exposure()["count"].tolist()
        scores, expected = client.get("/scores").json(), engine.scores()
        if engine.bank.is_rating:
            column, scores, expected = "theta", scores["ratees"], expected.ratees
        else:
            column, scores = "dim1", scores["persons"]
        np.testing.assert_allclose([row[column] for row in scores], expected[column], atol=1e-12)


def test_a_sitting_keeps_its_id_and_exports_as_one_record(survey):
    with serving(survey) as client:
        session, item = start(client, person="007")
        item = answer(client, session, answer(client, session, item, 1), 0)
        assert start(client, person=" 007") == (session, item)
    with serving(survey) as client:
        assert start(client, person="007") == (session, item)
        assert finish(client, person="007") == session
        assert start(client, person="007") == (session, None)
        exported = rows(client.get("/exports/responses.csv"))
    assert [(row["person"], row["position"]) for row in exported] == [("007", n) for n in "1234"]


def test_times_are_measured_or_given_and_never_zero(survey):
    with serving(survey) as client:
        session, item = start(client, person="p")
        time.sleep(0.05)
        item = answer(client, session, item, 1)
        item = answer(client, session, item, 1, seconds=12.5)
        item = answer(client, session, item, 1, seconds=0)
    with serving(survey) as client:
        answer(client, session, item, 1)
        seconds = [row["seconds"] for row in rows(client.get("/exports/responses.csv"))]
    assert float(seconds[0]) >= 0.05
    assert seconds[1:] == ["12.5", "", ""]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"score": 2}, "score"),
        ({"score": "1"}, "score"),
        ({"score": True}, "score"),
        ({"score": 0.5}, "score"),
        ({"score": None}, "score"),
        ({"score": [1]}, "score"),
        ({"score": float("nan")}, "score"),
        ({"score": "\ud800"}, "score"),
        ({"item": "unheard of"}, "item"),
        ({"item": None}, "item"),
        ({"seconds": -1}, "seconds"),
        ({"seconds": float("inf")}, "seconds"),
        ({"text": "not a written item"}, "text"),
        ({"scroe": 1}, "scroe"),
    ],
)
def test_a_bad_answer_names_its_field_and_changes_nothing(client, change, field):
    session, item = start(client, person="p")
    before, length = client.get(f"/sessions/{session}").json(), client.test.database.length
    body = json.dumps({"item": item, "score": 1} | change)
    reply = client.post(f"/sessions/{session}/answers", content=body)
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert client.get(f"/sessions/{session}").json() == before
    assert client.test.database.length == length


def test_bad_starts_and_bodies(client):
    for body, field in [
        ("{}", "person"),
        ('{"person": " "}', "person"),
        ('{"person": "a\\u0000b"}', "person"),
        ('{"ratee": "t", "rater": "s"}', "person"),
        ('{"person": "p", "covariates": {"age": 3}}', "covariates"),
        ('{"person": "p", "facets": {"course": "x"}}', "facets"),
        ("{not json", "body"),
        ("[" * 50_000, "body"),
        (b"\xff\xfe\xfd", "body"),
        ("", "body"),
    ]:
        reply = client.post("/sessions", content=body)
        assert (reply.status_code // 100, reply.json()["field"]) == (4, field), body[:40]
    assert client.get("/sessions/absent").status_code == 404
    assert client.post("/sessions", content=iter([b" " * 60_000] * 2)).status_code == 413
    assert client.test.database.length == 0


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda parts: st.lists(parts, max_size=2) | st.dictionaries(st.text(), parts, max_size=2),
    max_leaves=3,
)
_FIELDS = st.sampled_from(["person", "ratee", "covariates", "item", "score", "seconds", "text"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(body=st.dictionaries(_FIELDS, _JSON, max_size=2))
def test_no_body_is_a_server_error(client, body):
    session, item = start(client, person="p")
    for path, whole in [("", body), (f"/{session}/answers", {"item": item, "score": 1} | body)]:
        assert client.post(f"/sessions{path}", content=json.dumps(whole)).status_code < 500


def test_a_repeat_is_harmless_and_a_conflict_is_409(client):
    session, first = start(client, person="p")
    second = answer(client, session, first, 1)
    length = client.test.database.length
    assert answer(client, session, first, 1.0, seconds=99) == second
    unseen = next(item for item in survey_bank().items if item not in (first, second))
    for call, body in [
        ("answers", {"item": first, "score": 0}),
        ("answers", {"item": unseen, "score": 0}),
        ("skips", {"item": first}),
        ("codes", {"item": first, "score": 0}),
    ]:
        assert client.post(f"/sessions/{session}/{call}", json=body).status_code == 409
    assert client.test.database.length == length


def test_every_call_but_health_needs_the_key(client):
    description = client.get("/openapi.json").json()
    calls = [(method, path) for path, item in description["paths"].items() for method in item]
    assert len(calls) >= 20
    del client.headers["Authorization"]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}):
        for method, path in [*calls, ("get", "/organiser"), ("get", "/organiser/exports/a.csv")]:
            status = client.request(method, path, headers=headers).status_code
            assert status == (200 if path == "/health" else 401), path
    assert "POST /sessions/{session}/answers" in client.get("/docs").text


def test_skipping_ending_and_late_coding_survive_a_restart(tmp_path):
    written = json.dumps(survey_bank().items)
    path = write_test(tmp_path, survey_bank(), f"length = 5\nhuman_coded = {written}")
    twin = load_test(path).start("p")
    with serving(path) as client:
        session, skipped = start(client, person="p")
        for _ in range(2):
            first = client.post(f"/sessions/{session}/skips", json={"item": skipped}).json()["item"]
        second = answer(client, session, first, None, text="=Because, \x00 it is")
        answer(client, session, second, None, text="No idea")
        assert client.post(f"/sessions/{session}/end").json() == {"item": None}
        client.post(f"/sessions/{session}/codes", json={"item": first, "score": 1})
    with serving(path) as client:
        (row,) = rows(client.get("/exports/coding.csv"))
        assert (row["item"], row["text"]) == (second, "No idea")
        table = f"session;item;score\n{session};{second};0\n"
        refused = client.post("/coding", content=f"{table}{session};{first};0\n")
        assert refused.status_code == 409
        assert "row 3" in refused.json()["detail"]
        assert [client.post("/coding", content=table).json()["coded"] for _ in "12"] == [1, 0]
    with serving(path) as client:
        state = client.get(f"/sessions/{session}").json()
    twin.skip(twin.next_item())
    for _ in range(2):
        twin.answer(twin.next_item(), None)
    twin.code(first, 1)
    twin.code(second, 0)
    assert [given["score"] for given in state["answers"]] == [None, 1, 0]
    assert state["steps"][1]["text"] == "=Because, \x00 it is"
    assert state["estimate"]["mean"] == twin.estimate.mean.tolist()


def test_covariates_give_a_personal_prior(tmp_path):
    bank = survey_bank()
    regression = Regression.from_covariates(pd.DataFrame({"years": ["1", "3"]}), ["years"])
    values = replace(
        bank.values,
        coefficients=np.array([[0.0, 0.0], [0.5, -0.5]]),
        group_covariance=bank.values.covariance[None],
    )
    path = write_test(tmp_path, replace(bank, regression=regression, values=values))
    with serving(path) as client:
        session, _ = start(client, person="p", covariates={"years": 4})
        for person, years, status in [("p", 5, 409), ("q", "many", 422)]:
            reply = client.post(
                "/sessions", json={"person": person, "covariates": {"years": years}}
            )
            assert (reply.status_code, reply.json()["field"]) == (status, "covariates")
        (link,) = rows(client.post("/roster", content="person,years\nr,0\n"))
        client.post(link["link"] + "/1/start")
    with serving(path) as client:
        assert client.get(f"/sessions/{session}").json()["estimate"]["mean"] == [1.0, -1.0]
        assert [row["dim1"] for row in client.get("/scores").json()["persons"]] == [1.0, -1.0]
        assert rows(client.get("/exports/persons.csv"))[1] == {"person": "r", "years": "0"}


def test_an_anonymous_start_repeats_by_its_idempotency_key(campaign):
    def begin(ratee, **headers):
        return client.post("/sessions", json={"ratee": ratee, "rater": None}, headers=headers)

    with serving(campaign) as client:
        assert begin("t").json()["session"] != begin("t").json()["session"]
        first = begin("t", **{"Idempotency-Key": "k1"}).json()
    with serving(campaign) as client:
        assert begin("t", **{"Idempotency-Key": "k1"}).json() == first
        assert begin("u", **{"Idempotency-Key": "k1"}).status_code == 409


def test_the_export_is_what_calibration_reads(campaign, tmp_path):
    with serving(campaign) as client:
        assert rows(client.get("/exports/responses.csv")) == []
        for who in PAIRS:
            finish(client, RATINGS, **who)
        content = client.get("/exports/responses.csv").content
    (tmp_path / "responses.csv").write_bytes(content)
    responses = read_responses(tmp_path / "responses.csv")
    assert len(responses) == len(pd.read_csv(io.BytesIO(content))) == 36
    assert (len(responses.ratee), len(responses.rater), responses.anonymous.sum()) == (3, 6, 3)
    assert set(responses.position) == {1, 2, 3}
    assert (responses.seconds > 0).all()
