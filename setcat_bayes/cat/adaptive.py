"""Multidimensional adaptive tests of ability."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.cat.belief import update_mode, update_moments
from setcat_bayes.cat.criteria import CRITERIA, SD_GAIN, parameter_covariances, score_items
from setcat_bayes.cat.delivery import Delivery
from setcat_bayes.cat.engine import Engine
from setcat_bayes.cat.labels import as_text
from setcat_bayes.cat.pace import TimeCosts
from setcat_bayes.cat.respondents import Respondent, draw_abilities
from setcat_bayes.cat.session import Estimate, Session
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.scoring.arrays import Items
from setcat_bayes.scoring.persons import Scorer
from setcat_bayes.scoring.priors import Backgrounds

type Covariates = dict[str, Any] | None


class AdaptiveSettings(Delivery):
    criterion: Literal["d-optimal", "a-optimal", "kl", "mutual-information", "random"] = "d-optimal"
    estimator: Literal["map", "eap"] = "map"
    per_time: bool = False
    bank_uncertainty: bool = True


class AdaptiveSession(Session):
    """One person's sitting of an `AdaptiveTest`."""

    __slots__ = (
        "_answers",
        "_background",
        "_belief",
        "_effects",
        "_n_scored",
        "_prior",
        "_testlets",
        "covariates",
        "person",
    )
    _engine: "AdaptiveTest"

    def __init__(self, test: "AdaptiveTest", person: str, covariates: Covariates) -> None:
        super().__init__(test)
        self.person, self.covariates = person, covariates
        self._background, self._prior = test._no_background, test._prior
        if covariates:
            self._background = test._mean_scorer.background(covariates)
            mean, covariance = self._background.moments(test.bank.values)
            self._prior = np.vstack([mean, covariance[0]])
        self._belief = self._prior.copy()
        self._testlets, self._effects = test._no_effects
        self._answers, self._n_scored = np.empty((3, test.length), dtype=np.int64), 0

    @property
    def estimate(self) -> Estimate:
        """The estimate from all answers scored so far, and its uncertainty."""
        return self._engine._estimate(*self._evidence())

    def _evidence(self) -> tuple[Indices, Floats, Backgrounds]:
        return self._answers[:, : self._n_scored], self._belief.copy(), self._background

    def _item_scores(self) -> Floats:
        test = self._engine
        if test._criterion is None:
            return self._random_scores()
        scores = self._scores_by(test._criterion)
        if test._time_costs is not None:
            scores /= test._time_costs.costs(self._items, self._seconds, self._elapsed)
        return scores

    def _scores_by(self, criterion: int) -> Floats:
        test = self._engine
        return score_items(
            criterion,
            test._arrays,
            test._doubts,
            len(self._items) + 1 - test._centre,
            self._belief,
            self._testlets,
            self._effects,
            self._progress.standing,
        )

    def _learn(self, item: int, category: int, position: int) -> None:
        test, answers, n = self._engine, self._answers, self._n_scored
        if n == answers.shape[1]:  # only a replayed log goes past the length
            answers = self._answers = np.pad(answers, ((0, 0), (0, test.length)))
        answers[0, n], answers[1, n], answers[2, n] = item, category, position
        self._n_scored = n + 1
        self._testlets, self._effects = test._update(
            test._arrays, test._centre, answers, n + 1, self._prior, self._belief
        )

    def _sd(self) -> float:
        return float(self.estimate.sd.max())

    def _gain(self, item: int) -> float:
        return float(self._scores_by(SD_GAIN)[item])

    def _prior_mean(self) -> Floats:
        return self._prior[0]

    def _ids(self) -> tuple[str]:
        return (self.person,)

    def _state(self) -> dict[str, Any]:
        return {
            "person": self.person,
            "covariates": self.covariates,
            "answers": self._answers[:, : self._n_scored].tolist(),
            "belief": self._belief.tolist(),
            "testlets": self._testlets.tolist(),
            "effects": self._effects.tolist(),
        }


