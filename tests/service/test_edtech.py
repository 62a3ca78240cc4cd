import base64
import json
import re
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.cat import load_test
from setcat_bayes.data import Scale
from setcat_bayes.service.web.edtech_results import xml_name
from tests.service.harness import KEY, rows, score_for, serving, survey_bank, write_test

SECTIONS = "/ims/cat/v1p0/sections"
SCOPE = "https://purl.imsglobal.org/cat/v1p0/scope/"
NCNAME = re.compile(r"[A-Za-z_][\w.-]*")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def use_token(client, scope="api"):
    form = {"grant_type": "client_credentials", "scope": SCOPE + scope}
    token = client.post("/oauth/token", data=form, auth=("platform", KEY)).json()["access_token"]
    client.headers["Authorization"] = f"Bearer {token}"


def new_section(client, configuration="{}"):
    body = {"qtiMetadata": "", "qtiUsagedata": "", "sectionConfiguration": encoded(configuration)}
    reply = client.post(SECTIONS, json=body)
    assert reply.status_code == 201
    return f"{SECTIONS}/{reply.json()['sectionIdentifier']}"


def new_session(client, section, **prior):
    pairs = [{"key": k, "value": v} for k, v in {"initialEstimatedAbility": "0.0", **prior}.items()]
    reply = client.post(f"{section}/sessions", json={"priorData": pairs})
    assert reply.status_code == 201, reply.text
    return f"{section}/sessions/{reply.json()['sessionIdentifier']}", reply.json()


def result(item, score, status="FINAL", second=0, **more):
    """An item result as TAO's client writes it."""
    value = [{"baseType": "FLOAT", "value": score}]
    outcomes = [] if score is None else [{"identifier": "score", "value": value}]
    stamp = f"2026-03-01T10:00:{second:02}+0100"
    keys = {"identifier": item, "datestamp": stamp, "sessionStatus": status}
    return keys | {"outcomeVariables": outcomes} | more


def submit(client, session, *results):
    body = {"context": {"sourcedId": None, "sessionIdentifiers": []}, "itemResult": results}
    return client.post(f"{session}/results", json={"assessmentResult": body, "sessionState": "1"})


def pending(reply):
    (item,) = reply["nextItems"]["itemIdentifiers"]
    return item


def minor(reply):
    assert reply.json()["imsx_codeMajor"] == "failure"
    (field,) = reply.json()["imsx_codeMinor"]["imsx_codeMinorField"]
    return reply.status_code, field["imsx_codeMinorFieldValue"]


@pytest.mark.parametrize("cumulative", [False, True])
def test_a_platform_gets_the_items_and_scores_of_python(survey, cumulative):
    twin, sent = load_test(survey).start("p"), []
    with serving(survey) as client:
        use_token(client)
        session, reply = new_session(client, new_section(client), person="p")
        assert all(NCNAME.fullmatch(part) for part in session.split("/")[-3:])
        token = client.headers["Authorization"]
    with serving(survey) as client:
        client.headers["Authorization"] = token
        while reply["sessionState"] is not None:
            item = pending(reply)
            assert (item, reply["nextItems"]["stageLength"]) == (twin.next_item(), 1)
            twin.answer(item, score_for("p", item))
            sent = [*(sent if cumulative else []), result(item, f"{score_for('p', item)}.0")]
            replies = [submit(client, session, *sent) for _ in range(2)]
            assert [repeat.status_code for repeat in replies] == [201, 201]
            reply = replies[1].json()
    assert twin.finished
    assert "nextItems" not in reply
    outcomes = reply["assessmentResult"]["testResult"]["outcomeVariables"]
    values = {outcome["identifier"]: float(outcome["value"][0]["value"]) for outcome in outcomes}
    assert [values["dim1"], values["dim2_sd"]] == [twin.estimate.mean[0], twin.estimate.sd[1]]


def test_sections_and_sessions_end(client):
    section = new_section(client, "not JSON, and so no concern of ours")
    assert client.get(section).json()["items"]["itemIdentifiers"] == list(survey_bank().items)
    first, reply = new_session(client, section)
    submit(client, first, result(pending(reply), 1))
    assert client.delete(first).status_code == 204
    assert submit(client, first).json()["sessionState"] is None
    second = f"{section}/sessions/" + client.post(f"{section}/sessions").json()["sessionIdentifier"]
    elsewhere = second.replace(section, new_section(client))
    assert minor(submit(client, elsewhere)) == (404, "unknownobject")
    assert client.delete(section).status_code == 204
    assert minor(client.get(section)) == (404, "unknownobject")
    assert client.get("/overview").json()["totals"]["finished"] == 2
    assert len(rows(client.get("/exports/responses.csv"))) == 1


