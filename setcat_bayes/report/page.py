"""The calibration report: one HTML page that needs nothing else."""

import base64
import hashlib
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from setcat_bayes import __version__
from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses, describe
from setcat_bayes.diagnostics import Diagnostics
from setcat_bayes.diagnostics.curves import CURVE_GRID, response_curves
from setcat_bayes.diagnostics.loo import loo_summary
from setcat_bayes.diagnostics.sampling import sampling_table
from setcat_bayes.report.item_plots import plot_dif
from setcat_bayes.report.rating_plots import plot_network, plot_ratees, plot_raters
from setcat_bayes.report.sampling_plots import plot_chains, plot_prior_posterior
from setcat_bayes.report.scale_plots import plot_correlations, plot_information, plot_wright_map
from setcat_bayes.report.style import encoded
from setcat_bayes.report.summary import TEMPLATES, overview
from setcat_bayes.report.tables import MOST_ROWS, PAGE, Table, by_concern, tabulate

MOST_DIMENSIONS = 6  # with plots of their own
_SHORT = 1000  # rows of a table that is read from the top only


def render_report(
    bank: Bank,
    responses: Responses,
    diagnostics: Diagnostics,
    posterior: Any,
    sampling: Mapping[str, Any],
) -> str:
    """The page, from the ArviZ tree ``posterior`` and the content of diagnostics.json."""
    if posterior is not None and "sampling" not in diagnostics.tables:
        diagnostics = Diagnostics(diagnostics.tables | {"sampling": sampling_table(posterior)})
    plots = _plots(bank, responses, diagnostics, posterior, sampling)
    script = (files(__package__) / "templates" / "report.js").read_text(encoding="utf-8")
    loo = diagnostics.tables.get("loo")
    return TEMPLATES.get_template("report.html").render(
        overview(bank, responses, diagnostics, sampling),
        bank=bank,
        sampling=sampling,
        plots={
            name: [(subject, _image(figure)) for subject, figure in figures.items()]
            for name, figures in plots.items()
        },
        tables={table.name: table for table in _tables(bank, diagnostics)},
        curves=_curves(bank, diagnostics),
        loo=None if loo is None else loo_summary(loo),
        data=re.findall(r"^(\w+): *(.*(?:\n .*)*)", describe(responses), re.MULTILINE),
        version=__version__,
        page_size=PAGE,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _plots(
    bank: Bank,
    responses: Responses,
    diagnostics: Diagnostics,
    posterior: Any,
    sampling: Mapping[str, Any],
) -> dict[str, dict[str, Figure]]:
    """By kind, then by the dimension or grouping that they show."""
    tables, coverage = diagnostics.tables, diagnostics["coverage"]
    dimensions = list(coverage["dimension"].unique()[:MOST_DIMENSIONS])
    areas = (
        coverage.dropna(subset="attribute").groupby(["dimension", "attribute"], sort=False).size()
    )
    # The first attribute that divides a dimension.
    by = dict(reversed(areas[areas > 1].index.tolist()))
    plots = {
        "wright": {name: plot_wright_map(bank, diagnostics, name) for name in dimensions},
        "information": {d: plot_information(diagnostics, d, by.get(d)) for d in dimensions},
    }
    if len(bank.dimensions) > 1:
        plots["correlations"] = {"": plot_correlations(bank)}
    if bank.is_rating:
        plots["ratees"] = {"": plot_ratees(diagnostics)}
    if len(tables.get("raters", ())):
        plots["raters"] = {"": plot_raters(diagnostics)}
        plots["network"] = {"": plot_network(responses)}
    if "dif" in tables:
        groupings = tables["dif"].loc[tables["dif"]["estimable"], "by"].unique()
        plots["dif"] = {name: plot_dif(diagnostics, name) for name in groupings}
    if posterior is not None and len(tables["sampling"]):
        if sampling.get("method") != "laplace":
            plots["chains"] = {"": plot_chains(posterior, diagnostics)}
        if "contraction" in tables["sampling"].dropna(axis="columns", how="all"):
            plots["prior"] = {"": plot_prior_posterior(posterior, diagnostics)}
    return plots


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(encoded(figure, "svg")).decode()


def _tables(bank: Bank, diagnostics: Diagnostics) -> list[Table]:
    found = diagnostics.tables
    items = by_concern(found["items"]).drop(columns=["item_ability"])
    if items["model"].nunique() == 1:
        items = items.drop(columns="model")
    tables = [
        tabulate("items", items),
        tabulate("population", bank.population_summary, most=_SHORT),
        tabulate("reliability", found["reliability"], n="Number"),
        tabulate("coverage", found["coverage"].rename(columns={"peak_information": "peak"})),
        tabulate("dependence", found["dependence"], most=_SHORT, n="Shared"),
    ]
    if bank.n_categories.max() > 2:
        tables.append(tabulate("categories", found["categories"].drop(columns="p_disordered")))
    if bank.is_rating:
        ratees = found["ratees"].drop(columns=["fair_lower", "fair_upper"], errors="ignore")
        links = found["network"].set_index("ratee")["linking_raters"]
        tables += [
            tabulate("ratees", by_concern(ratees.join(links, on="ratee")), theta="Proficiency"),
            tabulate("raters", by_concern(found["raters"]), most=MOST_ROWS),
            tabulate("variance", found["variance"]),
        ]
    else:
        persons = by_concern(found["persons"].sort_values("fit_z", ascending=False))
        tables.append(tabulate("persons", persons, most=_SHORT))
    if "dif" in found:
        dif = found["dif"].sort_values(["flagged", "p"], ascending=[False, True])
        dif = dif.drop(columns=["estimable", "uniform", "flagged"])
        tables.append(tabulate("dif", dif[["item", *dif.columns.drop("item")]], most=2 * _SHORT))
    if "position" in found:
        position = found["position"].drop(columns="span").fillna({"item": "All items"})
        tables.append(tabulate("position", position, digits=3))
    if "sampling" in found:
        parameters = found["sampling"].drop(columns="variable").sort_values("ess_bulk")
        tables.append(tabulate("sampling", parameters, most=_SHORT))
    return [table for table in tables if table.rows]


def _curves(bank: Bank, diagnostics: Diagnostics) -> list[dict[str, Any]]:
    """The numbers from which the page draws each item's curve as it is asked for."""

    def rounded(frame: pd.DataFrame) -> np.ndarray:
        return frame.drop(columns="item").to_numpy(float).round(3)

    curves = rounded(response_curves(bank)).reshape(len(bank.items), len(CURVE_GRID), -1)
    observed = diagnostics.tables.get("curves", pd.DataFrame(columns=["item", "n", "expected"]))
    points, rows = (
        rounded(observed.drop(columns=["n", "expected"])),
        observed.groupby("item").indices,
    )
    items = by_concern(diagnostics["items"])
    texts = bank.attributes.reindex(columns=["text"])["text"].astype("str").fillna("").tolist()
    return [
        {
            "item": item,
            "flags": flags,
            "text": texts[j][:200],
            "top": int(bank.n_categories[j] - 1),
            "curve": curves[j].tolist(),
            "points": points[rows.get(item, [])].tolist(),
        }
        for item, flags, j in zip(
            items["item"], items["flags"].fillna(""), bank.index_of(items["item"]), strict=True
        )
    ]
