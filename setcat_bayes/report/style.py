"""The look that all plots share. The colours are Okabe and Ito's, for colour-blind readers."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.errors import InputError

BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PURPLE, INK, GREY, PALE = "#56b4e9", "#cc79a7", "#1c2733", "#5d6b7a", "#e3e8ee"
# Colour is never the only cue: each series also has a line style or a marker of its own.
SERIES = (
    (ORANGE, "--", "s"),
    (GREEN, "-.", "^"),
    (PURPLE, ":", "v"),
    (VERMILION, (0, (5, 1, 1, 1, 1, 1)), "D"),
    (SKY, (0, (8, 3)), "P"),
    (INK, (0, (1, 3)), "X"),
)
WIDTH = 4.6  # inches: a column of the page, and still legible on a phone

_RC: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": "#aab4bf",
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "setcat",  # the same figure gives the same file
}


class Plot(Figure):
    """A matplotlib figure that a notebook shows without pyplot."""

    def __init__(self, height: float = 3.3, width: float = WIDTH) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


def styled[**P, R](plot: Callable[P, R]) -> Callable[P, R]:
    @wraps(plot)
    def in_style(*arguments: P.args, **keywords: P.kwargs) -> R:
        with matplotlib.rc_context(_RC):
            return plot(*arguments, **keywords)

    return in_style


@styled
def encoded(figure: Figure, kind: str) -> bytes:
    """The figure as ``"svg"`` or ``"png"``."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # In an SVG the reader's fonts draw the text, so they need not be installed here.
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(file, format=kind, dpi=150, metadata={"Date": None})
    return file.getvalue()


def label(text: object, most: int = 24) -> str:
    """A user's text for a plot: short, printable, and never read as a formula."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    shown = shown if len(shown) <= most else f"{shown[: most // 2 - 1]}…{shown[-(most // 2) :]}"
    return shown.replace("$", r"\$")


def needed(diagnostics: Diagnostics, table: str, cause: str) -> pd.DataFrame:
    if table not in diagnostics.tables:
        raise InputError(f"These diagnostics have no table {table!r}: {cause}.")
    return diagnostics[table]


def chosen(name: str | None, options: list[str], kind: str) -> str:
    """``name``, or by default the first of ``options``."""
    if name is not None and name not in options:
        raise InputError(f"There is no {kind} {name!r}. Choose from {options[:20]}.")
    return options[0] if name is None else name
