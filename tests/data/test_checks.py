"""Bad input is refused with its file, row and cause; unusual but sound input is read."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from setcat_bayes.data import Scale, describe, limits, read_responses, responses_digest
from setcat_bayes.data.formats import delimited
from tests.data.samples import entries, long_form, notes, questionnaire, ratings, refusal

HEADER = "person,item,score\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "holds no table"),
        (HEADER, "nothing below its header"),
        (HEADER + "a,x,\n", "every score is blank"),
        ("person,item\na,x\n", "no column 'score'"),
        ("item,score\nx,1\n", "no column 'person'"),
        ("rater,item,score\na,x,1\n", "no column 'ratee'"),
        ("person,item,score,Score\na,x,1,0\n", "2 columns called 'score'"),
        (HEADER + "a,x,1\n\n,x,0\n", "row 4, column 'person': the id is blank"),
        (HEADER + "a,x,1\na,,0\n", "row 3, column 'item': the id is blank"),
        (
            HEADER + "a,x,1\nb,x,1\na,x,0\n",
            "row 4: a duplicate answer of person 'a' to item 'x', which row 2",
        ),
        ("person,x,y\na,1,0\na,1,1\n", "row 3: a duplicate answer"),
        ("Title\n\n" + HEADER + "a,x,1\nb,x,0\nc,x", "row 6: 2 cells where the header has 3"),
        (HEADER + "a,x,1\nb,x,0\nc,x,0,5\n", "row 4: 4 cells"),
        (HEADER + "1,a,x,1\n2,b,x,0\n", "more cells than the header"),
        (HEADER + 'a,x,1\nb,x,"0\nc,x,1\n', "row 3: a quotation mark is never closed"),
        (HEADER + 'a,x,1\n"b,x,0\nc",x,1\n', "stray quotation mark"),
        (HEADER + "1.23457E+11,x,1\n", "a spreadsheet has turned the id"),
        (HEADER + "a,x,1\nb,x,0\n" + HEADER, "row 4"),
        ("a,x,1\nb,x,0\na,y,1\nb,y,0\n", "no header"),
        ("pupil,x\nann,1\nbo,0\ncy,1\n", "'pupil' looks like ids"),
        ("nr,x\n" + "".join(f"{n},1\n" for n in range(12)), "'nr' looks like ids"),
        ("person,item,score,seconds\na,x,1,-3\n", "row 2, column 'seconds'"),
        ('person,item,score,seconds\na,x,1,"1,234"\n', "not a plain number"),
        ("person;item;score;seconds\na;x;1;1.234\nb;x;1;2,5\n", "not a plain number"),
        ("person,item,score,position\na,x,1,1.5\n", "row 2, column 'position'"),
        ("rater,ratee,item,score\n,t,x,1\n,t,y,2\n", "'evaluation'"),
    ],
)
def test_refusal_names_the_file_and_cause(file, text, expected):
    message = refusal(file(text))
    assert "responses.csv" in message and expected in message


def test_missing_file_folder_and_wrong_object(tmp_path):
    assert "No such file" in refusal(tmp_path / "none.csv")
    assert "folder" in refusal(tmp_path)
    assert "got list" in refusal([[1, 0]])


def test_check_lists_all_problems_at_once(file, setcat):
    responses = file(HEADER + "a,x,1\na,x,0\nb,x,99\n,x,1\nc,zz,1\n")
    items = file("item\nx\nx\n", "items.csv")
    status, printed = setcat("check", responses, "--items", items)
    assert status == 2 and "5 problems" in printed and "Traceback" not in printed
    assert all(f"responses.csv, row {row}" in printed for row in (3, 4, 5, 6))
    assert "items.csv, row 3" in printed


def test_check_takes_options_over_a_spec(file, setcat):
    responses = file('pupil,tutor,a,b\ns1,t1,low,-9\ns1,t2,high,x\ns2,t2,"so, so",low\n')
    spec = file('[data]\nrater = "pupil"\nratee = "tutor"\nmissing = [1]\n', "spec.toml")
    options = ["--scale", "low|so, so|high", "--missing", "-9", "--missing", "x"]
    status, printed = setcat("check", responses, "--model", spec, *options)
    assert status == 0
    assert "4 ratings, 2 ratees, 2 raters" in printed and "'low', 'so, so', 'high'" in printed
    assert setcat("check", file(HEADER + "a,x,1\n"), "--model", "2pl")[0] == 0
    assert setcat("check", file(HEADER + "a,x,1\n"), "--model", "mfrsm")[0] == 2
    status, printed = setcat("check", responses, "--model", file("[data]\nscael = 1", "bad.toml"))
    assert status == 2 and "bad.toml" in printed and "scael" in printed


def test_other_column_names(file):
    named = read_responses(file("a,b,c\np,x,1\n"), spec={"person": "A", "item": "b", "score": "c"})
    items = pd.DataFrame({"item": ["x"]})
    usual = read_responses(file("Student ID,Question,Response\np,x,1\n"), items=items)
    assert entries(named) == entries(usual) == [("p", "x", 1)]
    assert entries(read_responses(file("rater,ratee,score\ns,t,1\n"))) == [("s", "t", "score", 1)]


@pytest.mark.parametrize(("rule", "category"), [("first", 0), ("last", 1)])
def test_duplicates_by_rule(file, rule, category):
    responses = read_responses(file(HEADER + "a,x,0\na,x,\na,x,1\n"), spec={"duplicates": rule})
    assert entries(responses) == [("a", "x", category)]


def test_facet_tells_evaluations_apart():
    frame = pd.concat([long_form(ratings(seed)).assign(Term=seed) for seed in (1, 2)])
    assert "--facets" in refusal(frame)
    responses = read_responses(frame, spec={"facets": ["term"]})
    assert list(responses.facets["term"].ids) == ["1", "2"]
    assert len(responses.evaluation) == 48


def test_position_and_seconds_follow_their_answers(file):
    text = "person;item;score;position;seconds\nb;x;1;0;1,250\na;y;0;0;0\na;x;1;1;12,5\n"
    responses = read_responses(file(text))
    assert responses.position.tolist() == [2, 1, 1]
    np.testing.assert_array_equal(responses.seconds, [12.5, np.nan, 1.25])


def test_person_without_answers_stays():
    wide = questionnaire()
    wide.iloc[3, 1:] = pd.NA
    responses = read_responses(wide)
    assert responses.person.counts[responses.person.ids.get_loc("004")] == 0
    assert "1 person with no answers: '004'" in describe(responses)
    assert "004" not in responses.compact().person.ids
    assert entries(responses.compact()) == entries(responses)
    nothing = read_responses(wide.iloc[[3]], scales={"Q1": Scale.run(5, 1)})
    assert (len(nothing), list(nothing.person.ids)) == (0, ["004"])
    assert "every answer" in describe(nothing)


def test_anonymous_ratings_are_the_same_long_wide_or_shuffled():
    wide = ratings()
    wide.loc[8:, "rater"] = None
    responses = read_responses(wide)
    assert responses.anonymous.tolist() == [False] * 4 + [True] * 16
    for form in wide[::-1], long_form(wide.assign(evaluation=wide.index[::-1])):
        assert responses_digest(read_responses(form)) == responses_digest(responses)


def test_items_table(file):
    items = file(
        " Item ;DIMENSION;Unit;minutes\n"
        "Q3;a + b;NA;1,5\nspare;a;u;NA\nQ1;a;u;2\nQ2;b;;1\nQ10;b;;1\n",
        "items.csv",
    )
    responses = read_responses(long_form(questionnaire()), items=items)
    assert list(responses.item.ids) == ["Q3", "Q1", "Q2", "Q10"]
    assert "have no answers are left out: 'spare'" in notes(responses)
    assert list(responses.attributes["dimension"]) == ["a+b", "a", "b", "b"]
    assert responses.attributes["unit"].isna().tolist() == [True, False, True, True]
    assert responses.attributes["minutes"].tolist() == ["1.5", "2", "1", "1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("item,dimension\nx,a\ny,\n", "row 3: item 'y' has no dimension"),
        ("item,dimension\nx,Algebra\ny,algebra\n", "row 3: the dimension 'algebra'"),
        ("item\nX\n", "item 'x' is not in"),
        ("name\nx\n", "no column 'item'"),
        ("item,codes\nx,1\n", "row 2: a scale needs at least 2 codes"),
        ("item,reverse\nx,maybe\n", "row 2: reverse must be"),
    ],
)
def test_faults_in_the_items_table(file, text, expected):
    assert expected in refusal(file(HEADER + "a,x,1\n"), items=file(text, "items.csv"))


def test_misspelt_item_column_is_not_dropped():
    items = pd.DataFrame({"item": ["Q1", "Q2", "Q3", "Q11"]})
    assert "'Q10' is not in" in refusal(questionnaire(), items=items)


def test_persons_table(file):
    responses = file(HEADER + "007,x,1\n8,x,0\n")
    persons = file("person,country,sex,years\n8,NA,NA,NA\n9,DE,f,1\n007,FI,m,3\n", "persons.csv")
    covariates = read_responses(responses, persons=persons).covariates
    assert covariates.fillna("").to_dict("index") == {
        "8": {"country": "NA", "sex": "", "years": ""},
        "007": {"country": "FI", "sex": "m", "years": "3"},
    }
    message = refusal(responses, persons=pd.DataFrame({"person": [7, 8]}))
    assert "row 2: person '007' is not in" in message and "There is '7'" in message


def test_stray_text_does_not_turn_a_number_into_levels():
    wide = questionnaire()
    persons = wide[["person"]].assign(years=[*range(29), "ten"])
    assert "row 31, column 'years'" in refusal(wide, persons=persons)
    assert read_responses(wide, persons=persons, spec={"ignore": "years"}).covariates.empty
    assert read_responses(wide, persons=persons.replace("ten", "K")).covariates.size == 30


def test_thousands_of_raters_need_no_dense_table():
    rng = np.random.default_rng(0)
    ratee = np.arange(36_000).repeat(4)
    rater = (rng.integers(11_000, size=36_000)[:, None] + np.arange(4)).ravel()
    frame = pd.DataFrame({"rater": rater, "ratee": ratee, "a": rng.integers(4, size=len(ratee))})
    tracemalloc.start()
    described = describe(read_responses(frame))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "144,000 ratings, 36,000 ratees" in described
    assert peak < 300 * len(frame)  # a byte per rater and ratee would be 2,750 per rating


def test_limits(file, tmp_path, monkeypatch):
    many = pd.DataFrame({"person": "p", "item": range(limits.MAX_ITEMS + 1), "score": 1})
    assert "limit of 10,000" in refusal(many)
    assert "limit of 20,000" in refusal(file(",".join(map(str, range(20_001))) + "\n"))
    assert "limit is 32 categories" in refusal(
        many[:40].assign(person=range(40), item=1, score=range(40))
    )
    assert "limit of 32" in refusal(many[:40], items=many[:40].assign(dimension=range(40)))
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "person")
        sheet.write("XFD1048576", "stray")
    assert "XFD1048576" in refusal(path)
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    assert "limit of 10." in refusal(file(HEADER + "a,x,1\n" * 11))
    monkeypatch.setattr(delimited, "MAX_FILE_BYTES", 1000)
    assert "unpacks" in refusal(file(gzip.compress(b"a" * 2000), "big.csv.gz"))


@pytest.mark.parametrize(
    "name", ["lsat7", "science", "bfi", "ratings1", "insteval", "timss2011_aus_twn"]
)
def test_reference_data_read_as_pandas_reads_them(shared, name):
    (path,) = (shared / "reference" / name).glob("responses.csv*")
    assert set(entries(read_responses(path))) == set(pd.read_csv(path).itertuples(index=False))


@pytest.mark.parametrize("header", ["Student ID", "id", "Pupil"])
def test_the_persons_table_finds_its_ids_by_itself(header):
    wide = questionnaire()
    persons = pd.DataFrame({"years": range(len(wide)), header: wide["person"]})
    earlier = {"spec": {"person": "Pupil"}, "optional_columns": ["person"]}
    covariates = read_responses(wide, persons=persons, **earlier).covariates
    assert list(covariates) == ["years"] and covariates.loc["003", "years"] == "2"


def test_a_stray_code_is_reported_once_with_its_rows():
    wide = questionnaire().astype(object)
    wide.loc[:9, "Q2"], wide.loc[20, "Q3"] = "Not applicable", 9
    _, first, second = refusal(wide, spec={"scale": "1..5"}).splitlines()
    assert "row 2," in first and "in 10 cells; the next rows are 3, 4, 5, 6" in first
    assert "row 22," in second and "cells" not in second


@pytest.mark.parametrize("form", ["{},000", "{},000.5", "{}.000,5", "{}\xa0000"])
def test_a_covariate_in_thousands_does_not_become_levels(form):
    wide = questionnaire()
    persons = wide[["person"]].assign(income=[form.format(n + 1) for n in range(len(wide))])
    assert "row 2, column 'income'" in refusal(wide, persons=persons)


def test_two_spellings_of_a_group_are_pointed_out():
    wide = questionnaire()
    persons = wide[["person"]].assign(country=["Peru", "Chile"] * 14 + ["Peru", "chile"])
    assert "different: 'chile', 'Chile'" in notes(read_responses(wide, persons=persons))
