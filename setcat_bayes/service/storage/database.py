"""One test's rows in a database, read and written by the process that owns the test."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from setcat_bayes.errors import InputError
from setcat_bayes.service.storage import schema
from setcat_bayes.service.storage.backends import backend_for
from setcat_bayes.service.storage.schema import Event

_FAILURES = (sa.exc.SQLAlchemyError, sqlite3.Error, OSError)
_PAGE = 20_000


class StorageError(InputError):
    """The database cannot be used now, and may be usable later."""


class SupersededError(InputError):
    """The database no longer holds the log that this process has in memory."""


class Database:
    """Opening takes ownership of the test, and checks that its bank and settings are unchanged."""

    def __init__(
        self, location: str | Path, name: str, *, bank: str, settings: Mapping[str, Any]
    ) -> None:
        self._backend = backend_for(location, name)
        self._name = name
        self._owner = secrets.token_hex(16)
        self._connection: sa.Connection | None = None
        self._unscrubbed = True  # the last owner may have died before it could scrub
        self.place = self._backend.place
        self.length = 0  # the number of events stored
        try:
            with self._guarded():
                connection = self._connect()
                with connection.begin():
                    self._backend.lock_schema(connection)
                    schema.prepare(connection, self.place)
                    self._register(connection, bank, json.dumps(settings, default=str))
        except InputError:
            self.close()
            raise

    def events(self) -> Iterator[Event]:
        """The whole log in order, in pages so that other tests can write in between."""
        table = schema.events
        for start in range(0, self.length, _PAGE):
            page = self._read(
                sa.select(*(table.c[field] for field in Event._fields))
                .where(table.c.test == self._test, table.c.number.between(start + 1, start + _PAGE))
                .order_by(table.c.number)
            )
            if len(page) != min(_PAGE, self.length - start):
                raise InputError(
                    f"{self.place}: the log of test {self._name!r} has gaps. Restore a backup."
                )
            yield from map(Event._make, page)

    def sessions_with(self, kind: str) -> set[str]:
        """The sessions that have an event of this kind."""
        table = schema.events
        query = sa.select(table.c.session).where(table.c.test == self._test, table.c.kind == kind)
        return {session for (session,) in self._read(query)}

    def ties(self) -> dict[str, bytes]:
        """The stored slots of each ratee's anonymous raters."""
        table = schema.ties
        query = sa.select(table.c.ratee, table.c.slots).where(table.c.test == self._test)
        return dict(self._read(query))

    def commit(self, events: Sequence[Event], ties: Mapping[str, bytes]) -> None:
        """Store all of it durably, or raise. After a `StorageError`, call again with the same."""
        with self._guarded():
            connection = self._connection or self._reconnect()
            # A commit that seemed to fail may have gone through.
            rows = [{"test": self._test, **e._asdict()} for e in events if e.number > self.length]
            with connection.begin():
                if rows:
                    connection.execute(schema.events.insert(), rows)
                else:
                    connection.execute(sa.select(1))
                for ratee, slots in ties.items():
                    self._write_ties(connection, ratee, slots)
            self._backend.confirm()
            self.length += len(rows)
            if ties or self._unscrubbed:
                self._unscrubbed = not self._backend.scrub(connection)

    def close(self) -> None:
        self._disconnect()
        self._backend.release()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (*_FAILURES, StorageError) as error:
            self._disconnect()
            if isinstance(error, StorageError):
                raise
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise StorageError(f"{self.place} cannot be used: {cause}.") from None

    def _read(self, query: Any) -> Sequence[Any]:
        assert self._connection is not None
        with self._guarded(), self._connection.begin():
            return self._connection.execute(query).all()

    def _connect(self) -> sa.Connection:
        self._connection = self._backend.connect()
        if not self._backend.claim(self._connection):
            raise StorageError(
                f"Another process is already serving test {self._name!r} from {self.place}. "
                "Stop it, or give this test another name under [service]."
            )
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(*_FAILURES):
                self._connection.close()
            self._connection = None

    def _reconnect(self) -> sa.Connection:
        connection = self._connect()
        tests = schema.tests
        with connection.begin():
            owner = connection.scalar(sa.select(tests.c.owner).where(tests.c.id == self._test))
            stored = self._stored_length(connection)
        if owner != self._owner or stored < self.length:
            raise SupersededError(
                f"{self.place} was replaced, or another process has served test {self._name!r} "
                "from it meanwhile. Start again to resume from what it holds."
            )
        self.length = stored
        return connection

    def _stored_length(self, connection: sa.Connection) -> int:
        last = sa.select(sa.func.max(schema.events.c.number))
        return connection.scalar(last.where(schema.events.c.test == self._test)) or 0

    def _register(self, connection: sa.Connection, bank: str, settings: str) -> None:
        tests = schema.tests
        mine = tests.c.name == self._name
        values = {"bank": bank, "settings": settings, "owner": self._owner}
        if connection.scalar(sa.select(tests.c.id).where(mine)) is None:
            connection.execute(tests.insert().values(name=self._name, **values))
        stored = connection.execute(tests.select().where(mine)).one()
        self._test = stored.id
        self.length = self._stored_length(connection)

        where = f"{self.place} holds test {self._name!r}"
        otherwise = "or start a new test with another --db, or another name under [service]."
        if stored.bank != bank:
            raise InputError(f"{where} with a different bank. Put that bank back, {otherwise}")
        if self.length and (changes := _changes(json.loads(stored.settings), json.loads(settings))):
            raise InputError(f"{where} with other settings: {changes}. Put them back, {otherwise}")
        connection.execute(tests.update().where(mine).values(values))

    def _write_ties(self, connection: sa.Connection, ratee: str, slots: bytes) -> None:
        table = schema.ties
        row = table.update().where(table.c.test == self._test, table.c.ratee == ratee)
        if not connection.execute(row.values(slots=slots)).rowcount:
            connection.execute(table.insert().values(test=self._test, ratee=ratee, slots=slots))


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} was {json.dumps(before[key]) if key in before else 'not set':.80}"
        for key in sorted({*before, *now})
        if before.get(key) != now.get(key)
    )
