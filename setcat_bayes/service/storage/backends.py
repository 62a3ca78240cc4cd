"""The little that differs between SQLite and PostgreSQL: connecting, locking and flushing."""

import hashlib
import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from setcat_bayes.errors import InputError

# A killed owner's lock can outlive it by a moment.
LOCK_WAIT_SECONDS = 2.0


class Backend:
    """A database, and the lock that makes this process the owner of one test in it."""

    place: str  # how messages name the database; never holds a password

    def connect(self) -> sa.Connection:
        """A connection whose commits are durable."""
        raise NotImplementedError

    def claim(self, connection: sa.Connection) -> bool:
        """Take the test's lock, which ends with the process. False if another holds it."""
        raise NotImplementedError

    def lock_schema(self, connection: sa.Connection) -> None:
        """Keep other processes from creating the tables until this transaction ends."""

    def confirm(self) -> None:
        """Raise `OSError` unless a restart would find what was just committed."""

    def scrub(self, connection: sa.Connection) -> bool:
        """Drop old copies of overwritten values. False if it has to be tried again."""
        return True

    def release(self) -> None:
        """Give up what closing the connection does not."""


def backend_for(location: str | Path, test: str) -> Backend:
    """The backend that a path or a URL names."""
    key = hashlib.sha256(f"setcat:{test}".encode()).digest()[:8]
    if "://" not in str(location):
        return SqliteFile(Path(location), key)
    try:
        url = sa.make_url(str(location))
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return PostgresServer(url, key)
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return SqliteFile(Path(url.database), key)
    raise InputError("--db takes the path of an SQLite file, or postgresql://USER@HOST/DATABASE.")


class SqliteFile(Backend):
    def __init__(self, path: Path, key: bytes) -> None:
        self.place = str(path)
        self._path = path.resolve()
        if self._path.is_dir():
            raise InputError(f"{path} is a folder. Give --db the name of a file.")
        if not self._path.exists():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
        self._lock_path = Path(f"{self._path}-{key.hex()}.lock")
        self._lock: sqlite3.Connection | None = None
        self._engine = sa.create_engine(
            "sqlite://", creator=self._open, poolclass=sa.NullPool, hide_parameters=True
        )
        sa.event.listen(self._engine, "begin", lambda c: c.exec_driver_sql("BEGIN IMMEDIATE"))

    def _open(self) -> sqlite3.Connection:
        # mode=rw: a file that has gone missing must not come back empty.
        return sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )

    def connect(self) -> sa.Connection:
        connection = self._engine.connect()
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"):
            _driver(connection).execute(f"PRAGMA {pragma}")
        _driver(connection).execute("PRAGMA schema_version")  # a first read opens the WAL
        self._opened = self._files()
        return connection

    def claim(self, connection: sa.Connection) -> bool:
        if self._lock is None:
            # SQLite's own lock on an empty side file works on every system that SQLite does.
            lock = sqlite3.connect(self._lock_path, LOCK_WAIT_SECONDS, check_same_thread=False)
            try:
                lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                lock.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    return False
                raise
            self._lock = lock
        return True

    def confirm(self) -> None:
        # SQLite goes on writing to a file that was deleted or replaced under it.
        if self._files() != self._opened:
            raise OSError("the file was replaced")

    def _files(self) -> tuple[int, int]:
        return self._path.stat().st_ino, Path(f"{self._path}-wal").stat().st_ino

    def scrub(self, connection: sa.Connection) -> bool:
        driver = _driver(connection)
        driver.execute("PRAGMA busy_timeout=0")  # answers do not wait for a backup to finish
        blocked, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        driver.execute("PRAGMA busy_timeout=5000")
        return not blocked

    def release(self) -> None:
        if self._lock is not None:
            self._lock.close()
            self._lock = None


class PostgresServer(Backend):
    def __init__(self, url: sa.URL, key: bytes) -> None:
        self.place = f"PostgreSQL database {url.database!r}"
        self._key = int.from_bytes(key, signed=True)
        patience = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
        self._engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**patience, **url.query}),
            poolclass=sa.NullPool,
            hide_parameters=True,
        )

    def connect(self) -> sa.Connection:
        connection = self._engine.connect()
        with connection.begin():
            if connection.scalar(sa.text("SHOW synchronous_commit")) == "off":
                connection.execute(sa.text("SET synchronous_commit = on"))
            # The server must notice a vanished owner, or its lock would stay for hours.
            for setting in ("idle = 10", "interval = 5", "count = 3"):
                connection.execute(sa.text(f"SET tcp_keepalives_{setting}"))
        return connection

    def claim(self, connection: sa.Connection) -> bool:
        attempt = sa.select(sa.func.pg_try_advisory_lock(sa.cast(self._key, sa.BigInteger)))
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        with connection.begin():
            while not connection.scalar(attempt):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.1)
        return True

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"scat"), 0)))


def _driver(connection: sa.Connection) -> Any:
    """The DB-API connection, for the pragmas that may not run inside a transaction."""
    return connection.connection.driver_connection
