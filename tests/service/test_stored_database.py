"""A database of each schema version must open in every release. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import pytest

from setcat_bayes.service.storage import schema
from tests.service.harness import finish, rows, serving

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=range(1, schema.VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(STORED / f"version-{request.param}", tmp_path / "stored")


def test_a_stored_test_resumes(folder):
    expected = json.loads((folder / "expected.json").read_text())
    with serving(folder / "survey.toml", folder / "answers.sqlite") as client:
        for session, then in expected["sessions"].items():
            now = client.get(f"/sessions/{session}").json()
            assert [now[key] for key in ("item", "answers", "steps")] == [
                then[key] for key in ("item", "answers", "steps")
            ]
            assert now["estimate"]["mean"] == pytest.approx(then["estimate"]["mean"], abs=1e-3)
        assert client.get(f"/ims/cat/v1p0/sections/{expected['section']}").status_code == 200
        assert finish(client, person="p2") in expected["sessions"]


def test_a_stored_anonymous_campaign_resumes_by_its_link(folder):
    expected = json.loads((folder / "expected.json").read_text())
    with serving(folder / "ratings.toml", folder / "answers.sqlite") as client:
        exported = rows(client.get("/exports/responses.csv"))
        assert [[r["ratee"], r["item"], r["score"]] for r in exported] == expected["ratings"]
        assert "Question 2 of 3" in client.get(f"{expected['link']}/2").text
        done = [row["done"] for row in rows(client.get("/exports/roster.csv"))]
    assert done == ["True", "False", "False"]
