"""A study's tables as pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from setcat_bayes.simulation.checkpoints import Tables

MOST_PANELS = 24
PANELS_PER_ROW = 4
MEASURES = {
    "rmse": "RMSE",
    "bias": "Bias",
    "reliability": "Reliability",
    "coverage": "Coverage of 95% intervals",
    "information": "Test information",
}
IDEALS = {"bias": 0.0, "coverage": 0.95}
MARKERS = "osD^vPX<>*h"


def save_plots(tables: Tables, factors: list[str], folder: Path) -> None:
    """Write the study's PNG files. ``factors`` are the columns that name a condition."""
    folder.mkdir()
    with mpl.rc_context({"text.parse_math": False, "font.size": 9}):
        for name, figure in _figures(tables, factors):
            figure.savefig(folder / f"{name}.png", dpi=110)


def _figures(tables: Tables, factors: list[str]) -> Iterator[tuple[str, Figure]]:
    summary = tables["summary"]
    methods = list(summary["method"].unique())
    across = factors[0] if factors else "parameter"
    panels = ["parameter", *factors[1:]] if factors else []
    for measure in MEASURES:
        if measure in summary and summary[measure].notna().any():
            yield measure, _lines(summary, across, measure, panels, methods)
    conditional, panels = tables["conditional"], ["parameter", *factors]
    for measure in ("bias", "rmse", "coverage"):
        yield f"{measure}_by_level", _lines(conditional, "level", measure, panels, methods)
    yield "exposure", _exposure(tables["exposure"], factors, methods)
    if "overlap" in tables:
        yield "overlap", _overlap(tables["overlap"], factors)


def _panels(
    table: pd.DataFrame, keys: list[str], title: str, size: tuple[float, float] = (3.2, 2.6)
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """One panel for each combination of ``keys``, with its rows of the table."""
    ordered = (
        table.iloc[np.argsort(pd.factorize(table[keys[0]])[0], kind="stable")] if keys else table
    )
    groups = list(ordered.groupby(keys, sort=False, dropna=False)) if keys else [((), table)]
    if len(groups) > MOST_PANELS:
        title += f" (the first {MOST_PANELS} of {len(groups)} panels; the table has all)"
        groups = groups[:MOST_PANELS]
    columns = min(len(groups), PANELS_PER_ROW)
    rows = -(-len(groups) // columns)
    figure = Figure((size[0] * columns + 2, size[1] * rows + 0.5), layout="constrained")
    figure.suptitle(title)
    panels = []
    for place, (levels, part) in enumerate(groups, start=1):
        axes = figure.add_subplot(rows, columns, place)
        words = [
            str(level) if key == "parameter" else f"{key} {level}"
            for key, level in zip(keys, levels, strict=True)
        ]
        axes.set_title(", ".join(words), fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
        panels.append((axes, part))
    return figure, panels


def _colour(place: int) -> tuple[float, ...]:
    """The ten strong colours of ``tab20``, then the ten pale ones."""
    return mpl.colormaps["tab20"](place % 10 * 2 + place // 10 % 2)


def _add_legend(figure: Figure) -> None:
    lines: dict[Any, Any] = {
        line.get_label(): line for axes in figure.axes for line in axes.containers
    }
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)


def _lines(
    table: pd.DataFrame, across: str, measure: str, keys: list[str], methods: list[str]
) -> Figure:
    figure, panels = _panels(table.dropna(subset=measure), keys, MEASURES[measure])
    numeric = table[across].dtype.kind in "if"
    for axes, part in panels:
        for method, rows in part.groupby("method", sort=False):
            rows = rows.sort_values(across) if numeric else rows
            place = methods.index(method)
            axes.errorbar(
                rows[across] if numeric else rows[across].astype(str),
                rows[measure],
                1.96 * rows[f"{measure}_se"].fillna(0) if f"{measure}_se" in rows else None,
                color=_colour(place),
                marker=MARKERS[place % len(MARKERS)],
                markersize=4,
                linewidth=1.2 if numeric else 0,
                elinewidth=0.8,
                label=method,
            )
        if measure in IDEALS:
            axes.axhline(IDEALS[measure], color="0.6", linewidth=0.8, zorder=0)
        if numeric and part[across].nunique() < 9:
            axes.set_xticks(part[across].unique())
        axes.set_xlabel({"level": "true value", "parameter": ""}.get(across, across))
    _add_legend(figure)
    return figure


def _exposure(table: pd.DataFrame, factors: list[str], methods: list[str]) -> Figure:
    figure, panels = _panels(table, factors, "Share of sessions that get an item")
    for axes, part in panels:
        for method, rows in part.groupby("method", sort=False):
            rates = np.sort(rows["rate"])[::-1]
            colour = _colour(methods.index(method))
            axes.errorbar(np.arange(1, len(rates) + 1), rates, color=colour, label=method)
        axes.set(xlabel="items, the most used first", ylim=(0, 1.02))
    _add_legend(figure)
    return figure


def _overlap(table: pd.DataFrame, factors: list[str]) -> Figure:
    methods = pd.unique(table[["method", "other"]].to_numpy().ravel())
    side = 1.6 + 0.35 * len(methods)
    figure, panels = _panels(table, factors, "Mean share of items in common", (side, side))
    for axes, part in panels:
        shares = part.pivot(index="other", columns="method", values="mean")
        shares = shares.reindex(index=methods[1:], columns=methods[:-1])
        axes.imshow(shares, vmin=0, vmax=1, cmap="Blues")
        axes.set_xticks(range(shares.shape[1]), shares.columns, rotation=45, ha="right")
        axes.set_yticks(range(shares.shape[0]), shares.index)
        for (row, column), share in np.ndenumerate(shares):
            if np.isfinite(share):
                ink = "white" if share > 0.6 else "black"
                axes.text(column, row, f"{share:.2f}", ha="center", va="center", color=ink, size=7)
    return figure
