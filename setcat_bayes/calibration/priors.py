"""The named priors, their defaults, and what a user may put in their place."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import model_validator

from setcat_bayes.settings import Settings

_ARGUMENTS = {
    "normal": ("mu", "sigma"),
    "lognormal": ("mu", "sigma"),
    "halfnormal": ("sigma",),
    "gamma": ("alpha", "beta"),
    "beta": ("alpha", "beta"),
    "lkj": ("eta",),
    "fixed": ("value",),
}


class Prior(Settings):
    """A distribution with PyMC's names for its arguments, or a ``fixed`` value."""

    distribution: Literal["normal", "lognormal", "halfnormal", "gamma", "beta", "lkj", "fixed"]
    mu: float | None = None
    sigma: float | None = None
    alpha: float | None = None
    beta: float | None = None
    eta: float | None = None
    value: float | None = None

    @property
    def arguments(self) -> dict[str, float]:
        return self.model_dump(exclude={"distribution"}, exclude_none=True)

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        wanted = _ARGUMENTS[self.distribution]
        if set(self.arguments) != set(wanted):
            raise ValueError(f"a {self.distribution} prior takes {' and '.join(wanted)}")
        for name, number in self.arguments.items():
            if name not in ("mu", "value") and number <= 0:
                raise ValueError(f"{name} must be positive, got {number}")
        return self

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={number:g}" for name, number in self.arguments.items())
        return f"{self.distribution}({arguments})"


def _prior(distribution: str, *numbers: float) -> Prior:
    arguments = dict(zip(_ARGUMENTS[distribution], numbers, strict=True))
    return Prior.model_validate({"distribution": distribution, **arguments})


DEFAULTS = {
    "slope_mean": _prior("lognormal", 0.1, 0.5),
    "slope_sd": _prior("lognormal", -0.9, 0.5),
    "common_slope": _prior("lognormal", 0.1, 0.5),
    "intercept_mean": _prior("normal", 0, 2),
    "intercept_sd": _prior("lognormal", 0, 0.7),
    "step_pattern": _prior("normal", 0, 3),
    "step_sd": _prior("lognormal", -0.7, 0.75),
    "logit_guessing": _prior("normal", -1.4, 0.5),
    "correlation": _prior("lkj", 2),
    "factor_loading": _prior("beta", 2, 2),
    "coefficient": _prior("normal", 0, 2),
    "group_sd": _prior("lognormal", 0, 0.5),
    "testlet_sd": _prior("halfnormal", 1),
    "position_effect": _prior("normal", 0, 0.05),
    "delta_mean": _prior("normal", 0, 3),
    "delta_sd": _prior("lognormal", 0, 0.7),
    "mean_theta": _prior("normal", 0, 3),
    "sigma_theta": _prior("halfnormal", 2),
    "sigma_gamma": _prior("halfnormal", 2),
    "sigma_interaction": _prior("halfnormal", 1),
    "sigma_facet": _prior("halfnormal", 1),
    "item_tails": _prior("fixed", 7),
}

# Fewer items than this cannot teach a hierarchy its mean and spread, so these stand in.
FEW_ITEMS = 8
FOR_FEW_ITEMS = {
    "slope_mean": _prior("fixed", 1.1),
    "slope_sd": _prior("fixed", 0.75),
    "intercept_mean": _prior("fixed", 0),
    "intercept_sd": _prior("fixed", 2),
    "delta_mean": _prior("fixed", 0),
    "delta_sd": _prior("fixed", 3),
    "step_sd": _prior("fixed", 1),
}

ITEM_HYPERPARAMETERS = (*FOR_FEW_ITEMS, "step_pattern")

_POSITIVE = ("lognormal", "halfnormal", "gamma", "fixed")
_ALLOWED = {
    "normal": ("normal", "fixed"),
    "lognormal": _POSITIVE,
    "halfnormal": _POSITIVE,
    "beta": ("beta",),
    "lkj": ("lkj",),
    "fixed": ("fixed",),
}


def check_overrides(overrides: Mapping[str, Prior]) -> None:
    """Refuse an unknown name, or a distribution that leaves the parameter's range."""
    for name, prior in overrides.items():
        if name not in DEFAULTS:
            raise ValueError(f"no prior is named {name!r}; the names are {', '.join(DEFAULTS)}")
        usual = DEFAULTS[name].distribution
        if prior.distribution not in _ALLOWED[usual]:
            raise ValueError(f"{name} takes one of these priors: {', '.join(_ALLOWED[usual])}")
        if usual != "normal" and prior.value is not None and prior.value <= 0:
            raise ValueError(f"{name} must be positive, got {prior.value}")
