"""The ordered log of a test, committed in groups.

A request changes the state in memory and appends what it did. No reply leaves until everything
appended before it is durable, so nobody ever sees a state that a restart could not rebuild.
A group whose commit fails is kept, and tried again until it succeeds; until then every request
is refused. The log therefore catches up with memory, and memory never has to be undone.
"""

import asyncio
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from setcat_bayes.service.storage.database import Database, StorageError
from setcat_bayes.service.storage.schema import Event

RETRY_SECONDS = 0.25
HEARTBEAT_SECONDS = 1.0  # an idle service notices a lost database, too
PATIENCE_SECONDS = 10.0  # a commit that hangs counts as failing

_logger = logging.getLogger(__name__)


class Log:
    """Use it from the event loop's thread, with `run` as a task."""

    def __init__(self, database: Database) -> None:
        self.failing = False
        self._database = database
        self._length = database.length
        self._events: list[Event] = []
        self._ties: dict[str, bytes] = {}
        self._waiting: list[asyncio.Future[bool]] = []  # for the group being gathered
        self._in_flight: list[asyncio.Future[bool]] | None = None  # for the one being written
        self._wake = asyncio.Event()
        self._closing = False

    def append(self, kind: str, session: str | None = None, /, **body: Any) -> None:
        """Add an event. Values of None are left out."""
        text = json.dumps({key: value for key, value in body.items() if value is not None})
        self._length += 1
        self._events.append(Event(self._length, kind, session, text))
        self._wake.set()

    def replace_ties(self, ratee: str, slots: bytes) -> None:
        """Overwrite a ratee's slots, in the same commit as the events around it."""
        self._ties[ratee] = slots
        self._wake.set()

    async def durable(self) -> bool:
        """Wait until all that was appended is stored. False if the database is failing."""
        if self.failing:
            return False
        waiting = self._waiting if self._events or self._ties else self._in_flight
        if waiting is None:
            return True
        waiting.append(asyncio.get_running_loop().create_future())
        return await waiting[-1]

    def close(self) -> None:
        """Make `run` return after one more commit."""
        self._closing = True
        self._wake.set()

    async def run(self) -> None:
        """Commit group after group: each is what gathered during the commit before it."""
        with ThreadPoolExecutor(1, "setcat-log") as writer:
            try:
                while not self._closing:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(HEARTBEAT_SECONDS):
                            await self._wake.wait()
                    await self._commit_group(writer)
            finally:
                self._refuse_all()

    async def _commit_group(self, writer: ThreadPoolExecutor) -> None:
        self._wake.clear()
        events, ties, self._events, self._ties = self._events, self._ties, [], {}
        self._in_flight, self._waiting = (self._waiting if events or ties else None), []
        loop = asyncio.get_running_loop()
        while True:
            alarm = loop.call_later(PATIENCE_SECONDS, self._fail, "The database does not answer.")
            try:
                await loop.run_in_executor(writer, self._database.commit, events, ties)
                break
            except StorageError as error:
                self._fail(str(error))
                if self._closing:
                    return
                await asyncio.sleep(RETRY_SECONDS)
            finally:
                alarm.cancel()
        if self.failing:
            _logger.warning("The database works again.")
        _settle(self._in_flight, stored=True)
        self.failing, self._in_flight = False, None

    def _fail(self, cause: str) -> None:
        if not self.failing:
            _logger.error("%s Requests get 503 until it works again.", cause)
        self._refuse_all()

    def _refuse_all(self) -> None:
        self.failing = True
        _settle(self._in_flight, stored=False)
        _settle(self._waiting, stored=False)


def _settle(waiting: list[asyncio.Future[bool]] | None, *, stored: bool) -> None:
    for future in waiting or ():
        if not future.done():
            future.set_result(stored)
