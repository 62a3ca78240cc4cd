"""Bayesian calibration of item banks, and adaptive tests from them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from setcat_bayes.bank import Bank as Bank
    from setcat_bayes.errors import InputError as InputError

# Names load on first use, so that the online module never pays for PyMC.
_HOMES = {
    "Bank": "bank",
    "InputError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
