"""What is known before any rating: the bank's populations, and earlier scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.data import Source, pseudonym, read_table
from setcat_bayes.errors import InputError

DRIFT = 0.3  # how far people are expected to move between campaigns, in population SDs
SMALLEST_VARIANCE = 1e-6  # stands for a spread of zero
LARGEST_LOGIT = 50.0


@runtime_checkable
class HasScores(Protocol):
    """A campaign's scores, the result of scoring a file, or a calibration."""

    @property
    def ratees(self) -> Any: ...

    @property
    def raters(self) -> Any: ...


type PriorSource = HasScores | pd.DataFrame | str | Path | None


@dataclass(frozen=True)
class Populations:
    """The bank's spreads as variances, averaged over its posterior."""

    ratee_mean: float
    ratee: float
    rater: float
    interaction: float
    facets: dict[str, float]

    @classmethod
    def of(cls, bank: Bank) -> Self:
        draws = bank.draws or bank.values.map(lambda part: np.asarray(part)[None])

        def variance(sd: Any) -> Any:
            return np.maximum(np.mean(np.square(sd), axis=0), SMALLEST_VARIANCE)

        facets = variance(draws.facet_sd).tolist() if bank.facets else []
        return cls(
            ratee_mean=float(bank.values.mean[0]),
            ratee=max(float(bank.values.covariance[0, 0]), SMALLEST_VARIANCE),
            rater=float(variance(draws.rater_sd)),
            interaction=0.0
            if draws.interaction_sd is None
            else float(variance(draws.interaction_sd)),
            facets=dict(zip(bank.facets, facets, strict=True)),
        )


class EarlierScores:
    """Finds someone's earlier score. Reading a file hides addresses and a campaign does not, so
    either term may know a person by their pseudonym."""

    def __init__(self, scores: Mapping[str, tuple[float, float]]) -> None:
        self._scores = scores
        self._by_pseudonym = {pseudonym(name): score for name, score in scores.items()}

    def __len__(self) -> int:
        return len(self._scores)

    def get(self, name: str) -> tuple[float, float] | None:
        """The mean and SD."""
        if not self._scores:
            return None
        found = self._scores.get(name) or self._by_pseudonym.get(name)
        return found or self._scores.get(pseudonym(name))


@dataclass(frozen=True)
class RatingPriors:
    """Earlier scores on the bank's scale: id to mean and SD."""

    ratees: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    raters: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, (mean, sd) in (*self.ratees.items(), *self.raters.items()):
            if not (abs(mean) <= LARGEST_LOGIT and 0 <= sd <= LARGEST_LOGIT):
                raise InputError(f"The prior of {name!r} must be a score and its SD, in logits.")

    @classmethod
    def read(cls, source: PriorSource) -> "RatingPriors":
        """From scores, a folder that holds ratees.csv and raters.csv, or one of those tables."""
        if source is None:
            return cls()
        if isinstance(source, RatingPriors):
            return source
        tables: list[Any] = [source]
        if isinstance(source, HasScores):
            try:
                tables = [source.ratees, source.raters]
            except AttributeError as error:  # the results of a test
                raise InputError(f"{error} Priors are earlier scores of ratings.") from None
        elif isinstance(source, str | Path) and Path(source).is_dir():
            tables = [Path(source) / "ratees.csv", *Path(source).glob("raters.csv")]
        return cls(**dict(_read_scores(table) for table in tables))


def _read_scores(source: Source) -> tuple[str, dict[str, tuple[float, float]]]:
    """Whose scores a table holds, and those scores. Someone without answers has none."""
    columns = ("ratee", "theta", "theta_sd", "rater", "gamma", "gamma_sd", "n_answers")
    table = read_table(source, optional=columns, name="The table of priors")
    role, mean_name, sd_name = needed = columns[3:6] if table.has("gamma") else columns[:3]
    for name in needed:
        if not table.has(name):
            raise InputError(f"{table.lacks(name)} Priors need {', '.join(needed)}.")
    ids, mean, sd = table.frame[role], table.numbers(mean_name), table.numbers(sd_name)
    scored = ~(np.isnan(mean) & np.isnan(sd))
    if table.has("n_answers"):
        scored &= table.numbers("n_answers") != 0
    for wrong, cause in (
        (ids.isna(), f"the {role} is blank. Fill it in."),
        (ids.duplicated(), f"this {role} has a row already. Keep one."),
        (~(np.abs(mean) <= LARGEST_LOGIT), f"{mean_name} must be a score in logits."),
        (~((sd >= 0) & (sd <= LARGEST_LOGIT)), f"{sd_name} must be from 0 to {LARGEST_LOGIT:g}."),
    ):
        if len(rows := table.rows[scored & np.asarray(wrong)]):
            raise table.error(rows[0], cause)
    pairs = zip(mean[scored].tolist(), sd[scored].tolist(), strict=True)
    return f"{role}s", dict(zip(ids[scored], pairs, strict=True))
