"""Plots of single items: their response curves, and how they differ between groups."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from setcat_bayes.bank import Bank
from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.diagnostics.curves import response_curves
from setcat_bayes.errors import InputError
from setcat_bayes.report import style
from setcat_bayes.report.style import Plot, chosen, label, needed, styled
from setcat_bayes.report.tables import by_concern

MOST_CURVES = 60
_DEFAULT_CURVES = 12
_MOST_CONTRASTS = 16


@styled
def plot_curves(
    bank: Bank, diagnostics: Diagnostics | None = None, items: Sequence[str] | str | None = None
) -> Figure:
    """Response curves with 95% posterior bands: by default twelve, the flagged items first.

    Full diagnostics add the observed means, and whiskers for where the model expects them.
    """
    tables = {} if diagnostics is None else diagnostics.tables
    if items is None:
        ranked = by_concern(tables["items"])["item"] if tables else bank.items
        items = list(ranked)[:_DEFAULT_CURVES]
    items = [items] if isinstance(items, str) else list(items)
    if not 1 <= len(items) <= MOST_CURVES:
        raise InputError(f"One figure holds 1 to {MOST_CURVES} curves, not {len(items):,}.")
    tops, curves = bank.n_categories[bank.index_of(items)] - 1, response_curves(bank)
    flags = tables["items"].set_index("item")["flags"].fillna("") if tables else {}
    columns = min(len(items), 4)
    rows = math.ceil(len(items) / columns)
    figure = Plot(0.5 + 1.9 * rows, 0.8 + 2.2 * columns)
    for number, (item, top) in enumerate(zip(items, tops, strict=True), start=1):
        ax, curve = figure.add_subplot(rows, columns, number), curves[curves["item"] == item]
        ax.fill_between("ability", "lower", "upper", data=curve, color=style.BLUE, alpha=0.2, lw=0)
        ax.plot(curve["ability"], curve["expected"], color=style.BLUE)
        if "curves" in tables:
            points = tables["curves"][tables["curves"]["item"] == item]
            ax.vlines("ability", "lower", "upper", data=points, color=style.GREY, lw=1)
            ax.scatter("ability", "observed", data=points, color=style.INK, s=12, zorder=3)
        ax.set(title=label(item, 18), ylim=(-0.04 * top, 1.04 * top))
        ax.set_title(flags.get(item, ""), loc="right", color=style.VERMILION, fontsize=8.5)
        ax.grid(axis="y")
    figure.supxlabel("Proficiency less harshness" if bank.is_rating else "Ability", fontsize=10)
    figure.supylabel("Expected category, from 0", fontsize=10)
    return figure


@styled
def plot_dif(diagnostics: Diagnostics, by: str | None = None) -> Figure:
    """The clearest differences between groups, with 95% intervals. ``by`` names the grouping."""
    table = needed(diagnostics, "dif", "DIF needs a full diagnosis, and groups of people")
    table = table[table["by"] == chosen(by, list(table["by"].unique()), "grouping")]
    groups = table["group"].unique()
    table = table[table["estimable"]]
    if len(groups) == 2:
        table = table[table["group"] == groups[1]]
        names = [label(item) for item in table["item"]]
        axis = f"Logits harder for {label(groups[1], 14)} than for {label(groups[0], 14)}"
    else:
        pairs = zip(table["item"], table["group"], strict=True)
        names = [f"{label(item, 16)} · {label(group, 12)}" for item, group in pairs]
        axis = "Logits harder than for the other groups"
    table = table.assign(name=names, z=(table["effect"] / table["effect_sd"]).abs())
    shown = table.sort_values(["uniform", "z"]).tail(_MOST_CONTRASTS).sort_values("effect")
    figure, row = Plot(1.2 + 0.17 * max(len(shown), 6)), np.arange(len(shown))
    ax = figure.subplots()
    ax.axvline(0, color=style.GREY, lw=0.8)
    for marked, colour, marker in ((False, style.BLUE, "o"), (True, style.VERMILION, "D")):
        part = (shown["uniform"] == marked).to_numpy()
        effect, reach = shown["effect"][part], 1.96 * shown["effect_sd"][part]
        ax.hlines(row[part], effect - reach, effect + reach, color=colour, lw=1.2)
        ax.scatter(effect, row[part], color=colour, marker=marker, s=18, zorder=3)
    ax.set_yticks(row, shown["name"], fontsize=8.5)
    ax.set_xlabel(axis)
    ax.grid(axis="x")
    return figure
