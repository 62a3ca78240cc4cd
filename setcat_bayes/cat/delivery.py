"""The settings that tests and campaigns share: length, stopping, content and exposure."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from setcat_bayes.cat.constraints.blueprint import Label, Rule, read_blueprint
from setcat_bayes.cat.labels import as_text
from setcat_bayes.cat.tables import read_new_items, read_probabilities
from setcat_bayes.settings import Settings


def _as_range(value: Any) -> Any:
    bounds = tuple(value) if isinstance(value, list | tuple) else (value, value)
    texts = [as_text(bound) for bound in bounds]
    if len(bounds) != 2 or not all(text.isdecimal() and len(text) < 10 for text in texts):
        raise ValueError(f"give a whole number, or a minimum and a maximum, not {value!r:.60}")
    if int(texts[0]) > int(texts[1]):
        raise ValueError(f"the minimum {texts[0]} is above the maximum {texts[1]}")
    return int(texts[0]), int(texts[1])


type Range = Annotated[tuple[int, int], BeforeValidator(_as_range)]
type Fraction = Annotated[float, Field(ge=0, le=1)]

EVERY_LEVEL = "*"


class Delivery(Settings):
    """How items are delivered, whatever is being measured. See docs/adaptive-testing.md."""

    length: int | None = Field(None, ge=1)
    min_length: int = Field(1, ge=1)
    target_sd: float | None = Field(None, gt=0)
    min_gain: float | None = Field(None, gt=0)
    time_limit: float | None = Field(None, gt=0)

    first_item: Literal["best", "random", "middling"] = "best"
    top_n: int = Field(1, ge=1)

    quotas: dict[str, dict[Label, Range]] = Field(default_factory=dict)
    shares: dict[str, dict[Label, Fraction]] = Field(default_factory=dict)
    blueprint: tuple[Rule, ...] = ()
    balancing: Literal["shadow", "ccat", "mccat", "mmm", "mpi"] = "shadow"
    units: Range | None = None
    unit_items: Range | None = None

    max_exposure: float | None = Field(None, gt=0, le=1)
    exposure: Literal["eligibility", "sympson-hetter"] = "eligibility"
    exposure_probabilities: dict[Label, Fraction] | None = None
    tuning_tests: int = Field(4000, ge=300, le=1_000_000)

    human_coded: tuple[Label, ...] = ()
    new_items: tuple[dict[str, str], ...] = ()
    calibration_slots: int = Field(0, ge=0)

    seed: int | None = Field(None, ge=0)

    @property
    def stops_early(self) -> bool:
        return (self.target_sd, self.min_gain, self.time_limit) != (None, None, None)

    @property
    def by_units(self) -> bool:
        return self.units is not None or self.unit_items is not None

    @field_validator("quotas", "shares", mode="before")
    @classmethod
    def _spread_over_levels(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return {} if value is None else value
        return {
            attribute: levels if isinstance(levels, Mapping) else {EVERY_LEVEL: levels}
            for attribute, levels in value.items()
        }

    @field_validator("blueprint", mode="before")
    @classmethod
    def _read_blueprint(cls, value: Any) -> Any:
        return () if value is None else read_blueprint(value)

    @field_validator("unit_items", mode="before")
    @classmethod
    def _whole_units(cls, value: Any) -> Any:
        # A unit smaller than the minimum is given whole.
        return 999_999_999 if isinstance(value, str) and value == "all" else value

    @field_validator("exposure_probabilities", mode="before")
    @classmethod
    def _read_probabilities(cls, value: Any) -> Any:
        if isinstance(value, str | Path | pd.DataFrame):
            return read_probabilities(value)
        return {EVERY_LEVEL: value} if isinstance(value, int | float) else value

    @field_validator("new_items", mode="before")
    @classmethod
    def _read_new_items(cls, value: Any) -> Any:
        return () if value is None else read_new_items(value)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        tuned = self.exposure == "sympson-hetter" and self.exposure_probabilities is None
        if tuned and self.max_exposure is None:
            raise ValueError(
                "sympson-hetter needs max_exposure to tune for, or exposure_probabilities"
            )
        if self.new_items and not self.calibration_slots:
            raise ValueError("new_items are given in calibration slots: set calibration_slots")
        if self.unit_items is not None and self.unit_items[1] == 0:
            raise ValueError("unit_items must allow at least one item; units=0 gives no units")
        for attribute, levels in self.shares.items():
            if (total := sum(levels.values())) > 1 + 1e-6:
                raise ValueError(f"the shares of {attribute!r} add up to {total:g}, more than 1")
        return self
