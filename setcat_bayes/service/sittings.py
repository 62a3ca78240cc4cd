"""The engine's sessions by id: every change is checked, made once, and logged.

The log holds each item as it was given. Replay presents those items and does not choose anew,
so the answers stay whole even under a release that would have chosen others.
"""

import hashlib
import json
import math
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from setcat_bayes.cat import Answer, Session
from setcat_bayes.data import Code
from setcat_bayes.data.wording import listed, quoted
from setcat_bayes.errors import InputError
from setcat_bayes.service.refusals import Conflict, Refusal, Unknown
from setcat_bayes.service.storage.log import Log

# `person` and perhaps `covariates`; or `ratee`, `rater` (None: anonymous) and perhaps `facets`.
type Who = dict[str, Any]

MAX_ID = 200
MAX_TEXT = 10_000
MAX_SECONDS = 10_000_000
AWAY_SECONDS = 3600  # in an untimed test, a longer wait is a break and not an answer's time
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(slots=True, eq=False)
class Sitting:
    id: str
    who: Who
    session: Session
    item: str | None = None  # the pending item, as logged
    over: bool = False
    shown_at: float | None = None  # on the monotonic clock; never stored
    interrupted: bool = True  # a restart lost the time at which the item was shown
    sound: bool = True  # False if the engine failed midway, and may be ahead of the log


def checked_id(text: str) -> str:
    """An id without the spaces around it, which the readers of tables drop as well."""
    text = text.strip()
    if not 0 < len(text) <= MAX_ID or _CONTROL.search(text):
        raise ValueError(f"an id is 1 to {MAX_ID} characters on one line")
    return text


def identity(who: Who) -> str:
    """What two requests for the same sitting share."""
    return json.dumps({k: v for k, v in who.items() if k != "covariates"}, sort_keys=True)


def session_id(key: str) -> str:
    """An unguessable id that is also an XML name."""
    return "s" + hashlib.sha256(key.encode()).hexdigest()[:31]


