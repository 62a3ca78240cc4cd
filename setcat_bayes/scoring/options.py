"""The keywords of `score`, checked."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from setcat_bayes.settings import Settings

USUAL_PLAUSIBLE_VALUES = 10

type Replication = Literal["fay", "brr", "jk1", "jk2", "jk2-mirrored", "bootstrap"]


def _as_names(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


type Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class ScoreOptions(Settings):
    """`score` explains the keys."""

    method: Literal["eap", "map", "bayes", "jml"] | None = None
    plausible_values: int | None = Field(None, ge=0, le=1000)
    group: Names = ()
    condition: Names | None = None
    population: Literal["file", "bank"] | None = None
    weight: str | None = None
    replicate_weights: Names = ()
    replication: Replication | None = None
    fay: float | None = Field(None, ge=0, lt=1)
    zones: Names = ()
    seed: int = Field(0, ge=0)
    workers: int | None = Field(None, ge=1, le=1024)

    @property
    def wants_groups(self) -> bool:
        return bool(self.group or self.weight or self.replicate_weights or self.zones)

    @property
    def n_plausible_values(self) -> int:
        if self.plausible_values is not None:
            return self.plausible_values
        asked = self.wants_groups or self.condition is not None or self.population
        return USUAL_PLAUSIBLE_VALUES if asked else 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.wants_groups and self.n_plausible_values < 2:
            raise ValueError("the errors of group means need at least 2 plausible values")
        if self.population == "bank" and (self.group or self.condition):
            raise ValueError(
                "with population 'bank' the plausible values would not know the groups or "
                "covariates, and differences would shrink. Leave population out"
            )
        if self.zones and (len(self.zones) != 2 or self.replicate_weights):
            raise ValueError(
                "zones takes two columns, as in JKZONE,JKREP, and no replicate weights"
            )
        if self.zones and self.replication not in (None, "jk2", "jk2-mirrored"):
            raise ValueError("zones go with the replication 'jk2' or 'jk2-mirrored'")
        if self.replicate_weights and self.weight is None:
            raise ValueError("replicate weights need the full sample's weight as well")
        if (self.replication or self.fay is not None) and not (
            self.replicate_weights or self.zones
        ):
            raise ValueError("replication and fay need replicate weights")
        if self.fay is not None and (self.zones or self.replication not in (None, "fay")):
            raise ValueError("fay goes with the replication 'fay'")
        return self
