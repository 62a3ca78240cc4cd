"""Plots of ratees and raters."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from setcat_bayes.data import Responses, components
from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.diagnostics.sums import crossed, means
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.report import style
from setcat_bayes.report.style import Plot, label, needed, styled

_MOST_NAMED = 30
_MOST_AS_VECTORS = 400  # marks; more are drawn as pixels, to keep the page small
_MOST_LINKS = 1500
_RATER_FLAGS = ("misfit", "central_tendency", "straight_lining", "extremity")
_FOR_RATINGS = "it comes from a rating model"


@styled
def plot_ratees(diagnostics: Diagnostics) -> Figure:
    """A caterpillar plot: every ratee's proficiency and 95% interval, in order."""
    table = needed(diagnostics, "ratees", _FOR_RATINGS).dropna(subset="theta").sort_values("theta")
    rank, many = np.arange(len(table), 0, -1), len(table) > _MOST_AS_VECTORS
    average, figure = table["theta"].mean(), Plot(3.9)
    ax = figure.subplots()
    ax.axvline(average, color=style.GREY, lw=0.8)
    clear = ((table["lower"] > average) | (table["upper"] < average)).to_numpy()
    width = float(np.clip(100 / len(table), 0.3, 1.5))
    for part, colour in ((~clear, "#9aa6b2"), (clear, style.BLUE)):
        rows = table[part]
        ax.hlines(rank[part], rows["lower"], rows["upper"], color=colour, lw=width, rasterized=many)
    ax.scatter(table["theta"], rank, s=8 * width, color=style.INK, lw=0, zorder=3, rasterized=many)
    if len(table) <= _MOST_NAMED:
        ax.set_yticks(rank, [label(name) for name in table["ratee"]], fontsize=8)
    else:
        ax.set_ylabel("Rank")
    ax.invert_yaxis()
    ax.set_xlabel("Proficiency (logits)")
    ax.grid(axis="x")
    return figure


@styled
def plot_raters(diagnostics: Diagnostics) -> Figure:
    """Each rater's harshness against their infit, with the flagged ones marked by kind."""
    table, figure = needed(diagnostics, "raters", _FOR_RATINGS), Plot(3.9)
    ax, many = figure.subplots(), len(table) > _MOST_AS_VECTORS
    ax.axhline(1, color=style.GREY, lw=0.8)
    kinds = {
        word: table["rater"].isin(diagnostics.flagged("raters", word)) for word in _RATER_FLAGS
    }
    sound = ~np.any(list(kinds.values()), axis=0)
    size, alpha = (7, 0.4) if many else (20, 0.8)
    look = {"data": table[sound], "s": size, "alpha": alpha, "lw": 0, "rasterized": many}
    ax.scatter("gamma", "infit", color=style.BLUE, label=f"no flag ({sound.sum():,})", **look)
    for (word, marked), (colour, _, marker) in zip(kinds.items(), style.SERIES, strict=False):
        if marked.any():
            look |= {"data": table[marked], "s": size + 10, "alpha": 1, "marker": marker}
            name = f"{word.replace('_', ' ')} ({marked.sum():,})"
            ax.scatter("gamma", "infit", color=colour, label=name, **look)
    ax.set(xlabel="Harshness (logits)", ylabel="Infit", ylim=(0, max(ax.get_ylim()[1], 1.5)))
    ax.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def plot_network(responses: Responses) -> Figure:
    """Ratees on a ring, each rater amid the ratees they rated, one colour per linked group.

    Ratees who share raters sit together, so a weak link shows as an empty middle. Of many
    raters, an even sample is drawn.
    """
    if responses.ratee is None or responses.rater is None:
        raise InputError("The network links raters and ratees, and these are answers to a test.")
    _, rater, ratee = crossed(responses.rater.index, responses.ratee.index)
    group = components(responses).ratee
    assert group is not None
    rated = np.flatnonzero(group >= 0)
    order = rated[np.lexsort((_neighbourhood(rater, ratee, len(group))[rated], group[rated]))]
    breaks = np.append(0, np.diff(group[order]) != 0).cumsum()
    place = np.arange(len(order)) + breaks * max(1, len(order) // (5 * breaks[-1] + 20))
    angle = np.zeros(len(group))
    angle[order] = 2 * np.pi * place / (place[-1] + np.diff(place).max(initial=1))
    ring = np.column_stack([np.sin(angle), np.cos(angle)])
    n_raters = len(responses.rater)
    inside = 0.88 * np.column_stack([means(rater, side[ratee], n_raters) for side in ring.T])
    shown = np.random.default_rng(0).random(n_raters)[rater] < _MOST_LINKS / len(rater)
    rater, ratee = rater[shown], ratee[shown]
    palette = np.array([style.BLUE, *(colour for colour, _, _ in style.SERIES)])
    colour = palette[group % len(palette)]

    figure = Plot(3.9)
    ax = figure.subplots()
    links = list(np.stack([inside[rater], ring[ratee]], axis=1))
    alpha = float(np.clip(120 / max(len(links), 1), 0.1, 0.6))
    ax.add_collection(
        LineCollection(links, colors=colour[ratee], lw=0.5, alpha=alpha, rasterized=True)
    )
    raters = inside[np.unique(rater)]
    size = float(np.clip(1200 / max(len(raters), 1), 3, 30))
    ax.scatter(
        raters[:, 0],
        raters[:, 1],
        s=size,
        color=style.INK,
        marker="s",
        lw=0,
        label="raters",
        rasterized=True,
    )
    size = float(np.clip(2500 / len(order), 4, 40))
    ax.scatter(
        ring[order, 0],
        ring[order, 1],
        s=size,
        c=colour[order],
        lw=0,
        label="ratees",
        rasterized=True,
    )
    ax.set(aspect="equal", xlim=(-1.06, 1.06), ylim=(-1.06, 1.06))
    ax.set_axis_off()
    figure.legend(loc="outside lower center", ncols=2, markerscale=1.5)
    return figure


def _neighbourhood(rater: Indices, ratee: Indices, size: int) -> Floats:
    """Numbers that are close for ratees who share raters: noise, averaged along the links."""
    value = np.random.default_rng(0).standard_normal(size)
    for _ in range(60):
        of_rater = means(rater, value[ratee], int(rater.max()) + 1)
        value = np.nan_to_num(means(ratee, of_rater[rater], size))
        value = (value - value.mean()) / (value.std() + 1e-300)
    return value
