"""A bank in words, and as a notebook shows it."""

from collections import Counter
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from setcat_bayes.bank.bank import Bank


def describe(bank: "Bank") -> str:
    """One line: the items, the dimensions, the further effects and the draws."""
    models = ", ".join(f"{n} {model}" for model, n in sorted(Counter(bank.item_models).items()))
    kind = "rating bank" if bank.is_rating else "bank"
    noun = "item" if len(bank.items) == 1 else "items"
    parts = [f"{kind} of {len(bank.items):,} {noun} ({models}) on {', '.join(bank.dimensions)}"]
    effects = {
        "testlet effects": bank.testlets,
        "a position effect": bank.values.position_effect is not None,
        "a latent regression": bank.regression,
        "a rater-by-ratee effect": bank.values.interaction_sd is not None,
        f"the facets {', '.join(bank.facets)}": bank.facets,
        "answer times": bank.timing,
    }
    if present := [name for name, has in effects.items() if has]:
        parts.append("with " + ", ".join(present))
    parts.append(f"{bank.n_draws} posterior draws" if bank.n_draws else "fixed values")
    return "; ".join(parts)


def as_html(bank: "Bank") -> str:
    text = describe(bank)
    heading = f"<p><strong>{escape(text[0].upper() + text[1:])}</strong></p>"
    tables = [bank.item_summary, bank.population_summary]
    if not bank.n_draws:
        tables = [table.filter(regex="^(?!(.*_)?sd$)") for table in tables]
    return f"<div>{heading}{''.join(table_html(t) for t in tables if len(t))}</div>"


def table_html(table: pd.DataFrame) -> str:
    """The first and last rows of a table, with its text escaped."""
    return table.to_html(
        index=False, max_rows=12, max_cols=20, na_rep="", float_format="{:.2f}".format, border=0
    )
