"""What tests and campaigns share: the pool, the selector, the sessions and their export."""

import math
import secrets
import warnings
from abc import ABC, abstractmethod
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.chance import Chance
from setcat_bayes.cat.delivery import Delivery
from setcat_bayes.cat.pool import Pool
from setcat_bayes.cat.progress import Mask
from setcat_bayes.cat.saving import read_state, write_state
from setcat_bayes.cat.selection import Selector
from setcat_bayes.cat.session import Session
from setcat_bayes.cat.stopping import Stopping
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, mean_step_logits

MIDDLING_SHARE = 0.2


class Engine[S: Session](ABC):
    """Not safe for threads: make the calls on one engine and its sessions one at a time."""

    kind: ClassVar[str]
    default_length: ClassVar[int]
    id_columns: tuple[str, ...]

    def __init__(self, bank: Bank, settings: Delivery) -> None:
        self.bank = bank
        self.pool = Pool(bank, settings.new_items)
        self.length = settings.length or min(self.default_length, len(bank.items))
        self.seed = secrets.randbits(53) if settings.seed is None else settings.seed
        self.time_limit = settings.time_limit
        self.settings: Any = settings.model_copy(update={"length": self.length, "seed": self.seed})
        self.sessions: list[S] = []
        self._check_lengths()
        self.pool.indices(settings.human_coded, "human_coded")
        self.human_coded = frozenset(settings.human_coded)
        if settings.exposure == "sympson-hetter" and settings.exposure_probabilities is None:
            self.settings = self.settings.model_copy(
                update={"exposure_probabilities": self._tuned_probabilities()}
            )
        self.chance = Chance(self.seed)
        self.stopping = Stopping(
            self.length,
            settings.min_length,
            settings.time_limit,
            settings.target_sd,
            settings.min_gain,
        )
        self.selector = Selector(self.pool, self.settings, self.chance)
        for caution in self.selector.cautions():
            warnings.warn(caution, stacklevel=3)
        # From this step on, the best open item is simply taken.
        self.plain_from = (
            int(settings.first_item != "best")
            if self.selector.is_plain and settings.min_gain is None
            else len(self.pool)
        )

    @abstractmethod
    def _restore_session(self, state: Any) -> S:
        """A session with the belief that its ``_state`` gave; the caller refills the answers."""

    @abstractmethod
    def _rehearse(self, rng: np.random.Generator) -> None:
        """Run one session with a simulated respondent."""

    def _state(self) -> Any:
        return None

    def _restore(self, state: Any) -> None:  # noqa: B027
        """Take back what `_state` gave, before any session is restored."""

    def _open(self, session: S) -> S:
        self.sessions.append(session)
        return session

    def _session_ids(self) -> list[tuple[str | None, ...]]:
        return [session._ids() for session in self.sessions]

    def responses(self, *, unscored: bool = False) -> pd.DataFrame:
        """The answers in the long form that calibration reads.

        ``unscored=True`` adds the skipped answers and those that await a code, with the columns
        ``status`` and ``text``.
        """
        sessions = self.sessions
        counts = np.array([len(session._scores) for session in sessions], dtype=np.int64)
        ids = pd.DataFrame(self._session_ids(), columns=list(self.id_columns), dtype="str")
        table = ids.take(np.arange(len(sessions)).repeat(counts)).reset_index(drop=True)
        items = chain.from_iterable(s._items[: len(s._scores)] for s in sessions)
        table["item"] = pd.array(self.pool.items, dtype="str").take(np.fromiter(items, np.int64))
        table["score"] = pd.Series([score for s in sessions for score in s._scores], dtype=object)
        table["position"] = np.arange(len(table)) - (counts.cumsum() - counts).repeat(counts) + 1
        table["seconds"] = np.array([t for s in sessions for t in s._seconds], dtype=np.float64)
        if unscored:
            answers = [answer for session in sessions for answer in session.answers]
            table["status"] = pd.array([answer.status for answer in answers], dtype="str")
            table["text"] = pd.array([answer.text for answer in answers], dtype="str")
            return table
        table = table[table["score"].notna()].reset_index(drop=True)
        return table.assign(score=table["score"].infer_objects())

    def exposure(self) -> pd.DataFrame:
        """How often each item was shown: ``rate`` is its share of the sessions that saw any."""
        shown = np.fromiter(chain.from_iterable(s._items for s in self.sessions), np.int64)
        count = np.bincount(shown, minlength=len(self.pool))
        begun = sum(1 for session in self.sessions if session._items)
        return pd.DataFrame(
            {"item": self.pool.items, "count": count, "rate": count / max(begun, 1)}
        )

    def audit(self) -> pd.DataFrame:
        """One row for each rule that a finished session breaks. Only one cut short can."""
        rows = [
            (*ids, str(session.stop_reason), *breach)
            for session, ids in zip(self.sessions, self._session_ids(), strict=True)
            if session.finished
            for breach in self.selector.constraints.breaches(session._items[: len(session._scores)])
        ]
        columns = [*self.id_columns, "stop_reason", "rule", "value", "min", "max"]
        return pd.DataFrame(rows, columns=columns)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the settings and every session, open ones included, for `load`."""
        state = {
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
            "engine": self._state(),
            "selector": self.selector.state(),
            "sessions": [session._record() for session in self.sessions],
        }
        write_state(path, self.kind, self.bank, state, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | Path, bank: Bank) -> Self:
        """Resume exactly where `save` left off, with the same bank."""
        state = read_state(path, cls.kind, bank)
        engine = cls(bank, **state["settings"])
        engine._restore(state["engine"])
        engine.selector.restore(state["selector"])
        for record in state["sessions"]:
            session = engine._restore_session(record["belief"])
            session._refill(record)
            engine.sessions.append(session)
        return engine

    def middling(self, theta: Floats) -> Mask:
        """The fifth of the bank's items whose difficulty is nearest to ``theta``."""
        values = self.bank.values
        logit = values.slopes @ theta + mean_step_logits(values.intercepts, self.bank.n_categories)
        distance = np.abs(logit) / np.maximum(np.linalg.norm(values.slopes, axis=1), 1e-9)
        return distance <= np.sort(distance)[math.ceil(MIDDLING_SHARE * len(logit)) - 1]

    def time_taken(self, item: int, seconds: float | None) -> float:
        """What an answer costs of the time limit: the item's usual time if none was reported."""
        if seconds is not None:
            return seconds
        expected = self.pool.expected_seconds
        return 0.0 if expected is None else float(expected[item])

    def _check_lengths(self) -> None:
        settings, size = self.settings, len(self.bank.items)
        if self.length > size:
            raise InputError(f"length is {self.length}, but the bank has only {size} items.")
        if settings.min_length > self.length:
            raise InputError(f"min_length {settings.min_length} is above length {self.length}.")
        if settings.calibration_slots > self.length:
            raise InputError(
                f"calibration_slots {settings.calibration_slots} is above length {self.length}."
            )

    def _tuned_probabilities(self) -> dict[str, float]:
        rng = np.random.default_rng([self.seed, 1])
        settings: dict[str, Any] = dict(self.settings)
        settings.update(max_exposure=None, exposure_probabilities=1.0)
        settings.update(seed=int(rng.integers(2**53)))
        with warnings.catch_warnings(action="ignore"):
            twin = type(self)(self.bank, **settings)
        assert twin.selector.exposure is not None
        tuned = twin.selector.exposure.tune(
            partial(twin._rehearse, rng), self.settings.max_exposure, self.settings.tuning_tests
        )
        return dict(zip(self.pool.items, tuned.tolist(), strict=True))
