"""The public functions, and the methods that the manual names, in a process that is warm."""

import inspect
import io
import re
from pathlib import Path

import matplotlib.figure
import numpy as np

import setcat_bayes as sb
from setcat_bayes import bank as banking
from setcat_bayes import booklets, cat, data, diagnostics, report, scoring, simulation
from timings.clock import Clock
from timings.shapes import Case

SESSIONS = 1000


def untimed() -> list[str]:
    """The exported functions that this file never names."""
    named = set(re.findall(r"\w+", Path(__file__).read_text(encoding="utf-8")))
    packages = (sb, banking, booklets, cat, data, diagnostics, report, scoring, simulation)
    return [
        name
        for package in packages
        for name in package.__all__
        if inspect.isfunction(getattr(package, name)) and name not in named
    ]


def _checked(case: Case) -> data.Responses:
    scales = dict(zip(case.bank.items, case.bank.scales, strict=True))
    return data.read_responses(case.answers, persons=case.persons, scales=scales)


def reading(case: Case, clock: Clock) -> None:
    case.write()
    clock("read_table", data.read_table, "answers.csv")
    clock("read_items", data.read_items, "items.csv")
    responses = clock("read_responses, CSV", data.read_responses, "answers.csv", **case.tables)
    clock("read_responses, DataFrame", data.read_responses, case.answers)
    for function in (data.describe, data.category_counts, data.components, data.responses_digest):
        clock(function.__name__, function, responses)
    clock("save_responses", data.save_responses, responses, "saved")
    clock("load_responses", data.load_responses, "saved")
    clock("join_responses", data.join_responses, responses, responses)
    clock("csv_bytes", data.csv_bytes, case.answers)
    clock("write_csv", data.write_csv, case.answers, "copy.csv")
    head = {"responses": case.answers.head(10_000)}
    clock("write_workbook, up to 10,000 rows", data.write_workbook, head, "copy.xlsx")
    clock("read_table, that workbook", data.read_table, "copy.xlsx")
    clock("pseudonym", data.pseudonym, "student@example.org")
    clock("dimensions_of", data.dimensions_of, "algebra+geometry")


def banks(case: Case, clock: Clock) -> None:
    case.write()
    bank = case.bank
    clock("generate_bank, generate_rating_bank", case.generate)
    clock("simulate_answers, simulate_ratings", case.simulate, seed=4)
    clock("Bank.save", bank.save, "copy.json")
    clock("Bank.load", sb.Bank.load, "copy.json")
    clock("Bank.without", bank.without, bank.items[:1])
    clock("Bank.export", bank.export, "table.csv", to="table")
    clock("Bank.from_table", sb.Bank.from_table, "table.csv")
    seconds = np.random.default_rng(1).lognormal(3, 0.5, len(case.answers))
    timed = data.read_responses(case.answers.assign(seconds=seconds))
    clock("estimate_timing", banking.estimate_timing, timed)
    design = clock("balanced_booklets", booklets.balanced_booklets, "items.csv", case.length)
    clock("Design.summary", design.summary)
    clock("linked_forms", booklets.linked_forms, "items.csv", case.length)


def scores(case: Case, clock: Clock) -> None:
    bank, responses = case.bank, _checked(case)
    result = clock("score", sb.score, bank, case.answers)
    clock("Scores.save", result.save, "scores")
    if bank.is_rating:
        clock("score, jml", sb.score, bank, case.answers, method="jml")
        clock("score, with priors", sb.score, bank, case.answers, priors=result)
        return
    clock("score, map", sb.score, bank, case.answers, method="map")
    clock("score, by group", sb.score, bank, case.answers, persons=case.persons, group="country")
    clock("score_persons", scoring.score_persons, bank, responses)
    clock("draw_persons, 10 draws", scoring.draw_persons, bank, responses, 10)
    scorer = clock("Scorer", scoring.Scorer, bank)
    for _, one in case.answers.head(1000).groupby("person"):
        clock("Scorer.moments", scorer.moments, bank.index_of(one["item"]), one["score"].tolist())


def _step(session: cat.Session, item: str, score: data.Code) -> str | None:
    session.answer(item, score)
    return session.next_item()