class Sittings:
    EVENTS = ("start", "item", "answer", "skip", "code", "end")

    def __init__(self, engine: Any, log: Log) -> None:
        self._engine, self._log = engine, log
        self._by_id: dict[str, Sitting] = {}
        self._by_identity: dict[str, Sitting] = {}

    def __iter__(self) -> Iterator[Sitting]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def get(self, id_: str) -> Sitting:
        if id_ not in self._by_id:
            raise Unknown("no such session.", "session")
        return self._ready(self._by_id[id_])

    def named(self, who: Who) -> Sitting | None:
        """The one sitting of a person, or of a named rater about a ratee."""
        return self._by_identity.get(identity(who))

    def start(self, who: Who, key: str | None = None) -> Sitting:
        """Open a sitting, or find the one that ``who`` or the secret ``key`` opened before."""
        id_ = session_id(key or secrets.token_hex(16))
        if (sitting := self._by_id.get(id_)) is not None:
            if identity(sitting.who) != identity(who):
                raise Conflict("it was used for another session.", "Idempotency-Key")
        else:
            sitting = self.named(who)
        if sitting is None:
            sitting = self._open(id_, who)
            self._log.append("start", id_, who=who)
        elif who.get("covariates") not in (None, sitting.who.get("covariates")):
            raise Conflict("this person's test was started with others.", "covariates")
        return self._ready(sitting)

    def answer(
        self,
        sitting: Sitting,
        item: str,
        score: Code | None,
        seconds: float | None,
        text: str | None = None,
    ) -> None:
        """Answer the pending item. A human-coded one may have no score yet."""
        self.check(item, score, text)
        if item != sitting.item:
            earlier = self._earlier(sitting, item)
            if earlier.skipped or earlier.text != text or score not in (None, earlier.score):
                raise Conflict(f"{quoted(item)} already has another answer.", "score")
            return
        self._change(sitting, "answer", item=item, score=score, seconds=seconds, text=text)

    def skip(self, sitting: Sitting, item: str, seconds: float | None) -> None:
        self._codes(item)
        if item == sitting.item:
            self._change(sitting, "skip", item=item, seconds=seconds)
        elif not self._earlier(sitting, item).skipped:
            raise Conflict(f"{quoted(item)} has been answered.", "item")

    def needs_code(self, sitting: Sitting, item: str, score: Code) -> bool:
        """Whether `code` would change anything. Raises if it would be refused."""
        self.check(item, score)
        earlier = self._earlier(sitting, item)
        if earlier.status != "awaiting" and earlier.score != score:
            raise Conflict(f"{quoted(item)} was skipped, or has another score.", "score")
        return earlier.status == "awaiting"

    def code(self, sitting: Sitting, item: str, score: Code) -> None:
        if self.needs_code(sitting, item, score):
            self._change(sitting, "code", item=item, score=score)

    def end(self, sitting: Sitting) -> None:
        if not sitting.over:
            self._change(sitting, "end")

    def check(self, item: str, score: Code | None, text: str | None = None) -> None:
        """Refuse an answer that the item does not admit."""
        codes, by_hand = self._codes(item), item in self._engine.human_coded
        if text is not None and not by_hand:
            raise Refusal(f"item {quoted(item)} is not human-coded, so it takes none.", "text")
        if score not in codes and not (score is None and by_hand):
            message = f"item {quoted(item)} takes {listed(codes, 12)}, not {quoted(score)}."
            raise Refusal(message, "score")

    def seconds_taken(self, sitting: Sitting) -> float | None:
        """How long the pending item has waited, if that is known."""
        if sitting.shown_at is None or sitting.interrupted:
            return None
        seconds = max(round(time.monotonic() - sitting.shown_at, 3), 0.001)
        return None if seconds > AWAY_SECONDS and self._engine.time_limit is None else seconds

    def seconds_left(self, sitting: Sitting) -> float:
        """What remains of the time limit. Time while the service was down is not counted."""
        engine = self._engine
        if engine.time_limit is None:
            return math.inf
        if sitting.shown_at is None:
            sitting.shown_at = time.monotonic()
        used = sum(
            engine.time_taken(engine.pool.index[answer.item], answer.seconds)
            for answer in sitting.session.answers
        )
        return float(engine.time_limit - used - (time.monotonic() - sitting.shown_at))

    def replay(self, kind: str, id_: str, body: dict[str, Any], will_end: bool) -> None:
        """Apply one of `EVENTS`. A sitting that ends later in the log needs no shadow tests."""
        if kind == "start":
            self._open(id_, body["who"])
        elif kind == "item":
            sitting = self._by_id[id_]
            sitting.session.present(body["item"], replan=not will_end)
            sitting.item = body["item"]
        else:
            self._apply(self._by_id[id_], kind, body)

    def _open(self, id_: str, who: Who) -> Sitting:
        keywords = {key: value for key, value in who.items() if key != "facets"}
        sitting = Sitting(id_, who, self._engine.start(**keywords, **who.get("facets", {})))
        self._by_id[id_] = sitting
        if who.get("rater", "named") is not None:
            self._by_identity[identity(who)] = sitting
        return sitting

    def _apply(self, sitting: Sitting, kind: str, body: dict[str, Any]) -> None:
        session = sitting.session
        match kind:
            case "answer":
                session.answer(body["item"], *map(body.get, ("score", "seconds", "text")))
                sitting.item = None
            case "skip":
                session.skip(body["item"], body.get("seconds"))
                sitting.item = None
            case "code":
                session.code(body["item"], body["score"])
            case "end":
                session.end()
                sitting.item, sitting.over = None, True

    def _change(self, sitting: Sitting, kind: str, **body: Any) -> None:
        with _engine_at_work(sitting):
            self._apply(sitting, kind, body)
        self._log.append(kind, sitting.id, **body)
        self._ready(sitting)

    def _ready(self, sitting: Sitting) -> Sitting:
        """The sitting, with an item pending unless it is over."""
        if not sitting.sound:
            raise RuntimeError("The engine failed in this session. A restart rebuilds it.")
        if sitting.item is None and not sitting.over:
            with _engine_at_work(sitting):
                sitting.item = sitting.session.next_item()
            sitting.over = sitting.item is None
            sitting.shown_at, sitting.interrupted = time.monotonic(), False
            self._log.append("end" if sitting.over else "item", sitting.id, item=sitting.item)
        return sitting

    def _codes(self, item: str) -> tuple[Code, ...]:
        pool = self._engine.pool
        if item not in pool.index:
            raise Refusal(f"the test has no item {quoted(item)}.", "item")
        return tuple(pool.scales[pool.index[item]].codes)

    def _earlier(self, sitting: Sitting, item: str) -> Answer:
        for answer in sitting.session.answers:
            if answer.item == item:
                return answer
        state = "the test is over" if sitting.over else f"{quoted(sitting.item)} is pending"
        raise Conflict(f"{quoted(item)} has not been answered, and {state}.", "item")


@contextmanager
def _engine_at_work(sitting: Sitting) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise  # the engine refuses before it changes anything
    except Exception:
        sitting.sound = False
        raise
