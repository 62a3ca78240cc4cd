import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sa

from setcat_bayes.data import read_table, write_workbook
from setcat_bayes.errors import InputError
from setcat_bayes.service.served import ServedTest
from tests.service.harness import (
    KEY,
    finish,
    rating_bank,
    rows,
    serving,
    survey_bank,
    write_test,
)

ANONYMOUS = "length = 3\n[service]\nanonymous = true"
CLASS = "rater,ratee\n" + "".join(f"student{n},t1\n" for n in range(6))


def links(client, roster, **parameters):
    table = rows(client.post("/roster", content=roster, params=parameters))
    return [row["link"] for row in table]


def take(client, link, task=1, choice=1, steps=99):
    """Start or resume a task, and answer until it is over or for so many steps."""
    page = client.post(f"{link}/{task}/start")
    while steps and (step := re.search(r'name="step" value="(\d+)"', page.text)):
        page = client.post(f"{link}/{task}", data={"step": step[1], "choice": choice})
        assert page.status_code == 200
        steps -= 1
    return page


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.stem}.sqlite*"))


def test_the_server_marks_the_choice_and_the_page_never_knows_the_key(tmp_path):
    bank, pages = survey_bank(), []
    other_keys = replace(bank, attributes=bank.attributes.assign(key="west"))
    for folder, variant in (("a", bank), ("b", other_keys)):
        (tmp_path / folder).mkdir()
        with serving(write_test(tmp_path / folder, variant, "length = 24")) as client:
            (link,) = links(client, "person\np\n")
            pages.append(take(client, link, steps=0).text.replace(link[-32:], ""))
            assert "Thank you" in take(client, link, choice=2).text
            scores = {r["item"]: r["score"] for r in rows(client.get("/exports/responses.csv"))}
            assert scores == {i: str(int(k == "B")) for i, k in variant.attributes["key"].items()}
    assert pages[0] == pages[1]


def test_a_link_resumes_and_stale_forms_change_nothing(survey):
    with serving(survey) as client:
        (link,) = links(client, "person\np\n")
        assert "Start" in client.get(link).text
        assert len(client.test.sittings) == 0
        page = take(client, link, steps=2).text
    with serving(survey) as client:
        assert client.get(link).text == page
        assert "Question 3 of 4" in page
        for form, status in [
            ({"step": 2, "choice": 1}, 200),
            ({"step": 2, "skip": 1}, 409),
            ({"step": 4, "choice": 1}, 409),
            ({"step": 3}, 422),
            ({"step": 3, "choice": 5}, 422),
        ]:
            reply = client.post(f"{link}/1", data=form)
            assert (reply.status_code, "Question 3 of 4" in reply.text) == (status, True)
        assert "Question 4 of 4" in client.post(f"{link}/1", data={"step": 3, "skip": 1}).text


