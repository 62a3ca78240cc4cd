"""Exports of survey tools: the items are found, and nothing personal is kept."""

import json

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.data import describe, load_responses, pseudonym, read_responses, save_responses
from tests.data.samples import AGREEMENT, entries, notes, questionnaire, ratings, refusal, truth

RATINGS = ratings()
ITEMS = RATINGS.iloc[:, 2:]
WORDS = ITEMS.astype(object).map(lambda code: None if pd.isna(code) else AGREEMENT[int(code) - 1])
WHO = RATINGS[["rater", "ratee"]].set_axis(["student", "teacher"], axis=1)
NUMBERS = range(1, len(RATINGS) + 1)
MAIL = [f"private{n}@example.org" for n in NUMBERS]
NAMES = [f"Private {n}" for n in NUMBERS]
ROLES = {"rater": "student", "ratee": "teacher"}


def export(before, answers, **after):
    return pd.concat([pd.DataFrame(before, RATINGS.index), WHO, answers], axis=1).assign(**after)


def qualtrics(answers=ITEMS, legacy=False):
    frame = export(
        {
            "StartDate": "2026-03-01 10:00:00", "EndDate": "2026-03-01 10:05:00", "Status": 0,
            "IPAddress": "192.0.2.1", "Progress": 100, "Duration (in seconds)": 3, "Finished": 1,
            "RecordedDate": "2026-03-01 10:05:01", "ResponseId": [f"R_{n}" for n in NUMBERS],
            "RecipientLastName": NAMES, "RecipientFirstName": NAMES, "RecipientEmail": MAIL,
            "ExternalReference": 2, "LocationLatitude": 1, "LocationLongitude": 2,
            "DistributionChannel": "email", "UserLanguage": "EN",
        },
        answers, Q3_4_TEXT="Private", **{"Q9_Click Count": 1},
    ).astype(object)  # fmt: skip
    questions = {name: f'How, "really",\nis {name}?' for name in frame} | {
        "ResponseId": "Response ID"
    }
    imports = {name: json.dumps({"ImportId": name}) for name in frame}
    preview = frame.iloc[[0]].assign(DistributionChannel="preview", Status=1)
    return pd.concat([pd.DataFrame([questions, imports][: 2 - legacy]), preview, frame])


EXPORTS = {
    "Qualtrics": qualtrics(),
    "Qualtrics, choice text": qualtrics(WORDS),
    "Qualtrics, legacy": qualtrics(legacy=True),
    "Google Forms": export(
        {"Timestamp": "3/1/2026 10:00:00", "Email Address": MAIL, "Score": "0 / 5"},
        WORDS,
        **{"Anything else?": [f"Private remark number {n}" for n in NUMBERS]},
    ),
    "Microsoft Forms": export(
        {"ID": NUMBERS, "Start time": "3/1/26 10:00:00", "Completion time": "3/1/26 10:05:00",
         "Email": MAIL, "Name": NAMES, "Total points": 3},
        WORDS, **{"Points - Q1": 1, "Feedback - Q1": None},
    ),
    "Moodle": export(
        {"User full name": NAMES, "Groups": 1, "Email address": MAIL, "Date": "1 March"}, WORDS
    ),
    "LimeSurvey": export(
        {"id": NUMBERS, "submitdate": "2026-03-01 10:00:00", "lastpage": 2, "startlanguage": "en",
         "seed": 12345, "token": NAMES, "ipaddr": "2001:db8::1"},
        ITEMS, interviewtime=3, groupTime1=2, Q1Time=1,
    ),
}  # fmt: skip


@pytest.mark.parametrize("tool", EXPORTS)
def test_export_gives_the_ratings_and_nothing_personal(tool, file, tmp_path):
    frame = EXPORTS[tool]
    scale = {"scale": AGREEMENT} if frame["Q1"].isin(AGREEMENT).any() else {}
    responses = read_responses(file(frame.to_csv(index=False)), spec=ROLES | scale)
    assert set(entries(responses)) == truth(RATINGS)
    assert tool.split(",")[0] in responses.layout
    save_responses(responses, tmp_path / "inputs")
    kept = describe(responses) + (tmp_path / "inputs" / "responses.json").read_text()
    assert not any(secret in kept.lower() for secret in ("private", "192.0", "db8"))


