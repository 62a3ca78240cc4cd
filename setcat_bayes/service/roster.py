"""Who is invited to what, their personal links, and the anonymity of their evaluations.

Only the hash of a link is kept. An anonymous evaluation is filed under a hash of its link and a
random value that waits in the rater's *slot*. Finding the evaluation takes both, and finishing
overwrites the value with "done".
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from setcat_bayes.service.refusals import Unknown
from setcat_bayes.service.sittings import Sitting, Sittings, Who, identity, session_id
from setcat_bayes.service.storage.log import Log

type State = Literal["waiting", "begun", "done"]

_SLOT = 16
_WAITING, _DONE = b"\x00" * _SLOT, b"\xff" * _SLOT


@dataclass(frozen=True, slots=True)
class Invitation:
    """One row of a roster."""

    respondent: str
    who: Who  # how the test is started; its rater is None in an anonymous campaign
    label: str = ""  # what the page calls the ratee


@dataclass(frozen=True, slots=True)
class Task:
    who: Who
    label: str
    slot: int | None  # the place among the ratee's anonymous raters


@dataclass(slots=True)
class Respondent:
    id: str
    digest: str | None = None
    tasks: list[Task] = field(default_factory=list)


class Roster:
    EVENTS = ("invite", "withdraw")

    def __init__(
        self, sittings: Sittings, log: Log, ties: dict[str, bytes], *, anonymous: bool
    ) -> None:
        self._sittings, self._log, self._anonymous = sittings, log, anonymous
        self._respondents: dict[str, Respondent] = {}
        self._by_digest: dict[str, Respondent] = {}
        self._slots = {ratee: bytearray(slots) for ratee, slots in ties.items()}
        self._n_slots: dict[str, int] = {}

    def invite(self, rows: Sequence[Invitation], *, replace: bool = False) -> dict[str, str]:
        """Add the rows that are new. Return the secret of each link made, by respondent."""
        by_respondent: dict[str, list[Invitation]] = {}
        for row in rows:
            by_respondent.setdefault(row.respondent, []).append(row)
        links = {}
        for name, invitations in by_respondent.items():
            respondent = self._respondents.get(name) or Respondent(name)
            tasks = {identity(row.who): [row.who, row.label] for row in invitations}
            for task in respondent.tasks:
                tasks.pop(identity(task.who), None)
            digest = respondent.digest
            if replace or digest is None:
                self._cut_ties(respondent)
                links[name] = secrets.token_hex(16)
                digest = _digest(links[name])
            elif not tasks:
                continue
            body = {"respondent": name, "digest": digest, "tasks": list(tasks.values())}
            self.replay("invite", body)
            self._log.append("invite", **body)
        return links

    def withdraw(self) -> None:
        """End every link. Anonymous evaluations under way stay as they are, and lose their tie."""
        for respondent in self._respondents.values():
            self._cut_ties(respondent)
        self.replay("withdraw", {})
        self._log.append("withdraw")

    def replay(self, kind: str, body: dict[str, Any]) -> None:
        """Apply one of `EVENTS`."""
        if kind == "withdraw":
            for respondent in self._respondents.values():
                respondent.digest = None
            self._by_digest.clear()
            return
        name = body["respondent"]
        respondent = self._respondents.setdefault(name, Respondent(name))
        self._by_digest.pop(respondent.digest or "", None)
        respondent.digest = body["digest"]
        self._by_digest[body["digest"]] = respondent
        for who, label in body["tasks"]:
            slot = None
            if self._anonymous:
                slot = self._n_slots.get(who["ratee"], 0)
                self._n_slots[who["ratee"]] = slot + 1
            respondent.tasks.append(Task(who, label, slot))

    @property
    def has_links(self) -> bool:
        return bool(self._by_digest)

    def tasks(self, link: str) -> list[Task]:
        respondent = self._by_digest.get(_digest(link))
        if respondent is None:
            raise Unknown("no such link.", "link")
        return respondent.tasks

    def states(self) -> Iterator[tuple[str, Task, State]]:
        """Every respondent's every task, in the order in which they were invited."""
        for respondent in self._respondents.values():
            for task in respondent.tasks:
                yield respondent.id, task, self.state(task)

    def state(self, task: Task) -> State:
        if task.slot is None:
            sitting = self._sittings.named(task.who)
            return "waiting" if sitting is None else "done" if sitting.over else "begun"
        slot = self._slot(task)
        return "waiting" if slot == _WAITING else "done" if slot == _DONE else "begun"

    def start(self, link: str, task: Task) -> None:
        """Begin the task, unless it was begun before."""
        if self.state(task) != "waiting":
            return
        if task.slot is None:
            self._sittings.start(task.who)
            return
        slot = secrets.token_bytes(_SLOT)
        self._sittings.start(task.who, key=link + slot.hex())
        self._fill_slot(task, slot)

    def under_way(self, link: str, task: Task) -> Sitting | None:
        """The task's unfinished sitting. Asking about a finished one erases its tie."""
        if self.state(task) != "begun":
            return None
        if task.slot is None:
            return self._sittings.named(task.who)
        sitting = self._sittings.get(session_id(link + self._slot(task).hex()))
        if not sitting.over:
            return sitting
        self._fill_slot(task, _DONE)
        return None

    def _cut_ties(self, respondent: Respondent) -> None:
        # Without its link the evaluation cannot be found again, and a second would count twice.
        for task in respondent.tasks:
            if task.slot is not None and self.state(task) == "begun":
                self._fill_slot(task, _DONE)

    def _slot(self, task: Task) -> bytes:
        assert task.slot is not None
        slots = self._slots.get(task.who["ratee"], b"")
        return bytes(slots[task.slot * _SLOT : (task.slot + 1) * _SLOT]) or _WAITING

    def _fill_slot(self, task: Task, value: bytes) -> None:
        assert task.slot is not None
        ratee = task.who["ratee"]
        slots = self._slots.setdefault(ratee, bytearray())
        # At its full size from the first, the stored value is overwritten in place.
        slots.extend(bytes(self._n_slots[ratee] * _SLOT - len(slots)))
        slots[task.slot * _SLOT : (task.slot + 1) * _SLOT] = value
        self._log.replace_ties(ratee, bytes(slots))


def _digest(link: str) -> str:
    return hashlib.sha256(link.encode(errors="replace")).hexdigest()
