"""The page in headless Chromium."""

from contextlib import contextmanager

import pytest

from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import countries, with_draws
from tests.report.reports import AWKWARD, Case, ratings, survey

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(browser, tmp_path):
    """Open a page offline. It must ask for nothing, complain of nothing and draw its pictures."""

    @contextmanager
    def open_page(html, width=1200):
        path, trouble = tmp_path / "report.html", []
        path.write_text(html, encoding="utf-8")
        assert path.stat().st_size < 5e6
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.set_default_timeout(120_000)
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda happening: trouble.append(getattr(happening, "url", happening)))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        lost = (
            """[...document.querySelectorAll("a")].filter(a => !document.querySelector(a.hash))"""
        )
        assert page.evaluate(f"{lost}.length") == 0
        yield page
        assert [str(t) for t in trouble if not str(t).startswith("data:")] == [path.as_uri()]
        page.close()

    return open_page


def column(page, table, number):
    return page.locator(f"[data-table={table}] td:nth-child({number})").all_text_contents()


def test_a_survey_opens_with_its_verdict_and_names_stay_text(opened):
    with opened(survey().page(), width=360) as page:
        assert page.locator("h2").first.inner_text().startswith("Mend the items below")
        assert column(page, "items", 1)[0] == AWKWARD[0]
        assert page.locator("#gallery figcaption").first.text_content() == f"{AWKWARD[0]} miskeyed"
        assert page.locator("#gallery figure").first.locator("circle").count() == 7
        assert column(page, "dif", 1)[0] == AWKWARD[1]
        assert page.locator("img[alt^='Latent correlations']").count() == 1
        assert page.locator("img[src=x]").count() == 0


def test_tables_sort_by_value_turn_pages_and_search(opened):
    harshness = ratings().diagnostics["raters"].sort_values("gamma")["rater"].tolist()
    with opened(ratings().page()) as page:
        table = page.locator("[data-table=raters]")
        table.get_by_role("button", name="Harshness").click()
        assert set(column(page, "raters", 1)[:3]) == set(harshness[:3])
        table.get_by_role("button", name="Harshness").click()
        assert column(page, "raters", 1)[0] == harshness[-1]
        table.get_by_label("Next page").click()
        assert table.locator(".controls span").inner_text() == "16–30 of 120"
        table.get_by_label("Search").fill("S07")
        assert sorted(column(page, "raters", 1)) == [f"s07{k}" for k in range(10)]


def test_no_column_is_lost_on_paper(opened):
    with opened(ratings().page(converged=False, max_rhat=None), width=688) as page:
        assert page.locator("h2").first.inner_text() == "Do not use these results"
        page.emulate_media(media="print")
        assert page.evaluate("document.documentElement.scrollWidth") <= 688
        assert not page.locator("nav").is_visible()


def test_a_thousand_items_stay_usable(opened):
    bank = with_draws(generate_bank(1000, model="gpcm", dimensions=3, seed=1), n=40)
    trial = simulate_answers(bank, 1500, length=40, seed=1)
    persons = countries(trial.persons["person"], ["a", "b"])
    with opened(Case.of(bank, trial.responses, persons=persons).page()) as page:
        page.locator("#gallery").get_by_label("Search").fill("i0777")
        assert page.locator("#gallery figcaption").first.inner_text().startswith("i0777")
        assert page.locator("*").count() < 5000


def test_six_thousand_raters_stay_usable(opened):
    bank = with_draws(generate_rating_bank(6, seed=1), sd=0.01, n=40)
    frame = simulate_ratings(bank, 500, 6000, ratees_per_rater=2, seed=1).responses
    with opened(Case.of(bank, frame).page()) as page:
        page.locator("[data-table=raters]").get_by_label("Search").fill("s5999")
        assert column(page, "raters", 1) == ["s5999"]
        assert page.locator("*").count() < 5000


@pytest.mark.parametrize(("items", "anonymous", "ratees"), [(1, 0.0, 8), (4, 1.0, 8), (3, 0.0, 1)])
def test_the_barest_ratings_have_a_report(opened, items, anonymous, ratees):
    bank = with_draws(generate_rating_bank(items, thresholds=(0.0,), seed=1))
    each = min(ratees, 2)
    frame = simulate_ratings(bank, ratees, 12, ratees_per_rater=each, anonymous=anonymous).responses
    with opened(Case.of(bank, frame).page()) as page:
        assert len(column(page, "ratees", 1)) == ratees
        assert "nan" not in page.inner_text("main").lower().split()
