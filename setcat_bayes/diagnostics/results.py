"""The tables of a diagnosis, and the words in their ``flags``."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from setcat_bayes.bank.display import table_html
from setcat_bayes.diagnostics.significance import Mask


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """Tidy tables by name. A calibration folder holds each as ``<name>.csv``."""

    tables: dict[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def flagged(self, table: str, word: str | None = None) -> list[str]:
        """The ids in ``items``, ``persons``, ``raters`` or ``ratees`` with a flag, or this one."""
        if table not in self.tables:
            return []
        rows = self.tables[table]
        flags = " " + rows["flags"].fillna("") + " "
        marked = flags != "  " if word is None else flags.str.contains(f" {word} ", regex=False)
        return rows.loc[marked, rows.columns[0]].tolist()

    @property
    def flagged_items(self) -> list[str]:
        return self.flagged("items")

    @property
    def items_to_drop(self) -> list[str]:
        """The flagged items that the bank is better without."""
        return self["items"].loc[self["items"]["drop"], "item"].tolist()

    @property
    def flagged_raters(self) -> list[str]:
        return self.flagged("raters")

    def __repr__(self) -> str:
        return f"<Diagnostics with the tables {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        sections = (
            f"<details><summary>{name} ({len(table):,} rows)</summary>{table_html(table)}</details>"
            for name, table in self.tables.items()
        )
        return f"<div><p><strong>Diagnostics</strong></p>{''.join(sections)}</div>"


def finished(
    given: pd.DataFrame, statistics: pd.DataFrame, faults: Mapping[str, Mask]
) -> pd.DataFrame:
    """``given``, then the statistics, then ``flags``. The statistics are indexed by id."""
    words = np.full(len(statistics), "", dtype=object)
    for word, marked in faults.items():
        words[marked] += f" {word}"
    added = statistics.assign(flags=words).reindex(given.iloc[:, 0]).set_index(given.index)
    before = given["flags"].fillna("") if "flags" in given else ""
    added["flags"] = (before + added["flags"].fillna("").astype("str")).str.strip()
    return given.drop(columns=added.columns, errors="ignore").join(added)
