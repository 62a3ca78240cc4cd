"""A blueprint's rules, and reading them from a table, a TOML file or a list."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from setcat_bayes.cat.constraints.conditions import Clause, parse_condition
from setcat_bayes.cat.labels import as_text
from setcat_bayes.cat.tables import read_rows
from setcat_bayes.errors import InputError
from setcat_bayes.settings import Settings, read_toml

MAX_RULES = 5000

type Label = Annotated[
    str, BeforeValidator(lambda v: v if isinstance(v, list | tuple | dict) else as_text(v))
]

# Any other strange column may be a misspelt one, and is refused.
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_BOUNDED = ("count", "share", "sum", "mean")


class Rule(Settings):
    """One rule about the items that match ``where`` and ``items``; about all, if neither is set.

    With ``each`` it holds separately for every level of those attributes, crossed.
    """

    type: Literal["count", "share", "sum", "mean", "enemies", "together", "require", "exclude"]
    where: str | dict[str, tuple[Label, ...]] | None = None
    items: tuple[Label, ...] = ()
    each: tuple[str, ...] = ()
    of: str | None = None
    min: float | None = Field(None, ge=-1e9, le=1e9)
    max: float | None = Field(None, ge=-1e9, le=1e9)
    name: Label | None = None  # what messages call the rule

    def clauses(self) -> list[Clause]:
        if isinstance(self.where, str):
            clauses = parse_condition(self.where)
        else:
            clauses = [Clause(key, "=", values) for key, values in (self.where or {}).items()]
        return [*clauses, Clause("item", "=", self.items)] if self.items else clauses

    @field_validator("type", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("where", mode="before")
    @classmethod
    def _one_or_more_labels(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        return {key: v if isinstance(v, list | tuple) else [v] for key, v in value.items()}

    @field_validator("items", "each", mode="before")
    @classmethod
    def _split(cls, value: Any, info: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in value.split("|" if info.field_name == "items" else "+")]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        if self.type in _BOUNDED and not bounds:
            raise ValueError(f"a {self.type} rule needs min, max or both")
        if self.type not in _BOUNDED and bounds:
            raise ValueError(f"a rule of type {self.type} takes no min or max")
        if bounds != sorted(bounds):
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        if self.type == "count" and any(b < 0 or not b.is_integer() for b in bounds):
            raise ValueError("a count is a whole number of at least 0; for a fraction use share")
        if self.type == "share" and any(not 0 <= bound <= 1 for bound in bounds):
            raise ValueError("a share is between 0 and 1: write 25% as 0.25")
        if (self.of is None) == (self.type in ("sum", "mean")):
            raise ValueError("sum and mean rules, and no others, name an attribute in 'of'")
        if not self.clauses() and not self.each and self.type not in _BOUNDED:
            raise ValueError(f"a rule of type {self.type} needs where, items or each")
        return self


def read_blueprint(source: Any) -> tuple[Rule, ...]:
    """Rules from a path, a DataFrame or a list of dictionaries, each named for where it stands."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".toml":
        content = read_toml(source)
        if set(content) != {"rule"} or not isinstance(content["rule"], list):
            raise InputError(f"{source} must hold [[rule]] tables and nothing else.")
        rows = [(f"{Path(source).name}, rule {n}", r) for n, r in enumerate(content["rule"], 1)]
    elif isinstance(source, str | Path | pd.DataFrame):
        columns = (*Rule.model_fields, *_NOTES)
        table = read_rows(source, "blueprint", ("type",), columns, ("min", "max"), MAX_RULES)
        rows = [(at, {k: v for k, v in row.items() if k not in _NOTES}) for at, row in table]
    elif isinstance(source, list | tuple):
        rows = [("", rule) for rule in source]
    else:
        raise InputError("give the path of a table or TOML file, a DataFrame or a list of rules.")
    if len(rows) > MAX_RULES:
        raise InputError(f"the blueprint has {len(rows):,} rules; the limit is {MAX_RULES:,}.")
    return tuple(_rule(row, place, n) for n, (place, row) in enumerate(rows, 1))


def _rule(values: Any, place: str, number: int) -> Rule:
    if isinstance(values, Rule):
        return values
    if not isinstance(values, Mapping):
        raise InputError(f"{place or f'rule {number}'} must be a table of keys and values.")
    rule = Rule.checked(values, place or f"rule {number}")
    name = f"{place} ({rule.name})" if place and rule.name else place or rule.name
    return rule.model_copy(update={"name": name or f"rule {number}"})
