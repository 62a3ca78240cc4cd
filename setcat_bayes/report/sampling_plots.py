"""ArviZ's plots of the sampler's work, for the few parameters that matter most."""

import math
from typing import Any

import arviz_plots
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.diagnostics.sampling import by_entry, entry_names
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats
from setcat_bayes.report import style
from setcat_bayes.report.style import label, needed, styled

_PANELS = 4
_MOST_DRAWS = 500  # per chain
_LINES = {"prior": (style.ORANGE, "--"), "posterior": (style.BLUE, "-")}
_CAUSE = "it needs a full diagnosis that was given the posterior"


@styled
def plot_chains(posterior: xr.DataTree, diagnostics: Diagnostics) -> Figure:
    """Traces of the parameters with the smallest effective sample size, one to a variable."""
    table = needed(diagnostics, "sampling", _CAUSE).sort_values("ess_bulk", na_position="first")
    draws = _entries(posterior["posterior"], _varied(table))
    draws = draws.isel(draw=slice(None, None, math.ceil(draws.sizes["draw"] / _MOST_DRAWS)))
    colours = [style.BLUE, *(colour for colour, _, _ in style.SERIES)]
    plots = arviz_plots.plot_trace(
        xr.DataTree.from_dict({"posterior": draws}),
        visuals={"trace": {"linewidth": 0.5, "alpha": 0.8}, "divergence": False},
        color=colours,
        **_layout(),
    )
    return _finished(plots)


@styled
def plot_prior_posterior(posterior: xr.DataTree, diagnostics: Diagnostics) -> Figure:
    """Prior and posterior of the parameters that the data told least about, one to a variable."""
    table = needed(diagnostics, "sampling", _CAUSE)
    if "contraction" not in table or table["contraction"].isna().all():
        raise InputError("This posterior holds no draws from the prior. A full run adds them.")
    rows = _varied(table.dropna(subset="contraction").sort_values("contraction"))
    groups = {name: _entries(posterior[name], rows) for name in _LINES}
    # A heavy tail would squeeze the rest of the picture into a line.
    groups["prior"] = _dataset(
        {str(name): _trimmed(draws.to_numpy()) for name, draws in groups["prior"].items()}
    )
    plots = arviz_plots.plot_prior_posterior(
        xr.DataTree.from_dict(groups),
        color=[colour for colour, _ in _LINES.values()],
        linestyle=[dashes for _, dashes in _LINES.values()],
        aes={"linestyle": ["group"]},
        **_layout(),
    )
    figure = _finished(plots)
    lines = [Line2D([], [], color=colour, ls=dashes) for colour, dashes in _LINES.values()]
    figure.legend(lines, list(_LINES), loc="outside lower center", ncols=2)
    return figure


def _varied(table: pd.DataFrame) -> pd.DataFrame:
    """The first rows, with every variable's first before any variable's second."""
    turn = table.groupby("variable").cumcount()
    return table.iloc[np.argsort(turn.to_numpy(), kind="stable")[:_PANELS]]


def _entries(group: Any, rows: pd.DataFrame) -> xr.Dataset:
    entries = {}
    for parameter, name in zip(rows["parameter"], rows["variable"], strict=True):
        draws, place = by_entry(group[name]), entry_names(group[name]).index(parameter)
        # A tree would read a slash in a name as a path.
        entries[label(parameter, 30).replace("/", "∕")] = draws[..., place]
    return _dataset(entries)


def _dataset(entries: dict[str, Floats]) -> xr.Dataset:
    chains, draws = next(iter(entries.values())).shape
    variables = {name: (("chain", "draw"), values) for name, values in entries.items()}
    return xr.Dataset(variables, coords={"chain": range(chains), "draw": range(draws)})


def _trimmed(draws: Floats) -> Floats:
    tail = draws.size // 50
    return np.sort(draws, axis=None)[None, tail : draws.size - tail]


def _layout() -> dict[str, Any]:
    size = {"figsize": (style.WIDTH, 3.3), "figsize_units": "inches", "layout": "constrained"}
    return {"backend": "matplotlib", "col_wrap": 2, "figure_kwargs": size}


def _finished(plots: Any) -> Figure:
    figure = plots.viz["figure"].item()
    plt.close(figure)
    figure.legends.clear()
    for ax in figure.axes:
        ax.tick_params(labelsize=8)
        for title in (ax.title, ax.xaxis.label):
            title.set_fontsize(9)
    return figure
