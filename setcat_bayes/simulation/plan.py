"""A study file, checked and crossed into conditions."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field
from pydantic_core import to_json

from setcat_bayes.bank import Bank
from setcat_bayes.cat import AdaptiveSettings
from setcat_bayes.cat.loading import embed_files, read_test
from setcat_bayes.cat.rating.settings import CampaignSettings
from setcat_bayes.errors import InputError
from setcat_bayes.settings import Settings
from setcat_bayes.simulation import ratings, surveys
from setcat_bayes.simulation.banks import ItemPool, RatingPool
from setcat_bayes.simulation.ratings import Classes
from setcat_bayes.simulation.surveys import Sample, Trial

MAX_CONDITIONS = 1_000
MAX_METHODS = 20
MAX_TASKS = 100_000
MAX_ANSWERS = 200_000_000  # sessions × items in the bank, in one replication

type Table = dict[str, Any]


class StudyFile(Settings):
    """The keys of a study file. Its tables are checked later, once per condition."""

    kind: Literal["ratings", "test"] | None = None
    replications: int = Field(10, ge=1)
    seed: int = Field(0, ge=0)
    bank: Any = None  # a path, a `Bank`, or a table of how to generate one
    test: Any = Field(default_factory=dict)  # a test's file, or a table of its keys
    people: Table = Field(default_factory=dict)
    field_trial: Table | None = None
    conditions: Table = Field(default_factory=dict)
    methods: dict[str, Table] = Field(default_factory=dict, max_length=MAX_METHODS)


@dataclass(frozen=True)
class Run:
    """One pass through an engine. Methods that differ only in their scoring share it."""

    settings: Table
    scorings: dict[str, str]  # by method


@dataclass(frozen=True)
class Condition:
    source: str  # how messages name it
    pool: ItemPool | RatingPool | None  # None with the user's own bank
    people: Classes | Sample
    field_trial: Trial | None
    runs: tuple[Run, ...]
    methods: tuple[str, ...]

    def place(self, method: str) -> int:
        return self.methods.index(method)


@dataclass(frozen=True, eq=False)
class Plan:
    bank: Bank | None
    conditions: tuple[Condition, ...]
    levels: pd.DataFrame  # a row per condition, a column per varied key
    replications: int
    seed: int

    @property
    def tasks(self) -> list[tuple[int, int]]:
        """Conditions and replications. A fault in any condition shows in the first round."""
        return [
            (c, r) for r in range(1, self.replications + 1) for c in range(len(self.conditions))
        ]

    @property
    def identity(self) -> str:
        """A digest of all that a task's result depends on. More replications do not change it."""
        conditions = [(c.pool, c.people, c.field_trial, c.runs, c.methods) for c in self.conditions]
        bank = self.bank and self.bank.digest
        return hashlib.sha256(to_json([self.seed, bank, conditions])).hexdigest()


@dataclass(frozen=True)
class _Kind:
    pool: type[ItemPool | RatingPool]
    people: type[Classes | Sample]
    engine: type[Settings]
    scorings: tuple[str, ...]  # the default first
    default_method: str


def make_plan(values: Mapping[str, Any], source: str, folder: Path) -> Plan:
    """Check a study's keys. Paths among them start from ``folder``."""
    if values.get("kind") == "batch":
        raise InputError(f"{source} is a batch. Run it with setcat simulate, or calibrate_batch.")
    study = StudyFile.checked(values, source)
    bank, test = _bank_and_test(study, source, folder)
    kind = _kind(study, bank, source)
    varied = _varied(study.conditions, source)
    count = math.prod(len(levels) for levels in varied.values())
    if count > MAX_CONDITIONS or count * study.replications > MAX_TASKS:
        raise InputError(
            f"{source}: {count:,} conditions × {study.replications:,} replications is over the "
            f"limit of {MAX_CONDITIONS:,} conditions and {MAX_TASKS:,} in all. Split the study."
        )
    crossed = [dict(zip(varied, levels, strict=True)) for levels in product(*varied.values())]
    conditions = [_condition(study, kind, bank, test, row, source, folder) for row in crossed]
    labels = [_labels(levels) for levels in varied.values()]
    levels = pd.DataFrame(list(product(*labels)), columns=[_column(key) for key in varied])
    return Plan(bank, tuple(conditions), levels, study.replications, study.seed)


def _bank_and_test(study: StudyFile, source: str, folder: Path) -> tuple[Bank | None, Table]:
    bank, test = study.bank, study.test
    if isinstance(test, str | Path):
        tests_bank, test = read_test(folder / test)
        test.pop("priors", None)  # they are about real people, whom no study holds
        bank = tests_bank.absolute() if bank is None else bank
    if not isinstance(test, dict) or not isinstance(bank, str | Path | Bank | dict | None):
        raise InputError(f"{source}: bank and test must each be a path in quotes, or a table.")
    if isinstance(bank, str | Path):
        bank = Bank.load(folder / bank)
    return bank if isinstance(bank, Bank) else None, test