class AdaptiveTest(Engine[AdaptiveSession]):
    """An adaptive test on a calibrated bank; by default Segall's Bayesian D-optimal one with MAP.

    The keywords are the fields of `AdaptiveSettings`, described in docs/adaptive-testing.md::

        test = AdaptiveTest(bank, length=30, quotas={"theme": 10}, max_exposure=0.4, seed=1)
        session = test.start("p1")
        while (item := session.next_item()) is not None:
            session.answer(item, score)
        session.estimate.mean, session.estimate.sd
    """

    kind = "adaptive-test"
    default_length = 30
    id_columns = ("person",)
    settings: AdaptiveSettings

    def __init__(self, /, bank: Bank, length: int | None = None, **settings: Any) -> None:
        if not isinstance(bank, Bank):
            raise InputError(f"AdaptiveTest needs a Bank, such as Bank.load(path): {bank!r:.60}.")
        if bank.is_rating:
            raise InputError("This bank is a rating model's. Run it with RatingCampaign.")
        checked = AdaptiveSettings.checked(settings | {"length": length}, "AdaptiveTest")
        super().__init__(bank, checked)
        self._scored_bank = bank if checked.bank_uncertainty else replace(bank, draws=None)
        self._arrays, self._centre = Items.of(bank, bank.values), float(bank.position_centre)
        self._doubts = parameter_covariances(self._scored_bank)
        self._prior = np.vstack(bank.prior_for())
        self._no_background = Backgrounds.of(bank, None, 1)
        self._no_effects = np.zeros(0, dtype=np.int64), np.zeros((0, len(bank.dimensions) + 2))
        self._criterion = CRITERIA.get(checked.criterion)
        self._update = update_mode if checked.estimator == "map" else update_moments
        self._time_costs = (
            TimeCosts(self.pool, self.length, self.time_limit) if checked.per_time else None
        )

    def start(
        self, person: str | int | None = None, covariates: Mapping[str, Any] | None = None
    ) -> AdaptiveSession:
        """Open a new sitting. ``covariates`` give a personal prior by the bank's regression."""
        name = f"session-{len(self.sessions) + 1}" if person is None else as_text(person)
        if not name:
            raise InputError("The person's id is blank. Give one, or None to have one made.")
        return self._open(AdaptiveSession(self, name, self._checked_covariates(covariates)))

    def scores(self) -> pd.DataFrame:
        """Every session's `AdaptiveSession.estimate`, in the columns of persons.csv."""
        return self.scorer()()

    def scorer(self) -> Callable[[], pd.DataFrame]:
        """`scores` as of now, as a function that another thread may call while sessions go on."""
        people = [person for (person,) in self._session_ids()]
        evidence = [session._evidence() for session in self.sessions]
        reasons = [str(session.stop_reason or "") for session in self.sessions]
        flags = [_flags(session) for session in self.sessions]

        def table() -> pd.DataFrame:
            estimates = [self._estimate(*parts) for parts in evidence]
            columns: dict[str, Any] = {"person": pd.array(people, dtype="str")}
            for d, name in enumerate(self.bank.dimensions):
                columns[name] = np.array([estimate.mean[d] for estimate in estimates])
                columns[f"{name}_sd"] = np.array([estimate.sd[d] for estimate in estimates])
            columns["n_answers"] = [answers.shape[1] for answers, _, _ in evidence]
            return pd.DataFrame(columns | {"stop_reason": reasons, "flags": flags})

        return table

    def _estimate(self, answers: Indices, belief: Floats, background: Backgrounds) -> Estimate:
        evidence = answers[0], answers[1], answers[2], background
        mean, covariance = belief[0], belief[1:]
        is_mode = self.settings.estimator == "map"
        if is_mode and self.bank.values.guessing.any():
            # There may be two modes, and the one followed so far need not be the weightier.
            mean, covariance = self._mode_scorer.moments(*evidence)
        if not is_mode:
            mean, covariance = self._mean_scorer.moments(*evidence)
        elif self._scored_bank.draws is not None:
            centre, spread = self._mean_scorer.moments(*evidence)
            covariance = spread + np.outer(centre - mean, centre - mean)
        return Estimate(mean, np.sqrt(covariance.diagonal()), covariance)

    @cached_property
    def _mean_scorer(self) -> Scorer:
        return Scorer(self._scored_bank, "eap")

    @cached_property
    def _mode_scorer(self) -> Scorer:
        return Scorer(self._scored_bank, "map")

    def _checked_covariates(self, covariates: Mapping[str, Any] | None) -> Covariates:
        if covariates is None or len(covariates) == 0:
            return None
        if self.bank.regression is None:
            raise InputError(
                "The bank has no latent regression, so it cannot use covariates. "
                "Calibrate with them, or leave them out."
            )
        columns = self.bank.regression.columns
        if missing := [column for column in columns if column not in covariates]:
            raise InputError(
                f"covariates lack {missing[0]!r}. Give {', '.join(columns)}; None if unknown."
            )
        return {column: _plain(covariates[column]) for column in columns}

    def _session_ids(self) -> list[tuple[str | None, ...]]:
        """A person's further sittings are told apart, so that calibration can read them."""
        names = [session.person for session in self.sessions]
        taken = set(names)
        sittings: dict[str, int] = {}
        # Sittings with answers are numbered first: an empty one never takes a person's own id.
        for place in sorted(range(len(names)), key=lambda n: not self.sessions[n]._scores):
            person = names[place]
            sittings[person] = sittings.get(person, 0) + 1
            if sittings[person] > 1:
                while (name := f"{person} (sitting {sittings[person]})") in taken:
                    sittings[person] += 1
                names[place] = name
        return [(name,) for name in names]

    def _restore_session(self, state: dict[str, Any]) -> AdaptiveSession:
        session = AdaptiveSession(self, state["person"], state["covariates"])
        answers = np.array(state["answers"], dtype=np.int64)
        session._n_scored = answers.shape[1]
        session._answers = np.pad(answers, ((0, 0), (0, max(self.length - answers.shape[1], 0))))
        session._belief = np.array(state["belief"])
        session._testlets = np.array(state["testlets"], dtype=np.int64)
        session._effects = np.array(state["effects"]).reshape(-1, len(self.bank.dimensions) + 2)
        return session

    def _rehearse(self, rng: np.random.Generator) -> None:
        Respondent(self.bank, draw_abilities(self.bank, 1, rng)[0], rng).take(self.start())


def _flags(session: AdaptiveSession) -> str:
    awaiting = any(session._scores[step] is None for step in session._written or ())
    words = {"no_answers": not session._n_scored, "awaiting_codes": awaiting}
    return " ".join(word for word, applies in words.items() if applies)


def _plain(value: Any) -> Any:
    """A covariate as JSON can hold it."""
    if not pd.api.types.is_scalar(value):
        raise InputError(f"A covariate is one number or label, not {value!r:.60}.")
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)
