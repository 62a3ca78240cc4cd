import numpy as np
import pytest
from matplotlib.figure import Figure

from setcat_bayes import report
from setcat_bayes.errors import InputError
from setcat_bayes.simulation import generate_bank
from tests.diagnostics.cases import changed
from tests.report.reports import AWKWARD, ratings, survey

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Glyph")]


def test_every_plot_is_a_figure_that_draws_whatever_the_names():
    test, rated = survey(), ratings()
    figures = [
        report.plot_wright_map(test.bank, test.diagnostics, AWKWARD[1]),
        report.plot_wright_map(rated.bank, rated.diagnostics),
        report.plot_curves(test.bank, test.diagnostics, AWKWARD[:3]),
        report.plot_curves(rated.bank, items="q01"),
        report.plot_information(test.bank, by="theme"),
        report.plot_correlations(test.bank),
        report.plot_dif(test.diagnostics),
        report.plot_raters(rated.diagnostics),
        report.plot_network(rated.responses),
    ]
    for figure in figures:
        assert figure._repr_png_().startswith(b"\x89PNG")
    for plot in (report.plot_chains, report.plot_prior_posterior):
        figure = plot(test.posterior, test.diagnostics)
        assert isinstance(figure, Figure) and sum(bool(ax.lines) for ax in figure.axes) == 4


def test_the_legend_tells_the_prior_from_the_posterior():
    figure = report.plot_prior_posterior(survey().posterior, survey().diagnostics)
    (legend,) = figure.legends
    names = [text.get_text() for text in legend.get_texts()]
    wide, narrow = sorted(figure.axes[0].lines, key=lambda line: -np.ptp(line.get_xdata()))
    for name, line in (("prior", wide), ("posterior", narrow)):
        key = legend.get_lines()[names.index(name)]
        assert (key.get_color(), key.get_linestyle()) == (line.get_color(), line.get_linestyle())


def test_the_caterpillar_shows_every_ratee_in_order_with_their_interval():
    table = ratings().diagnostics["ratees"].sort_values("theta")
    (ax,) = report.plot_ratees(ratings().diagnostics).axes
    *intervals, points = ax.collections
    assert points.get_offsets()[:, 0].tolist() == table["theta"].tolist()
    assert [tick.get_text() for tick in ax.get_yticklabels()] == table["ratee"].tolist()
    ends = np.array([line[:, 0] for part in intervals for line in part.get_segments()])
    assert np.sort(ends, axis=0) == pytest.approx(np.sort(table[["lower", "upper"]], axis=0))


def test_curves_start_with_the_miskeyed_item_and_show_its_points_falling():
    first = report.plot_curves(survey().bank, survey().diagnostics).axes[0]
    assert first.get_title(loc="right") == "miskeyed"
    observed = first.collections[-1].get_offsets()[:, 1]
    assert observed[0] > observed[-1] + 0.3


def test_a_plot_that_the_data_cannot_give_says_why():
    with pytest.raises(InputError, match="it comes from a rating model"):
        report.plot_ratees(survey().diagnostics)
    with pytest.raises(InputError, match=r"no dimension 'x'. Choose from \['theta'\]"):
        report.plot_information(ratings().bank, "x")
    with pytest.raises(InputError, match="no item 'x'"):
        report.plot_curves(ratings().bank, items=["x"])


def test_correlations_stand_under_their_dimensions():
    bank = generate_bank(3, dimensions=["x", "y", "z"])
    covariance = np.array([[4, 0.2, -0.6], [0.2, 1, 0.5], [-0.6, 0.5, 1]])
    ax = report.plot_correlations(changed(bank, covariance=covariance)).axes[0]
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0.5, 0.5): "0.10", (0.5, 1.5): "−0.30", (1.5, 1.5): "0.50"}
    assert [tick.get_text() for tick in ax.get_xticklabels() + ax.get_yticklabels()] == list("xyyz")
