import importlib
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from setcat_bayes.errors import InputError
from tests.service.harness import Process, finish, rows, survey_bank, write_test


def test_bad_usage_is_one_message(setcat, survey, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, printed = setcat("serve", survey, "--port", taken.getsockname()[1])
    assert (status, "Choose another with --port" in printed) == (2, True)
    for keys, arguments, message in [
        ("", ["--public-url", "tests.example.org"], "--public-url takes"),
        ("[service]\ntitel = 'x'", [], "Did you mean 'title'"),
        ("[service]\nanonymous = true", [], "only a rating campaign"),
        ("[service]\nmin_raters = 2", [], "min_raters"),
    ]:
        path = write_test(tmp_path, survey_bank(), keys)
        status, printed = setcat("serve", path, "--port", 0, *arguments)
        assert (status, message in printed) == (2, True), printed
    assert not list(tmp_path.glob("*.sqlite"))


def test_a_missing_extra_is_named(monkeypatch):
    service = importlib.import_module("setcat_bayes.service")
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(InputError, match=r"fastapi.*setcat-bayes\[serve\]"):
        importlib.reload(service)


@pytest.mark.slow
def test_without_a_key_it_makes_one_and_prints_no_other_secret(survey):
    with Process(survey, key=None) as server, server.client() as client:
        assert client.get("/health").status_code == 200
        assert client.get("/scores").status_code == 401
        key = re.search(r"Key, shown only now: (\w{40})", server.stop())[1]
    with Process(survey, key=None) as server, server.client() as client:
        new_key = re.search(r"now: (\w+)", server.process.stdout.readline())[1]
        assert new_key != key
        client.headers["Authorization"] = f"Bearer {new_key}"
        session = finish(client, person="p")
        (row,) = rows(client.post("/roster", content="person\nq\n"))
        assert client.post(row["link"] + "/1/start").status_code == 303
        assert client.post(row["link"] + "/1", content="step=x").status_code == 422
        printed = server.stop()
    assert not any(secret in printed for secret in (new_key, session, row["link"][-32:]))
    assert "Traceback" not in printed


@pytest.mark.slow
def test_serving_loads_no_sampler(survey):
    script = f"""
import sys
import setcat_bayes.service.server
from harness import finish, serving
from pathlib import Path
with serving(Path({str(survey)!r})) as client:
    finish(client, person="p")
    assert client.get("/overview").status_code == 200
print(*sorted({{"pymc", "pytensor", "nutpie", "arviz", "matplotlib"}} & {{*sys.modules}}))
"""
    folder = Path(__file__).parent
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
