"""A test or campaign from its TOML file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setcat_bayes.bank import Bank
from setcat_bayes.cat.constraints.blueprint import read_blueprint
from setcat_bayes.cat.tables import read_new_items, read_probabilities
from setcat_bayes.errors import InputError
from setcat_bayes.settings import read_toml

if TYPE_CHECKING:
    from setcat_bayes.cat.adaptive import AdaptiveTest
    from setcat_bayes.cat.campaign import RatingCampaign

_READERS: dict[str, Callable[[Path], Any]] = {
    "blueprint": read_blueprint,
    "exposure_probabilities": read_probabilities,
    "new_items": read_new_items,
    "priors": Path,
}


def read_test(path: str | Path) -> tuple[Path, dict[str, Any]]:
    """The bank's path and the engine's settings. Paths in the file are relative to it."""
    path = Path(path)
    settings = read_toml(path)
    settings.pop("service", None)
    if not isinstance(bank := settings.pop("bank", None), str):
        raise InputError(f'{path} names no bank. Add a line such as bank = "out/bank.json".')
    return path.parent / bank, embed_files(settings, path.parent)


def embed_files(settings: Mapping[str, Any], folder: str | Path) -> dict[str, Any]:
    """The settings with the content of the files that they name, which can then travel."""
    return {
        key: _READERS[key](Path(folder) / value)
        if key in _READERS and isinstance(value, str | Path)
        else value
        for key, value in settings.items()
    }


def load_test(path: str | Path, **defaults: Any) -> "AdaptiveTest | RatingCampaign":
    """Build the engine that suits the file's ``bank``; its other keys are the settings.

    ``defaults`` fill the keys that it lacks, and the seed is 0 unless one is given. The table
    ``[service]`` belongs to ``setcat serve``.
    """
    bank_path, keys = read_test(path)
    bank = Bank.load(bank_path)
    settings: dict[str, Any] = {"seed": 0} | defaults | keys
    try:
        if bank.is_rating:
            from setcat_bayes.cat.campaign import RatingCampaign

            return RatingCampaign(bank, **settings)
        from setcat_bayes.cat.adaptive import AdaptiveTest

        return AdaptiveTest(bank, **settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
