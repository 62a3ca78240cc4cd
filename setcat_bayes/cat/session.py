"""One sitting: the pending item, the answers so far, and the rules for changing them."""

from abc import ABC, abstractmethod
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from setcat_bayes.cat.chance import Purpose
from setcat_bayes.cat.progress import Progress, Standing
from setcat_bayes.cat.ranking import best_open
from setcat_bayes.cat.stopping import StopReason
from setcat_bayes.data.scale import Code
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats

if TYPE_CHECKING:
    from setcat_bayes.cat.engine import Engine


class WrongItemError(InputError):
    """An answer came for an item that is not the pending one."""


class Answer(NamedTuple):
    item: str
    score: Code | None  # in the bank's own codes; None if skipped or not yet coded
    seconds: float | None
    position: int  # from 1
    status: Literal["answered", "skipped", "awaiting"]
    text: str | None = None  # what was written for a human-coded item

    @property
    def skipped(self) -> bool:
        return self.status == "skipped"


class Estimate(NamedTuple):
    """Arrays in the order of ``bank.dimensions``."""

    mean: Floats
    sd: Floats
    covariance: Floats


class Session(ABC):
    """A call that is refused raises `InputError` and changes nothing.

    A subclass holds the belief about the respondent and scores the items; the engine's selector
    chooses among them.
    """

    __slots__ = (
        "_elapsed",
        "_engine",
        "_items",
        "_pending",
        "_precise",
        "_progress",
        "_scores",
        "_seconds",
        "_written",
        "stop_reason",
    )

    def __init__(self, engine: "Engine[Any]") -> None:
        self._engine: Any = engine
        self._items: list[int] = []  # the pending item is the last
        self._scores: list[Code | None] = []
        self._seconds: list[float | None] = []
        self._written: dict[int, str | None] | None = None  # by step, for human-coded answers
        self._pending: str | None = None
        self._elapsed = 0.0
        self._precise = False
        self._progress = Progress(len(engine.sessions), self._items, engine.selector.start.copy())
        self.stop_reason: StopReason | None = None

    @abstractmethod
    def _item_scores(self) -> Floats:
        """One score of at least 0 per item of the bank; higher is better."""

    @abstractmethod
    def _learn(self, item: int, category: int, position: int) -> None:
        """Take in a scored answer to an item of the bank."""

    @abstractmethod
    def _sd(self) -> float:
        """The posterior SD that ``target_sd`` is about."""

    @abstractmethod
    def _gain(self, item: int) -> float:
        """The expected fall in posterior SD from an answer to ``item``."""

    @abstractmethod
    def _ids(self) -> tuple[str | None, ...]:
        """The values of the engine's ``id_columns``."""

    @abstractmethod
    def _state(self) -> Any:
        """What the engine's ``_restore_session`` needs, as JSON data."""

    @property
    @abstractmethod
    def estimate(self) -> Any:
        """The posterior so far, with the arrays ``mean`` and ``sd``."""

    def _best_item(self, standing: Standing) -> int:
        """The choice when nothing constrains it."""
        return best_open(self._item_scores(), standing)

    def _prior_mean(self) -> Floats:
        """Where ``first_item="middling"`` aims."""
        return self._engine.bank.values.mean

    def _close(self) -> None:  # noqa: B027
        """Called once, when the session finishes."""

    @property
    def number(self) -> int:
        """The session's place in the engine's ``sessions``."""
        return self._progress.number

    @property
    def pending(self) -> str | None:
        """The item that awaits an answer, if `next_item` has chosen one."""
        return self._pending

    @property
    def finished(self) -> bool:
        return self.stop_reason is not None

    @property
    def answers(self) -> list[Answer]:
        ids, written = self._engine.pool.items, self._written or {}
        return [
            Answer(
                ids[item],
                score,
                seconds,
                step + 1,
                "answered" if score is not None else "awaiting" if step in written else "skipped",
                written.get(step),
            )
            for step, (item, score, seconds) in enumerate(
                zip(self._items, self._scores, self._seconds, strict=False)
            )
        ]

    def is_human_coded(self, item: str) -> bool:
        """Whether the item's score may come later, by `code`."""
        return item in self._engine.human_coded

    def next_item(self) -> str | None:
        """The item to show, the same until it is answered or skipped; None when it is over."""
        if self._pending is None and self.stop_reason is None:
            engine = self._engine
            choice: int | StopReason
            if len(self._items) >= engine.plain_from:
                choice = self._best_item(self._progress.standing)
            else:
                choice = self._choose()
                if isinstance(choice, StopReason):
                    self._stop(choice)
                    return None
            engine.selector.give(self._progress, choice)
            self._pending = engine.pool.items[choice]
        return self._pending

    def present(self, item: str, *, replan: bool = True) -> None:
        """Make ``item`` the pending one, whatever the criterion says: for replaying a log.

        ``replan=False`` saves assembling the shadow test, if the session will choose no more items.
        """
        engine = self._engine
        if item == self._pending:
            return
        if self._pending is not None:
            raise WrongItemError(f"Item {self._pending!r} is pending. Answer or skip it first.")
        index = int(engine.pool.indices([item], "present")[0])
        if index in self._items:
            raise WrongItemError(f"Item {item!r} has been given already.")
        if self.finished:
            self.stop_reason = None
            engine.selector.reopen(self._progress)
        elif replan and engine.selector.remembers:
            self._choose()
        else:
            engine.selector.prepare(self._progress)
        engine.selector.force(self._progress, index)
        self._pending = item

    def answer(
        self, item: str, score: Code | None, seconds: float | None = None, text: str | None = None
    ) -> None:
        """Answer the pending item. A human-coded one takes None now, and its score by `code`."""
        if item != self._pending or item is None:
            raise self._wrong_item(item)
        if seconds is not None:
            seconds = _checked_seconds(seconds)
        index, step, pool = self._items[-1], len(self._scores), self._engine.pool
        if text is not None or score is None:
            self._check_written(item, text)
        if score is not None:
            try:
                score, category = pool.meanings[index][score]
            except (KeyError, TypeError):
                raise self._wrong_score(index, score) from None
        if text is not None or score is None:
            self._written = (self._written or {}) | {step: text}
        self._scores.append(score)
        if score is not None and index < pool.n_calibrated:
            self._learn(index, category, step + 1)
        self._advance(seconds)

    def skip(self, item: str, seconds: float | None = None) -> None:
        """Pass over the pending item. It counts towards the length and the blueprint."""
        if item != self._pending or item is None:
            raise self._wrong_item(item)
        if seconds is not None:
            seconds = _checked_seconds(seconds)
        self._scores.append(None)
        self._advance(seconds)

    def code(self, item: str, score: Code) -> None:
        """Score a human-coded answer, during the session or after it."""
        pool = self._engine.pool
        awaiting = {a.item: a.position for a in self.answers if a.status == "awaiting"}
        if not isinstance(item, str) or item not in awaiting:
            raise WrongItemError(
                f"Item {item!r} does not await a code. Awaiting: {', '.join(awaiting) or 'none'}."
            )
        index, position = pool.index[item], awaiting[item]
        try:
            score, category = pool.meanings[index][score]
        except (KeyError, TypeError):
            raise self._wrong_score(index, score) from None
        self._scores[position - 1] = score
        if index < pool.n_calibrated:
            self._learn(index, category, position)

    def end(self) -> None:
        """Finish now. A pending item was seen, so it counts as exposed, but it is no answer."""
        if self.stop_reason is None:
            self._pending = None
            self._stop(StopReason.ENDED)

    def _random_scores(self) -> Floats:
        engine = self._engine
        size = engine.pool.n_calibrated
        return engine.chance.uniform(self.number, len(self._items), Purpose.SCORES, size)

    def _choose(self) -> int | StopReason:
        engine, progress, step = self._engine, self._progress, len(self._items)
        selector, stopping, opening = engine.selector, engine.stopping, engine.settings.first_item
        selector.prepare(progress)
        if step or opening == "best":
            scores = self._item_scores()
        else:
            scores = self._random_scores()
            if opening == "middling":
                # Far enough apart that a shadow test never trades one for a lucky other.
                scores = scores + 2.0 * engine.middling(self._prior_mean())
        if selector.is_plain:
            item = best_open(scores, progress.standing)
        else:
            item = selector.choose(progress, scores, hurry=self._precise)
        if item < 0:
            return StopReason.BLUEPRINT
        if (
            stopping.min_gain is not None
            and step >= stopping.min_length
            and not (progress.slots and item in progress.slots)
            and self._gain(item) < stopping.min_gain
        ):
            if selector.satisfied(progress):
                return StopReason.GAIN
            return selector.choose(progress, self._item_scores(), hurry=True)
        return item

    def _advance(self, seconds: float | None) -> None:
        engine, n_items = self._engine, len(self._scores)
        stopping = engine.stopping
        self._seconds.append(seconds)
        self._pending = None
        if stopping.time_limit is not None:
            self._elapsed += engine.time_taken(self._items[-1], seconds)
        if (reason := stopping.hard_stop(n_items, self._elapsed)) is not None:
            self._stop(reason)
        elif stopping.target_sd is not None and n_items >= stopping.min_length:
            self._precise = bool(self._sd() <= stopping.target_sd)
            if self._precise and engine.selector.satisfied(self._progress):
                self._stop(StopReason.PRECISION)

    def _stop(self, reason: StopReason) -> None:
        self.stop_reason = reason
        self._engine.selector.finish(self._progress)
        self._close()

    def _check_written(self, item: str, text: str | None) -> None:
        if not self.is_human_coded(item):
            raise InputError(
                f"Item {item!r} is not human-coded, so it takes a score and no text. "
                "Skip it to leave it unanswered."
            )
        if text is not None and not isinstance(text, str):
            raise InputError(f"text must be text, got {text!r:.60}.")

    def _wrong_item(self, item: object) -> WrongItemError:
        if self._pending is not None:
            return WrongItemError(f"The pending item is {self._pending!r}, not {item!r:.60}.")
        if self.finished:
            return WrongItemError(f"The test is over, so item {item!r:.60} cannot be answered.")
        return WrongItemError(f"Item {item!r:.60} is not pending. Call next_item() first.")

    def _wrong_score(self, item: int, score: object) -> InputError:
        pool = self._engine.pool
        codes = ", ".join(map(repr, pool.scales[item].codes))
        return InputError(
            f"Item {pool.items[item]!r} has no score {score!r:.60}. Its scores are {codes}."
        )

    def _record(self) -> dict[str, Any]:
        """The session as JSON data. Parts that are empty are left out."""
        record = {
            "pending": self._pending,
            "seconds": self._seconds if any(s is not None for s in self._seconds) else None,
            "written": self._written and list(self._written.items()),
            "elapsed": self._elapsed,
            "precise": self._precise,
            "stop": self.stop_reason,
        }
        always = {"scores": self._scores, "belief": self._state()} | self._progress.state()
        return always | {key: value for key, value in record.items() if value}

    def _refill(self, record: dict[str, Any]) -> None:
        self._progress = Progress.restored(self.number, record)
        self._items, self._scores = self._progress.given, record["scores"]
        self._seconds = record.get("seconds", [None] * len(self._scores))
        self._written = dict(record["written"]) if "written" in record else None
        self._pending = record.get("pending")
        self._elapsed, self._precise = record.get("elapsed", 0.0), record.get("precise", False)
        self.stop_reason = StopReason(record["stop"]) if "stop" in record else None


def _checked_seconds(seconds: Any) -> float:
    is_number = type(seconds) is float or (
        isinstance(seconds, Real) and not isinstance(seconds, bool)
    )
    if not (is_number and 0 <= seconds < 1e12):
        raise InputError(
            f"seconds must be a number of at least 0, or None if unknown; got {seconds!r:.60}."
        )
    return float(seconds)
