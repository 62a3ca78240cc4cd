import pytest


@pytest.fixture
def file(tmp_path):
    """Write text or bytes exactly as given; return the path."""

    def write(contents, name="responses.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(contents.encode(encoding) if isinstance(contents, str) else contents)
        return path

    return write
