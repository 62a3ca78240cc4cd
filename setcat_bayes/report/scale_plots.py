"""Plots of the scale: who and what lies where on it, and how well it is measured."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from setcat_bayes.bank import Bank
from setcat_bayes.diagnostics import Diagnostics, bank_information
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats
from setcat_bayes.report import style
from setcat_bayes.report.style import Plot, chosen, label, styled

_BINS = 28
_MOST_IN_A_ROW = 18  # dots; a fuller map is drawn as a histogram
_LETTERS = 60  # that fit across the map


@styled
def plot_wright_map(bank: Bank, diagnostics: Diagnostics, dimension: str | None = None) -> Figure:
    """People and items side by side on one dimension. Flagged items stand out."""
    dimension = chosen(dimension, list(bank.dimensions), "dimension")
    if bank.is_rating:
        people = {
            "Ratees": diagnostics["ratees"]["theta"],
            "Raters": diagnostics["raters"]["gamma"],
        }
    else:
        persons = diagnostics["persons"]
        people = {"Persons": persons.loc[persons["infit"].notna(), dimension]}
    people = {name: values.dropna() for name, values in people.items() if values.notna().any()}
    loading = bank.values.slopes[:, bank.dimensions.index(dimension)] != 0
    steps = diagnostics["categories"].dropna(subset="threshold")
    steps = steps[steps["item"].isin(pd.Index(bank.items)[loading])]
    items = steps.groupby("item", sort=False)["threshold"].mean()
    stepped = len(steps) > len(items)

    everyone = np.concatenate(list(people.values()))
    low, high = min(everyone.min(), -2), max(everyone.max(), 2)
    placed = np.append(steps["threshold"].clip(low - 3, high + 3), [low, high])
    edges = np.linspace(placed.min() - 0.05, placed.max() + 0.05, _BINS + 1)
    figure = Plot(3.9)
    widths = [1.0] * len(people) + [1.7] + [1.0] * stepped
    axes = figure.subplots(1, len(widths), sharey=True, width_ratios=widths)
    for ax, (name, values), colour in zip(
        axes, people.items(), (style.BLUE, style.GREEN), strict=False
    ):
        _histogram(ax, values.to_numpy(), edges, colour, name)
    _items(axes[len(people)], items, set(diagnostics.flagged_items), edges)
    if stepped:
        _histogram(axes[-1], steps["threshold"].to_numpy(), edges, style.ORANGE, "Steps")
    for ax in axes:
        ax.grid(axis="y")
        ax.set_xticks([])
        ax.tick_params(left=ax is axes[0])
        ax.spines["bottom"].set_visible(False)
    meanings = ["abler", "harsher"][: len(people)] + ["harder"] * (1 + stepped)
    for ax, meaning in zip(axes, meanings, strict=True):
        ax.set_xlabel(f"higher is\n{meaning}", color=style.GREY, fontsize=8.5, loc="left")
    axes[0].set(ylabel="Logits" if bank.is_rating else _axis_name(dimension), ylim=edges[[0, -1]])
    return figure


def _histogram(ax: Axes, values: Floats, edges: Floats, colour: str, title: str) -> None:
    counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
    ax.stairs(counts, edges, orientation="horizontal", fill=True, color=colour, alpha=0.8)
    ax.set_title(title)


def _items(ax: Axes, locations: pd.Series, flagged: set[str], edges: Floats) -> None:
    """As names where they fit, else as dots, else as a histogram."""
    row = (np.digitize(locations, edges) - 1).clip(0, _BINS - 1)
    middles, marked = (edges[1:] + edges[:-1]) / 2, locations.index.isin(flagged)
    column = pd.Series(row).groupby(row).cumcount().to_numpy()
    names = [label(item, 14) for item in locations.index]
    columns, cell = column.max(initial=0) + 1, max(map(len, names), default=0) + 1
    ax.set_title("Items")
    if columns > _MOST_IN_A_ROW:
        _histogram(ax, locations.to_numpy(), edges, style.GREY, "Items")
        _histogram(ax, locations.to_numpy()[marked], edges, style.VERMILION, "Items")
        return
    room = _LETTERS * ax.get_position().width / 0.7
    if columns * cell <= room:
        for name, x, y, is_flagged in zip(names, column * cell, middles[row], marked, strict=True):
            colour, weight = (style.VERMILION, "bold") if is_flagged else (style.INK, "normal")
            ax.text(
                x, y, name, color=colour, weight=weight, fontsize=8, va="center", in_layout=False
            )
        ax.set_xlim(-1, room)
        return
    for shown, colour, marker in ((~marked, style.GREY, "o"), (marked, style.VERMILION, "D")):
        ax.scatter(column[shown], middles[row[shown]], s=18, color=colour, marker=marker, lw=0)
    ax.set_xlim(-0.8, max(columns, 12))


@styled
def plot_information(
    source: Bank | Diagnostics, dimension: str | None = None, by: str | None = None
) -> Figure:
    """The information of all items along a dimension, with its 95% band.

    ``by`` names an item attribute, whose largest content areas get curves of their own.
    """
    table = bank_information(source) if isinstance(source, Bank) else source["information"]
    dimension = chosen(dimension, list(table["dimension"].unique()), "dimension")
    table = table[table["dimension"] == dimension]
    whole, figure = table[table["attribute"].isna()], Plot()
    ax = figure.subplots()
    ax.fill_between(
        whole["theta"], whole["lower"], whole["upper"], color=style.BLUE, alpha=0.2, lw=0
    )
    lines = ax.plot(whole["theta"], whole["information"], color=style.BLUE, lw=2)
    names = [f"all {whole['n_items'].iloc[0]:,} items"]
    if by is not None:
        areas = table[
            table["attribute"]
            == chosen(by, list(table["attribute"].dropna().unique()), "attribute")
        ]
        largest = areas.groupby("area")["n_items"].first().nlargest(len(style.SERIES)).sort_index()
        for area, (colour, dashes, _) in zip(largest.index, style.SERIES, strict=False):
            curve = areas[areas["area"] == area]
            lines += ax.plot(curve["theta"], curve["information"], color=colour, ls=dashes)
            names.append(f"{label(area, 18)} ({largest[area]:,})")
    figure.legend(
        lines,
        names,
        loc="outside lower center",
        ncols=min(len(names), 3 - (max(map(len, names)) > 18)),
    )
    rating = source.is_rating if isinstance(source, Bank) else "ratees" in source.tables
    ax.set_xlabel("Proficiency less harshness" if rating else _axis_name(dimension))
    ax.set_ylabel("Information")
    ax.set(ylim=(0, None), xlim=whole["theta"].iloc[[0, -1]])
    ax.grid(axis="y")
    return figure


@styled
def plot_correlations(bank: Bank) -> Figure:
    """The latent correlations, free of measurement error, with their posterior SDs."""
    size = len(bank.dimensions) - 1
    if not size:
        raise InputError("This bank has one dimension, so it has no latent correlations.")
    pairs = [f"corr[{x},{y}]" for y in bank.dimensions[1:] for x in bank.dimensions[:-1]]
    rows = bank.population_summary.set_index("parameter").reindex(pairs)
    mean, spread = (rows[name].to_numpy(float).reshape(size, size) for name in ("mean", "sd"))
    colours = LinearSegmentedColormap.from_list("signed", [style.VERMILION, "white", style.BLUE])
    figure = Plot()
    ax = figure.subplots()
    cells = ax.pcolormesh(mean, cmap=colours, vmin=-1, vmax=1, edgecolors="white", lw=2)
    for row, column in np.argwhere(np.isfinite(mean)) if size <= 7 else ():
        text = f"{mean[row, column]:.2f}".replace("-", "−")
        text += f"\n± {spread[row, column]:.2f}" if bank.n_draws and size <= 5 else ""
        colour = "white" if abs(mean[row, column]) > 0.8 else "black"
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    names, middles = [label(name, 18) for name in bank.dimensions], np.arange(size) + 0.5
    tilt: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if size > 2 else {}
    )
    ax.set_xticks(middles, names[:-1], **tilt)
    ax.set_yticks(middles, names[1:])
    ax.invert_yaxis()
    ax.tick_params(length=0, labelcolor=style.INK)
    ax.spines[:].set_visible(False)
    figure.colorbar(cells, ticks=[-1, 0, 1], shrink=0.7)
    return figure


def _axis_name(dimension: str) -> str:
    return "Ability" if dimension == "theta" else label(dimension, 40)