def test_the_latest_result_counts_and_a_refused_request_stores_nothing(client):
    session, reply = new_session(client, new_section(client))
    item = pending(reply)
    assert pending(submit(client, session, result(item, 0, "initial")).json()) == item
    assert minor(submit(client, session, result(item, 7))) == (400, "invaliddata")
    assert minor(submit(client, session, result(item, 1), result("x", 1))) == (400, "invaliddata")
    assert minor(client.post(f"{session}/results", json={})) == (400, "invaliddata")
    duration = [{"identifier": "duration", "candidateResponse": {"value": [{"value": "8.5"}]}}]
    latest = result(item, 1, second=9, responseVariables=duration)
    following = pending(submit(client, session, latest, result(item, 0)).json())
    assert submit(client, session, result(following, 1), result(item, 0)).status_code == 409
    assert pending(submit(client, session, result(following, None)).json()) != following
    (row,) = rows(client.get("/exports/responses.csv"))
    assert (row["item"], row["score"], row["seconds"]) == (item, "1", "8.5")


def test_numeric_ids_option_codes_and_late_scores(tmp_path):
    bank, ids = survey_bank(), tuple(str(n) for n in range(24))
    bank = replace(
        bank,
        items=ids,
        attributes=bank.attributes.set_axis(ids).rename_axis("item"),
        item_summary=bank.item_summary.assign(item=ids),
        scales=(Scale(tuple("ABCD"), (0, 0, 1, 0)),) * 24,
    )
    with serving(write_test(tmp_path, bank, f"human_coded = {json.dumps(ids)}")) as client:
        session, reply = new_session(client, new_section(client))
        first = pending(reply)
        assert NCNAME.fullmatch(first)
        second = pending(
            submit(client, session, result(first, 0, "pendingResponseProcessing")).json()
        )
        chosen = [{"identifier": "RESPONSE", "candidateResponse": {"value": [{"value": "D"}]}}]
        submit(client, session, result(first, 1), result(second, 0, responseVariables=chosen))
        assert [row["score"] for row in rows(client.get("/exports/responses.csv"))] == ["C", "D"]


def test_a_campaign_takes_its_ratee_from_the_section_or_the_session(campaign):
    with serving(campaign) as client:
        assert minor(client.post(f"{new_section(client)}/sessions", json={}))[0] == 400
        section = new_section(client, '{"ratee": "t1"}')
        for prior in ({}, {"ratee": "t2", "rater": "s"}):
            session, reply = new_session(client, section, **prior)
            submit(client, session, result(pending(reply), 4))
        exported = rows(client.get("/exports/responses.csv"))
    assert [(row["ratee"], row["rater"]) for row in exported] == [("t1", ""), ("t2", "s")]


def test_tokens_are_scoped_and_expire(client, monkeypatch):
    other = {"sectionConfiguration": encoded('{"test": "autumn"}')}
    assert minor(client.post(SECTIONS, json=other)) == (400, "invaliddata")
    assert minor(client.post(SECTIONS, json={"sectionConfiguration": "?"})) == (400, "invaliddata")
    for form, secret, status in [
        ({"grant_type": "client_credentials"}, "wrong", 401),
        ({"grant_type": "password"}, KEY, 400),
        ({"grant_type": "client_credentials", "scope": "organiser"}, KEY, 400),
    ]:
        assert client.post("/oauth/token", data=form, auth=("id", secret)).status_code == status
    use_token(client, "configure")
    section = new_section(client)
    assert minor(client.post(f"{section}/sessions", json={})) == (403, "forbidden")
    assert client.get("/scores").status_code == 401
    forged = {"Authorization": client.headers["Authorization"].replace("configure", "api")}
    assert minor(client.get(section, headers=forged)) == (401, "unauthorisedrequest")
    use_token(client, "deliver")
    new_session(client, section)
    assert minor(client.delete(section)) == (403, "forbidden")
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.post(f"{section}/sessions", json={}).status_code == 401


@given(st.text(min_size=1) | st.text("_x0123", min_size=1))
def test_xml_names_are_valid_and_lose_nothing(text):
    name = xml_name(text)
    assert NCNAME.fullmatch(name)
    assert re.sub(r"_x([0-9A-F]{4,6})_", lambda match: chr(int(match[1], 16)), name) == text
