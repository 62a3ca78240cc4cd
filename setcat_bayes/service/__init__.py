"""Adaptive tests over HTTP: an API for platforms, pages for people, and a durable log."""

from importlib.util import find_spec

from setcat_bayes.errors import InputError

_EXTRA = ("fastapi", "httptools", "psycopg", "python_multipart", "sqlalchemy", "uvicorn")

if _missing := [name for name in _EXTRA if find_spec(name) is None]:
    raise InputError(
        f"Serving tests needs the extra 'serve' (not installed: {', '.join(_missing)}). "
        "Install it with: pip install 'setcat-bayes[serve]'"
    )
