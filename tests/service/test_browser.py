"""The pages in headless Chromium, against a real server."""

import csv
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.service.harness import KEY, Process, rating_bank, rows, survey_bank, write_test

pytestmark = pytest.mark.slow

PHONE = {"width": 360, "height": 740}
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def tab(browser, server, address):
    """A phone's tab, which must raise no error and ask no other host for anything."""
    errors, requests = [], []
    with browser.new_context(viewport=PHONE) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not errors
    assert all(url.startswith(server.url) for url in requests)


def test_an_organiser_invites_and_a_student_rates_two_teachers(browser, tmp_path):
    keys = 'length = 3\n[service]\ntitle = "Spring term"\nanonymous = true'
    roster = tmp_path / "roster.csv"
    roster.write_text("rater,ratee,ratee_name\ns1,t1,Algebra teacher\ns1,t2,History teacher\n")
    with Process(write_test(tmp_path, rating_bank(), keys)) as server, server.client() as client:
        with tab(browser, server, server.url) as page:
            page.get_by_label("Key").fill(KEY)
            page.keyboard.press("Enter")
            page.get_by_label("Roster").set_input_files(roster)
            with page.expect_download() as download:
                page.get_by_role("button", name="Make links").click()
            (row,) = csv.DictReader(download.value.path().read_text().splitlines())
        with tab(browser, server, row["link"]) as page:
            page.get_by_role("button", name="Start: Algebra teacher").click()
            for step in (1, 2, 3):  # by keyboard alone: the second option each time
                expect(
                    page.get_by_role("progressbar", name=f"Question {step} of 3")
                ).to_be_visible()
                for key in ("Tab", "ArrowDown", "Enter"):
                    page.keyboard.press(key)
            page.get_by_role("button", name="Start: History teacher").click()
            page.get_by_role("radio", name="Agree", exact=True).check()
            page.get_by_role("button", name="Next").click()
            expect(page.get_by_text("Question 2 of 3")).to_be_visible()
        with tab(browser, server, row["link"]) as page:
            page.get_by_role("button", name="Continue: History teacher").click()
            for step in (2, 3):
                expect(page.get_by_text(f"Question {step} of 3")).to_be_visible()
                page.get_by_role("radio", name="Agree", exact=True).check()
                page.get_by_role("button", name="Next").click()
            expect(page.get_by_role("status")).to_contain_text("Thank you")
        given = sorted((r["ratee"], r["score"]) for r in rows(client.get("/exports/responses.csv")))
    assert given == [("t1", "2")] * 3 + [("t2", "4")] * 3


def test_a_candidate_finishes_a_timed_test_with_a_vignette(browser, tmp_path):
    bank, with_stimulus = survey_bank(), []
    path = write_test(tmp_path, bank, "length = 6\nunits = 1\nunit_items = 3\ntime_limit = 3600")
    with Process(path) as server, server.client() as client:
        (row,) = rows(client.post("/roster", content="person\np1\n"))
        with tab(browser, server, row["link"]) as page:
            page.get_by_role("button", name="Start").click()
            expect(page.get_by_role("timer")).to_contain_text("59:")
            for step in range(1, 7):
                expect(page.get_by_text(f"Question {step} of at most 6")).to_be_visible()
                with_stimulus.append(page.get_by_text("measured its shadows").is_visible())
                page.get_by_role("group", name="Which comes next").get_by_label("north").check()
                page.get_by_role("button", name="Next").click()
            expect(page.get_by_role("status")).to_contain_text("Thank you")
        given = rows(client.get("/exports/responses.csv"))
    attributes = bank.attributes.loc[[row["item"] for row in given]]
    assert with_stimulus == attributes["unit"].notna().tolist()
    assert "111" in "".join(str(int(shown)) for shown in with_stimulus)
    assert [row["score"] == "1" for row in given] == (attributes["key"] == "A").tolist()
    assert all(float(row["seconds"]) > 0 for row in given)


def test_the_clock_sends_the_chosen_answer_when_it_runs_out(browser, tmp_path):
    path = write_test(tmp_path, survey_bank(), "length = 1\ntime_limit = 3600")
    with Process(path) as server, server.client() as client:
        (row,) = rows(client.post("/roster", content="person\np1\n"))
        with tab(browser, server, row["link"]) as page:
            page.clock.install()
            page.get_by_role("button", name="Start").click()
            page.get_by_label("east").check()
            page.wait_for_load_state()
            page.clock.fast_forward("01:00:05")
            expect(page.get_by_role("status")).to_contain_text("Thank you")
        assert len(rows(client.get("/exports/responses.csv"))) == 1
