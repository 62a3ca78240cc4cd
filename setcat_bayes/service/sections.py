"""The sections that a platform has created through the 1EdTech calls."""

import secrets
from typing import Any

from setcat_bayes.service.refusals import Unknown
from setcat_bayes.service.sittings import Sitting, Sittings
from setcat_bayes.service.storage.log import Log


class Sections:
    """Every section delivers the one test that is served."""

    EVENTS = ("section", "join", "end-section")

    def __init__(self, sittings: Sittings, log: Log) -> None:
        self._sittings, self._log = sittings, log
        self._definitions: dict[str, dict[str, Any]] = {}
        self._members: dict[str, set[str]] = {}

    def create(self, definition: dict[str, Any]) -> str:
        section = f"section-{secrets.token_hex(8)}"
        self._record("section", None, section=section, definition=definition)
        return section

    def definition(self, section: str) -> dict[str, Any]:
        if section not in self._definitions:
            raise Unknown("no such section.", "sectionIdentifier")
        return self._definitions[section]

    def join(self, section: str, sitting: Sitting) -> None:
        if sitting.id not in self._members[section]:
            self._record("join", sitting.id, section=section)

    def sitting(self, section: str, session: str) -> Sitting:
        self.definition(section)
        if session not in self._members[section]:
            raise Unknown("this section has no such session.", "sessionIdentifier")
        return self._sittings.get(session)

    def end(self, section: str) -> None:
        """Remove the section, and end its open sessions. Their answers are kept."""
        self.definition(section)
        for session in sorted(self._members[section]):
            self._sittings.end(self._sittings.get(session))
        self._record("end-section", None, section=section)

    def replay(self, kind: str, session: str | None, body: dict[str, Any]) -> None:
        """Apply one of `EVENTS`."""
        section = body["section"]
        if kind == "section":
            self._definitions[section], self._members[section] = body["definition"], set()
        elif session is not None:
            self._members[section].add(session)
        else:
            del self._definitions[section], self._members[section]

    def _record(self, kind: str, session: str | None, /, **body: Any) -> None:
        self.replay(kind, session, body)
        self._log.append(kind, session, **body)