def test_qualtrics_keeps_question_text_and_true_row_numbers(file):
    frame = qualtrics()
    responses = read_responses(file(frame.to_csv(index=False)), spec=ROLES)
    assert responses.attributes.loc["Q2", "text"] == 'How, "really",\nis Q2?'
    frame.iloc[3, frame.columns.get_loc("Q2")] = -99
    assert "row 5, column 'Q2'" in refusal(file(frame.to_csv(index=False)), spec=ROLES)


def test_who_rated_whom_is_never_guessed():
    assert "--ratee" in refusal(EXPORTS["Qualtrics"])
    assert "--rater" in refusal(EXPORTS["Qualtrics"], spec={"ratee": "teacher"})


def test_labels_need_a_declared_order():
    message = refusal(EXPORTS["Google Forms"], spec=ROLES)
    assert "--scale" in message and all(label in message for label in AGREEMENT)


def test_anonymous_export_has_a_rater_per_row():
    frame = EXPORTS["Microsoft Forms"].drop(columns="student").assign(Email="anonymous")
    spec = {"ratee": "teacher", "scale": AGREEMENT}
    for responses in (
        read_responses(frame, spec=spec),
        read_responses(frame, spec=spec | {"rater": "Email"}),
    ):
        assert responses.anonymous.tolist() == [True] * len(frame)


@pytest.mark.parametrize(("column", "first"), [("Email", MAIL[0]), ("Name", NAMES[0])])
def test_names_and_addresses_as_ids_become_pseudonyms(column, first):
    frame = EXPORTS["Microsoft Forms"].drop(columns="student")
    spec = {"ratee": "teacher", "rater": column, "scale": AGREEMENT}
    ids = read_responses(frame, spec=spec).rater.ids
    assert pseudonym(first) in ids and not ids.str.contains("rivate").any()
    assert first in read_responses(frame, spec=spec | {"keep_identities": True}).rater.ids


def test_persons_table_joins_on_addresses_and_loses_personal_columns(tmp_path):
    persons = pd.DataFrame(
        {"person": MAIL, "Nachname": NAMES, "contact": MAIL, "First name": "A", "years": NUMBERS}
    )
    save_responses(read_responses(ITEMS.assign(person=MAIL), persons=persons), tmp_path)
    covariates = load_responses(tmp_path).covariates
    assert list(covariates) == ["years"]
    assert covariates.loc[pseudonym(MAIL[4]), "years"] == "5"


def test_repeated_headers(file):
    text = "Timestamp,Rate [A],Rate [A],Feedback is prompt\n2026-03-01,1,2,3\n2026-03-01,3,1,2\n"
    responses = read_responses(file(text))
    assert set(responses.item.ids) == {"Rate [A]", "Rate [A] (2)", "Feedback is prompt"}
    chosen = read_responses(file(text), spec={"item_columns": "Rate [*"})
    assert len(chosen.item) == 2
    assert "more than one column" in refusal(file(text.replace("Timestamp", "date")))


def test_background_columns_are_left_out_and_named():
    frame = ITEMS.assign(person=NUMBERS, Gender=1, age=3, Total=4, score=2)
    responses = read_responses(frame, spec={"facets": "gender"})
    assert len(responses.item) == 4
    assert "'age', 'Total', 'score'" in notes(responses)
    assert set(responses.covariates["gender"]) == {"1"}
    items = pd.DataFrame({"item": ["Q1", "age"]})
    assert list(read_responses(frame, items=items).item.ids) == ["Q1", "age"]


def test_a_background_column_of_small_numbers_does_not_pass_for_an_item():
    wide = questionnaire()
    items, few = list(wide.columns[1:]), np.resize([1, 2, 3], len(wide))
    for name in ("age_group", "Year of study", "SchoolType"):
        responses = read_responses(wide.assign(**{name: few}))
        assert list(responses.item.ids) == items and repr(name) in notes(responses)

    doubtful = wide.assign(education=few)
    assert "'education' may not be among the items" in refusal(doubtful)
    assert "'education'" in refusal(doubtful, spec={"scale": "1..5"})
    for spec in ({"ignore": "education"}, {"facets": "education"}):
        assert list(read_responses(doubtful, spec=spec).item.ids) == items
    for spec in ({"item_columns": "*"}, {"scales": {"education": "1..3"}}):
        assert "education" in read_responses(doubtful, spec=spec).item.ids

    responses = read_responses(wide.assign(overall=wide["Q1"]))
    assert "overall" in responses.item.ids and "numbered: 'overall'" in notes(responses)
