"""Plots, and the calibration report."""

from typing import TYPE_CHECKING

from setcat_bayes.lazy import on_first_use

if TYPE_CHECKING:
    from setcat_bayes.report.item_plots import plot_curves as plot_curves
    from setcat_bayes.report.item_plots import plot_dif as plot_dif
    from setcat_bayes.report.page import render_report as render_report
    from setcat_bayes.report.rating_plots import plot_network as plot_network
    from setcat_bayes.report.rating_plots import plot_ratees as plot_ratees
    from setcat_bayes.report.rating_plots import plot_raters as plot_raters
    from setcat_bayes.report.sampling_plots import plot_chains as plot_chains
    from setcat_bayes.report.sampling_plots import plot_prior_posterior as plot_prior_posterior
    from setcat_bayes.report.scale_plots import plot_correlations as plot_correlations
    from setcat_bayes.report.scale_plots import plot_information as plot_information
    from setcat_bayes.report.scale_plots import plot_wright_map as plot_wright_map
    from setcat_bayes.report.summary import render_summary as render_summary
    from setcat_bayes.report.verdict import judge as judge

# Names load on first use, so that a verdict does not wait for matplotlib.
_MODULES = {
    "item_plots": ("plot_curves", "plot_dif"),
    "page": ("render_report",),
    "rating_plots": ("plot_network", "plot_ratees", "plot_raters"),
    "sampling_plots": ("plot_chains", "plot_prior_posterior"),
    "scale_plots": ("plot_correlations", "plot_information", "plot_wright_map"),
    "summary": ("render_summary",),
    "verdict": ("judge",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