def sessions(case: Case, clock: Clock) -> None:
    case.write()
    bank, rng = case.bank, np.random.default_rng(1)
    clock("read_test", cat.read_test, "test.toml")
    engine = clock("load_test", cat.load_test, "test.toml")
    kind, length = type(engine), case.length
    rules = {"quotas": {"theme": (1, length)}, "max_exposure": 0.9}
    other = {"criterion": "mutual-information", "estimator": "eap"}
    for row, one, count in (
        ("", engine, SESSIONS),
        (
            ", quotas and exposure",
            clock("AdaptiveTest, RatingCampaign", kind, bank, length=length, **rules),
            50,
        ),
        (", mutual information and EAP", kind(bank, length=length, **other), 50),
    ):
        for number in range(count):
            theta = rng.normal(size=len(bank.dimensions))
            person = simulation.Respondent(case.truth, theta, seed=rng)
            session = clock(f"start{row}", one.start, **case.who(number))
            item = clock(f"first next_item{row}", session.next_item)
            while item is not None:
                item = clock(
                    f"answer and next_item{row}", _step, session, item, person.answer(item)
                )
            clock(f"estimate{row}", getattr, session, "estimate")
    for method in (engine.scores, engine.responses, engine.exposure, engine.audit):
        clock(method.__name__, method)
    clock("save", engine.save, "engine.json")
    clock("load", kind.load, "engine.json", bank)
    clock("simulate, 400 sessions", sb.simulate, "study.toml", workers=1, progress=False)


def _plot(clock: Clock, function: object, *arguments: object) -> None:
    def draw() -> None:
        figure: matplotlib.figure.Figure = function(*arguments)
        figure.savefig(io.BytesIO(), format="svg")

    clock(function.__name__, draw)


def checks(case: Case, clock: Clock) -> None:
    bank, responses = case.bank, _checked(case)
    scored = sb.score(bank, case.answers)
    scored = scored if bank.is_rating else scoring.score_persons(bank, responses)
    clock("diagnose, full=False", diagnostics.diagnose, bank, responses, scored, full=False)
    found = clock("diagnose", diagnostics.diagnose, bank, responses, scored)
    halves = (responses.rater if bank.is_rating else responses.person).index % 2
    clock("differential_functioning", diagnostics.differential_functioning, bank, responses, halves)
    curves = clock("bank_information", diagnostics.bank_information, bank)
    clock("coverage", diagnostics.coverage, curves)

    sampling = {"converged": True, "method": "laplace"}
    clock("judge", report.judge, bank, responses, found, sampling)
    clock("render_summary", report.render_summary, bank, responses, found, sampling)
    clock("render_report", report.render_report, bank, responses, found, None, sampling)
    _plot(clock, report.plot_wright_map, bank, found)
    _plot(clock, report.plot_curves, bank, found)
    _plot(clock, report.plot_information, bank)
    if bank.is_rating:
        _plot(clock, report.plot_ratees, found)
        _plot(clock, report.plot_raters, found)
        _plot(clock, report.plot_network, responses)
    else:
        _plot(clock, report.plot_dif, found)
    if len(bank.dimensions) > 1:
        _plot(clock, report.plot_correlations, bank)


def fits(case: Case, clock: Clock) -> None:
    quietly = {"method": "laplace", "progress": False}
    fit = clock("calibrate", sb.calibrate, case.answers, **quietly)
    clock("Fit.save, report=False", fit.save, "fit", report=False)
    clock("Fit.load", sb.Fit.load, "fit")
    found = clock("Fit.diagnostics", getattr, fit, "diagnostics")
    clock("Fit.report", fit.report)
    clock("Fit.to_excel", fit.to_excel, "fit.xlsx")
    _plot(clock, report.plot_chains, fit.posterior, found)
    _plot(clock, report.plot_prior_posterior, fit.posterior, found)
    again = clock("Fit.refit", fit.refit, seed=2, progress=False)
    clock("compare", sb.compare, {"one": fit, "other": again})
    wave = case.simulate(seed=4)
    clock("update", sb.update, fit, wave, progress=False)
    groups = {"one": case.answers, "other": wave}
    batch = {"report": False, "workers": 1, **quietly}
    clock("calibrate_batch, two groups", sb.calibrate_batch, groups, "batch", **batch)