def test_a_link_opens_only_its_own_tasks_and_only_its_hash_is_stored(campaign):
    roster = (
        "rater;ratee;ratee_name;email\nann;t1;<b>One</b>;ann@example.org\nbo;t2;Two;bo@example.org"
    )
    with serving(campaign) as client:
        table = rows(client.post("/roster", content=roster))
        assert [list(row.values())[:2] for row in table] == [
            ["ann", "ann@example.org"],
            ["bo", "bo@example.org"],
        ]
        link, secret = table[0]["link"], table[0]["link"].rpartition("/")[2]
        del client.headers["Authorization"]
        page = client.get(link)
        assert "&lt;b&gt;One" in page.text
        assert "Two" not in page.text
        assert page.headers["referrer-policy"] == "no-referrer"
        for address in (f"{link}/2/start", f"{link}/0/start", f"{link[:-1]}x/1/start"):
            assert client.post(address).status_code == 404
        assert (
            client.get("/scores", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
        )
        take(client, link)
        for private in (secret, "example.org", KEY):
            assert private.encode() not in stored_bytes(campaign)


def test_a_second_roster_adds_and_links_can_be_replaced_or_withdrawn(campaign):
    with serving(campaign) as client:
        (first,) = links(client, "rater,ratee\nann,t1\nann,t1\n")
        take(client, first, steps=1)
        kept, new = links(client, "rater,ratee\nann,t1\nann,t2\nbo,t1\n")
        assert (kept, client.get(first).text.count("<li ")) == ("", 2)
        (second,) = links(client, "rater,ratee\nann,t1\n", replace=True)
    with serving(campaign) as client:
        assert client.get(first).status_code == 404
        assert "Question 2 of 3" in client.get(f"{second}/1").text
        client.delete("/roster")
    with serving(campaign) as client:
        assert [client.get(link).status_code for link in (second, new)] == [404, 404]


def test_a_bad_roster_is_refused_whole(campaign, tmp_path):
    with serving(campaign) as client:
        for roster, message in [
            ("student,ratee\na,t\n", "Give that name to the column of those who rate"),
            ("rater,ratee\na,t\n,t\n", "The roster, row 3"),
            (f"rater,ratee\na,t\nb,{'t' * 201}\n", "The roster, row 3"),
            ("rater,ratee\n", "The roster"),
            ("", "The roster"),
        ]:
            reply = client.post("/roster", content=roster)
            assert (reply.status_code, message in reply.text) == (422, True), reply.text
        assert client.test.database.length == 0
        (tmp_path / "roster.csv").write_text(CLASS)
        write_workbook({"Sheet1": read_table(tmp_path / "roster.csv").frame}, tmp_path / "r.xlsx")
        assert len(links(client, (tmp_path / "r.xlsx").read_bytes())) == 6


def test_items_scored_right_or_wrong_need_options_before_links_are_made(tmp_path):
    bank = survey_bank()
    bare = replace(bank, attributes=bank.attributes[["dimension"]])
    with serving(write_test(tmp_path, bare)) as client:
        assert "has no options" in client.post("/roster", content="person\np\n").json()["detail"]
    bank.attributes.assign(text="<i>Pourquoi ?</i>").to_csv(tmp_path / "wording.csv")
    keys = 'length = 4\n[service]\nitems = "wording.csv"\nlanguage = "fr"\nwords.next = "Suivant"'
    with serving(write_test(tmp_path, bare, keys)) as client:
        page = take(client, *links(client, "person\np\n"), steps=0).text
    assert all(part in page for part in ('lang="fr"', "&lt;i&gt;Pourquoi", "Suivant", "south"))


def test_a_written_answer_waits_for_its_code(tmp_path):
    keys = f"length = 1\nhuman_coded = {list(survey_bank().items)}"
    with serving(write_test(tmp_path, survey_bank(), keys)) as client:
        (link,) = links(client, "person\np\n")
        assert "<textarea" in take(client, link, steps=0).text
        client.post(f"{link}/1", data={"step": 1, "text": "=1+1\r\nis two"})
        assert rows(client.get("/exports/coding.csv"))[0]["text"] == "'=1+1\nis two"


def test_the_server_keeps_the_clock(tmp_path):
    with serving(write_test(tmp_path, survey_bank(), "length = 4\ntime_limit = 6000")) as client:
        (link,) = links(client, "person\np\n")
        take(client, link, steps=0)
        (sitting,) = client.test.sittings
        sitting.shown_at -= 4000
        left = re.search(r'data-seconds="(\d+)"', take(client, link, steps=1).text)
        assert 1900 < int(left[1]) <= 2000
        sitting.shown_at -= 2010
        assert "Thank you" in client.post(f"{link}/1", data={"step": 2, "choice": 1}).text
        assert len(rows(client.get("/exports/responses.csv"))) == 1


def test_finishing_erases_the_tie_from_the_files(tmp_path):
    path = write_test(tmp_path, rating_bank(), ANONYMOUS)
    with serving(path) as client:
        everyone = links(client, CLASS)
        for link in everyone:
            take(client, link, steps=1)
    with closing(sqlite3.connect(path.with_suffix(".sqlite"))) as connection:
        (slots,) = connection.execute("SELECT slots FROM setcat_ties").fetchone()
    ties = [slots[n : n + 16] for n in range(0, 96, 16)]
    with serving(path) as client:
        for n in (4, 0, 2):
            assert "Question 2 of 3" in client.get(everyone[n]).text
            assert ties[n] in stored_bytes(path)
            assert "Thank you" in take(client, everyone[n]).text
            assert ties[n] not in stored_bytes(path)
        assert "Thank you" in take(client, everyone[0]).text  # and no second evaluation
        client.delete("/roster")
        assert not any(tie in stored_bytes(path) for tie in ties)
        exported = client.get("/exports/responses.csv")
        assert (len(rows(exported)), "student" in exported.text) == (12, False)
        reply = client.post("/sessions", json={"ratee": "t1", "rater": "student1"})
        assert (reply.status_code, reply.json()["field"]) == (422, "rater")


def test_the_database_does_not_show_who_finished_first(tmp_path, database):
    """Two classes finish in opposite orders, and what is stored about the roster is the same."""
    for name, order in (("forwards", (0, 2, 5)), ("backwards", (5, 2, 0))):
        with serving(write_test(tmp_path, rating_bank(), ANONYMOUS, name), database) as client:
            everyone = links(client, CLASS)
            for n in order:
                take(client, everyone[n], choice=1 + n // 2)
            done = [row["done"] == "True" for row in rows(client.get("/exports/roster.csv"))]
            assert done == [n in order for n in range(6)]
    url = database.replace("postgresql", "postgresql+psycopg") if "://" in database else None
    with sa.create_engine(url or f"sqlite:///{database}", poolclass=sa.NullPool).connect() as db:
        forwards, backwards = db.execute(sa.text("SELECT ratee, slots FROM setcat_ties"))
        log = db.execute(sa.text("SELECT kind, session, body FROM setcat_events")).all()
    assert forwards == backwards
    assert {(kind, session) for kind, session, body in log if "student" in body} == {
        ("invite", None)
    }


def test_an_anonymous_export_is_not_in_order_of_arrival(tmp_path):
    with serving(write_test(tmp_path, rating_bank(), ANONYMOUS)) as client:
        arrived = [f"t{n:02}" for n in range(20)]
        for ratee in arrived:
            finish(client, (1, 4), ratee=ratee)
        exported = rows(client.get("/exports/responses.csv"))[::3]
    assert [row["evaluation"] for row in exported] == [str(n) for n in range(1, 21)]
    assert sorted(ratees := [row["ratee"] for row in exported]) == arrived != ratees


def test_teachers_get_no_student_and_no_score_from_under_five_raters(campaign):
    with serving(campaign) as client:
        for ratee, n_raters in (("five", 5), ("four", 4)):
            for n in range(n_raters):
                finish(client, (2, 3), ratee=ratee, rater=f"student{n}")
        client.post("/sessions", json={"ratee": "four", "rater": "student who gave no answer"})
        download = client.get("/exports/teachers.csv")
        assert all(row["theta"] for row in rows(client.get("/exports/ratees.csv")))
    five, four = rows(download)
    assert "student" not in download.text
    assert float(five["lower"]) < float(five["theta"]) < float(five["upper"])
    assert len(five["theta_sd"]) <= len("0.123")
    assert [cell for cell in four.values() if cell] == [
        "four",
        "4",
        "withheld: fewer than 5 raters",
    ]


@pytest.mark.parametrize("test", ["survey", "campaign"])
def test_the_organiser_signs_in_and_sees_the_response(request, test):
    roster = CLASS if test == "campaign" else "person\n" + "\n".join("abcdef")
    with serving(request.getfixturevalue(test)) as client:
        with_key = {"Authorization": client.headers.pop("Authorization")}
        assert client.post("/sign-in", data={"key": "wrong"}).status_code == 401
        page = client.post("/sign-in", data={"key": KEY}).text
        form = {"token": re.search(r'name="token" value="(\w+)"', page)[1]}
        files = {"file": ("roster.csv", roster)}
        assert client.post("/organiser/roster", files=files).status_code == 403
        everyone = [
            r["link"] for r in rows(client.post("/organiser/roster", files=files, data=form))
        ]
        for n, steps in enumerate((9, 9, 9, 1)):
            take(client, everyone[n], choice=n + 1, steps=steps)
        overview = client.get("/overview", headers=with_key).json()
        page = client.get("/organiser").text
        for address in re.findall(r'href="(/organiser/exports/[^"]+)"', page):
            assert rows(client.get(address))
        client.post("/organiser/sign-out", data=form)
        assert client.get("/organiser").status_code == 401
    assert overview["totals"] == {"invited": 6, "started": 4, "finished": 3, "response_rate": 0.5}
    assert "<dd>50%</dd>" in page
    sd = (
        overview["ratees"][0]["sd"] if test == "campaign" else overview["precision"][0]["median_sd"]
    )
    assert 0 < sd < 1.5
    assert f"<td>{sd:.2f}</td>" in page


def test_links_and_pages_follow_the_public_address(survey):
    with serving(survey, address="https://tests.example.org/spring") as client:
        (link,) = links(client, "person\np\n")
        assert link.startswith("https://tests.example.org/spring/r/")
        page = client.get(link.removeprefix("https://tests.example.org/spring")).text
        assert re.findall(r'(?:href|action)="(/\w+)', page) == ["/spring", "/spring"]
        signed_in = client.post("/sign-in", data={"key": KEY}, follow_redirects=False)
        assert "Secure" in signed_in.headers["set-cookie"]


def test_a_roster_of_students_needs_no_renaming(survey):
    with serving(survey) as client:
        (row,) = rows(client.post("/roster", content="Class,Student ID\n7b,007\n"))
    assert (row["person"], row["Class"]) == ("007", "7b") and "/r/" in row["link"]


def test_wording_that_would_fail_respondents_stops_the_start(tmp_path):
    wording = tmp_path / "wording.csv"
    path = write_test(tmp_path, survey_bank(), 'length = 4\n[service]\nitems = "wording.csv"')
    wording.write_text("item,key\ni01,B\n")
    with serving(path) as client:
        links(client, "person\np\n")
    for rows_, message in [
        ("i01,Z", "'i01' has the key 'Z'"),
        ("i01,A\ni01,B", "row 3: item 'i01' is listed twice"),
        ("1,A", "has none of the items 'i01'"),
    ]:
        wording.write_text(f"item,key\n{rows_}\n")
        with pytest.raises(InputError, match=message):
            ServedTest(path)