def _kind(study: StudyFile, bank: Bank | None, source: str) -> _Kind:
    kind = study.kind if bank is None else "ratings" if bank.is_rating else "test"
    if kind is None:
        raise InputError(
            f'{source}: name your own bank with bank = "path", or have one generated with '
            'kind = "ratings" or kind = "test".'
        )
    if study.kind not in (None, kind):
        raise InputError(f"{source}: kind is {study.kind!r}, but the bank's is {kind!r}.")
    if kind == "test":
        return _Kind(ItemPool, Sample, AdaptiveSettings, surveys.SCORINGS, "adaptive")
    return _Kind(RatingPool, Classes, CampaignSettings, ratings.SCORINGS, "campaign")


def _varied(conditions: Table, source: str) -> dict[str, list[Any]]:
    """The levels of each key. TOML reads ``bank.items`` as a table within the table."""
    varied: Table = {}
    for key, value in conditions.items():
        nested = key in ("bank", "field_trial") and isinstance(value, dict)
        varied |= {f"{key}.{inner}": value[inner] for inner in value} if nested else {key: value}
    for key, levels in varied.items():
        if not isinstance(levels, list | tuple | range) or not levels:
            raise InputError(f"{source}: conditions.{key} must list its levels, such as [5, 10].")
        if len(levels) > MAX_CONDITIONS or len(set(_labels(levels))) < len(levels):
            raise InputError(
                f"{source}: conditions.{key} needs distinct levels, at most {MAX_CONDITIONS:,}."
            )
    return varied


def _labels(levels: Sequence[Any]) -> list[Any]:
    if all(isinstance(level, Real) and not isinstance(level, bool) for level in levels):
        return list(levels)
    return [
        level if isinstance(level, str) else to_json(level, fallback=str).decode()
        for level in levels
    ]


def _column(key: str) -> str:
    """The results' own column ``method`` names a table of ``[methods]``."""
    return "test.method" if key == "method" else key


def _condition(
    study: StudyFile,
    kind: _Kind,
    bank: Bank | None,
    test: Table,
    levels: Table,
    source: str,
    folder: Path,
) -> Condition:
    if levels:
        source += " (" + ", ".join(f"{key} = {level!r}" for key, level in levels.items()) + ")"
    parts: dict[str, Table] = {"bank": {}, "field_trial": {}, "people": {}, "test": {}}
    for key, level in levels.items():
        part, _, name = key.partition(".")
        if part not in ("bank", "field_trial") or not name:
            part, name = "people" if key in kind.people.model_fields else "test", key
        parts[part][name] = level

    pool, trial = None, None
    if bank is None:
        pool = kind.pool.checked((study.bank or {}) | parts["bank"], f"{source}, [bank]")
    elif parts["bank"]:
        raise InputError(f"{source}: only a generated bank can vary between conditions.")
    people = kind.people.checked(study.people | parts["people"], f"{source}, [people]")
    if study.field_trial is not None or parts["field_trial"]:
        trial_keys = (study.field_trial or {}) | parts["field_trial"]
        trial = Trial.checked(trial_keys, f"{source}, [field_trial]")
        _check_trial(trial, people, source)
    n_items = pool.items if pool else len(bank.items) if bank else 0
    if (people.sessions + (trial.persons if trial else 0)) * n_items > MAX_ANSWERS:
        raise InputError(
            f"{source}: sessions × items in the bank is over the limit of {MAX_ANSWERS:,} for one "
            "replication. Use fewer people and more replications."
        )
    methods = study.methods or {kind.default_method: {}}
    runs = _runs(kind, methods, test, parts["test"], source, folder)
    return Condition(source, pool, people, trial, runs, tuple(methods))


def _check_trial(trial: Trial, people: Classes | Sample, source: str) -> None:
    if isinstance(people, Classes):
        raise InputError(f"{source}: only a study of a test can have a [field_trial].")
    if trial.recalibrate and people.proficiency != "population":
        raise InputError(
            f"{source}: recalibrate takes both samples from one population, so it cannot go with "
            "a fixed proficiency. Remove one of the two."
        )


def _runs(
    kind: _Kind, methods: dict[str, Table], test: Table, varied: Table, source: str, folder: Path
) -> tuple[Run, ...]:
    runs: dict[bytes, Run] = {}
    for method, own in methods.items():
        where = f"{source}, method {method!r}"
        if clash := own.keys() & varied.keys():
            raise InputError(f"{where}: {min(clash)} is also in [conditions]. Keep one of them.")
        if "seed" in own | varied:
            raise InputError(f"{where}: give seed once, at the top of the study.")
        if "priors" in test | own | varied:
            raise InputError(f"{where}: synthetic people have no earlier scores. Remove priors.")
        settings = embed_files(test | varied | own, folder)
        scoring = settings.pop("scoring", kind.scorings[0])
        if scoring not in kind.scorings:
            choices = " or ".join(map(repr, kind.scorings))
            raise InputError(f"{where}: scoring must be {choices}, got {scoring!r}.")
        checked = kind.engine.checked(settings, where)
        given = {key: value for key, value in checked if key in settings}
        runs.setdefault(to_json(checked), Run(given, {})).scorings[method] = scoring
    return tuple(runs.values())
