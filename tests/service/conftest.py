import pytest

from tests.service.harness import rating_bank, serving, survey_bank, write_test
from tests.service.postgres import Postgres, binaries


@pytest.fixture
def survey(tmp_path):
    return write_test(tmp_path, survey_bank())


@pytest.fixture
def campaign(tmp_path):
    return write_test(tmp_path, rating_bank(), "length = 3", name="ratings")


@pytest.fixture
def client(survey):
    with serving(survey) as client:
        yield client


@pytest.fixture(scope="session")
def postgres():
    if binaries() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, tmp_path):
    """What --db takes, for an empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "answers.sqlite")
    return request.getfixturevalue("postgres").new_database()
