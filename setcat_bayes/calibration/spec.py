"""The model spec: what to fit and how. It is plain data, free of PyMC."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import pandas as pd
from pydantic import BeforeValidator, Field, InstanceOf, field_validator

from setcat_bayes.bank import Bank
from setcat_bayes.calibration.priors import Prior, check_overrides
from setcat_bayes.data.spec import DataSpec
from setcat_bayes.errors import InputError
from setcat_bayes.settings import Settings, read_toml

ItemModel = Literal["1pl", "2pl", "3pl", "gpcm"]
ModelName = Literal["mfrsm", "1pl", "2pl", "3pl", "gpcm"]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]

TEST_KEYS = (
    "item_models", "covariance", "testlets", "position", "covariates", "group", "reference_group",
    "group_spreads",
)  # fmt: skip
RATING_KEYS = ("thresholds", "facets")


class Sampling(Settings):
    """When sampling has succeeded, and the budget for getting there."""

    chains: int = Field(default=4, ge=2, le=64)
    min_ess: float = Field(default=400, ge=10)
    max_rhat: float = Field(default=1.01, gt=1, le=1.2)
    max_draws: int = Field(default=8000, ge=20, le=100_000)  # per chain and attempt
    path: Literal["auto", "marginal", "joint"] = "auto"


class ModelSpec(Settings):
    """Every choice of a calibration. docs/models.md describes the keys."""

    model: ModelName | None = None
    item_models: dict[str, ItemModel] = Field(default_factory=dict)
    covariance: Literal["free", "higher-order"] = "free"
    testlets: bool = False
    position: bool = False
    covariates: Names = ()
    group: str | None = None
    reference_group: str | None = None
    group_spreads: bool = True

    thresholds: Literal["shared", "item"] = "shared"
    facets: dict[str, Literal["effect", "hierarchy", "report"] | dict[str, float]] = Field(
        default_factory=dict
    )
    interaction: Literal["auto", "on", "off"] = "auto"

    anchors: InstanceOf[Bank] | None = None
    anchor_items: Names | None = None
    exclude: Names = ()
    priors: dict[str, Prior] = Field(default_factory=dict)
    method: Literal["nuts", "laplace"] = "nuts"
    seed: int = Field(default=1, ge=0, lt=2**63)
    sampling: Sampling = Field(default_factory=Sampling)
    data: DataSpec = Field(default_factory=DataSpec)

    @field_validator("model", "method", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name

    @field_validator("interaction", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ("on" if value else "off") if isinstance(value, bool) else value

    @field_validator("facets", mode="before")
    @classmethod
    def _listed_facets(cls, value: Any) -> Any:
        value = [value] if isinstance(value, str) else value
        return dict.fromkeys(value, "effect") if isinstance(value, list | tuple) else value

    @field_validator("anchors", mode="before")
    @classmethod
    def _load_anchors(cls, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            return Bank.from_table(value)
        if not isinstance(value, str | Path):
            return value
        is_bank = Path(value).is_dir() or Path(value).suffix.lower() == ".json"
        return Bank.load(value) if is_bank else Bank.from_table(value)

    @field_validator("priors")
    @classmethod
    def _known_priors(cls, priors: dict[str, Prior]) -> dict[str, Prior]:
        check_overrides(priors)
        return priors

    @classmethod
    def resolve(cls, model: "str | Path | ModelSpec | None" = None, /, **keys: Any) -> Self:
        """A spec from a model's name, a TOML file or another spec; ``keys`` override it.

        A key that is ``None`` counts as not given. Tables such as ``data`` are merged.
        """
        source: str | Path = "Model settings"
        if isinstance(model, ModelSpec):
            values = {key: getattr(model, key) for key in model.model_fields_set}
        elif model is None or str(model).lower() in get_args(ModelName):
            values = {"model": model}
        elif Path(model).suffix.lower() == ".toml":
            source, values = model, read_toml(model)
            if isinstance(values.get("anchors"), str):
                values["anchors"] = Path(model).parent / values["anchors"]
        else:
            raise InputError(
                f"The model {str(model)!r} is unknown. "
                f"Give one of {', '.join(get_args(ModelName))}, or a .toml spec."
            )
        for key, value in keys.items():
            earlier = values.get(key)
            if isinstance(earlier, Settings):
                earlier = earlier.model_dump(exclude_unset=True)
            if isinstance(value, Mapping) and isinstance(earlier, Mapping) and key != "facets":
                values[key] = {**earlier, **value}
            elif value is not None:
                values[key] = value
        return cls.checked(values, source)

    def differs(self, keys: tuple[str, ...]) -> list[str]:
        """Those of ``keys`` that are not at their default."""
        plain = type(self)()
        return [key for key in keys if getattr(self, key) != getattr(plain, key)]
