"""Running the service: the socket, the key, and what is said at the start."""

import gc
import logging
import os
import secrets
import socket
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from setcat_bayes.errors import InputError
from setcat_bayes.service.served import ServedTest
from setcat_bayes.service.web.app import create_app

KEY_VARIABLE = "SETCAT_API_KEY"
SAFE_KEY_LENGTH = 20


def serve(
    path: Path,
    *,
    database: str | Path | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    address: str | None = None,
) -> None:
    """Serve the test in the file at ``path`` until the process is told to stop."""
    address = _checked_address(address)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key.isascii():
        raise InputError(f"{KEY_VARIABLE} travels in a header, so it must be ASCII text.")
    with _bind(host, port) as listener, closing(ServedTest(path, database)) as test:
        _warm_up(test)
        local = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        lines = [
            f"Serving test {test.name!r} at {local}",
            f"Database: {test.database.place}, with {len(test.sittings):,} sessions so far",
            f"Organiser's page: {address or local}/organiser",
            f"API reference: {address or local}/docs",
        ]
        if not key:
            key = secrets.token_hex(20)
            lines.append(f"Key, shown only now: {key}")
            lines.append(f"Each start makes a new one, unless {KEY_VARIABLE} is set.")
        elif len(key) < SAFE_KEY_LENGTH:
            lines.append(f"{KEY_VARIABLE} is short. Use {SAFE_KEY_LENGTH} random characters.")

        fatal: list[BaseException] = []

        def stop(error: BaseException) -> None:
            fatal.append(error)
            server.should_exit = True

        config = uvicorn.Config(
            create_app(test, key, address=address, on_fatal=stop),
            access_log=False,  # paths hold links, and times could join them to answers
            log_config=None,
            lifespan="on",
            ws="none",
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=15,
        )
        server = uvicorn.Server(config)
        # The log's thread needs the interpreter only briefly, but many times in each commit.
        sys.setswitchinterval(0.0002)
        gc.freeze()  # or each full collection would walk all that was imported and replayed
        gc.set_threshold(2000)  # short pauses matter more here than few
        listener.listen(config.backlog)
        print(*lines, sep="\n", flush=True)
        server.run([listener])
    if fatal:
        raise fatal[0]


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
        ) from None
    return listener


def _checked_address(address: str | None) -> str | None:
    if address is None:
        return None
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
        raise InputError("--public-url takes an address such as https://tests.example.org/spring.")
    return address.rstrip("/")


def _warm_up(test: ServedTest) -> None:
    """Take a test on a spare engine, so that the first respondent does not wait for a compiler."""
    engine = type(test.engine)(test.engine.bank, **dict(test.engine.settings))
    session = engine.start("anyone")
    while (item := session.next_item()) is not None:
        session.answer(item, engine.pool.scales[engine.pool.index[item]].codes[0])
    _ = session.estimate
