"""The formats by name."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange import catr, facets_reading, facets_writing, mirt, table, testdesign
from setcat_bayes.bank.exchange.item_values import ItemValues
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.exchange.writing import Written
from setcat_bayes.data import Source
from setcat_bayes.errors import InputError


class Format(NamedTuple):
    file_name: str  # within a folder that is given in place of a file
    read: Callable[[Source, TableOptions], ItemValues]
    write: Callable[[Bank], Written]
    label: Callable[[str], str] = str  # how the format spells an id

    def file_at(self, path: str | Path) -> Path:
        return Path(path) / self.file_name if Path(path).is_dir() else Path(path)


FORMATS = {
    "mirt": Format("mirt.csv", mirt.read, mirt.write),
    "catr": Format("catr.csv", catr.read_catr, catr.write_catr),
    "catsim": Format("catsim.csv", catr.read_catsim, catr.write_catsim),
    "testdesign": Format("testdesign.csv", testdesign.read, testdesign.write),
    "facets": Format("facets.txt", facets_reading.read, facets_writing.write, facets_writing.label),
    "table": Format("items.csv", table.read, table.write),
}
_ALIASES = {"mirtcat": "mirt"}


def format_named(name: str) -> Format:
    key = str(name).strip().lower()
    if _ALIASES.get(key, key) not in FORMATS:
        raise InputError(f"{name!r} is not a known format. Use one of {', '.join(FORMATS)}.")
    return FORMATS[_ALIASES.get(key, key)]
