"""The same data in every form are the same responses, and so give the same calibration."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xarray as xr
import xlsxwriter

from setcat_bayes.data import read_responses, responses_digest, write_workbook
from tests.data.samples import (
    AGREEMENT,
    entries,
    long_form,
    notes,
    questionnaire,
    ratings,
    refusal,
    truth,
)

TEXTS = {
    "plain": lambda f: f.to_csv(index=False),
    "tabs": lambda f: f.to_csv(index=False, sep="\t"),
    "continental": lambda f: (
        "\ufeff" + floats(f).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    ),
    "old Mac": lambda f: f.to_csv(index=False, lineterminator="\r"),
    "floats": lambda f: floats(f).to_csv(index=False),
    "from R": lambda f: f.to_csv(na_rep="NA", quoting=2),
    "title": lambda f: "Spring term, 2026\n\nExported by,the office\n" + f.to_csv(index=False),
    "sep line": lambda f: "sep=;\n" + f.to_csv(index=False, sep=";"),
    "blank rows": lambda f: f.to_csv(index=False).replace("\n", "\n\n , \n", 3) + ",,\n\n",
    "trailing separators": lambda f: f.to_csv(index=False).replace("\n", ",,\n"),
    "spaces": lambda f: f.to_csv(index=False, quoting=1).replace(",", ", "),
    "header case": lambda f: f.rename(
        columns=lambda c: c if c.startswith("Q") else f" {c.upper()}\xa0"
    ).to_csv(index=False),
    "shuffled": lambda f: f.sample(frac=1, random_state=1).iloc[:, ::-1].to_csv(index=False),
}


def floats(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes("Int64"), float))


def gzipped(frame, path):
    path.write_bytes(gzip.compress(frame.to_csv(index=False).encode()))


FILES = {
    "csv.gz": gzipped,
    "XLSX": lambda f, path: write_workbook({"About": pd.DataFrame({"a": ["b"]}), "S": f}, path),
    "parquet": lambda f, path: f.set_index(f.columns[0]).to_parquet(path),
    "sav": lambda f, path: pyreadstat.write_sav(floats(f), str(path)),
    "zsav": lambda f, path: pyreadstat.write_sav(floats(f), str(path), compress=True),
    "dta": lambda f, path: pyreadstat.write_dta(floats(f), str(path)),
    "xpt": lambda f, path: pyreadstat.write_xport(floats(f), str(path)),
}
OBJECTS = {
    "nullable": lambda f: f,
    "object": lambda f: f.astype(object).where(f.notna(), None),
    "categorical": lambda f: f.astype("category"),
    "text": lambda f: f.astype("str"),
    "indexed": lambda f: f.set_index(list(f.select_dtypes("str"))),
    "xarray": lambda f: floats(f).set_index(list(f.select_dtypes("str"))).to_xarray(),
}


@pytest.fixture(
    params=["test, long", "test, wide", "ratings, long", "ratings, wide"], scope="module"
)
def case(request):
    wide = questionnaire() if request.param.startswith("test") else ratings()
    clean = read_responses(long_form(wide))
    assert set(entries(clean)) == truth(wide)
    assert list(clean.item.ids) == ["Q1", "Q2", "Q3", "Q10"]
    return long_form(wide) if request.param.endswith("long") else wide, responses_digest(clean)


@pytest.mark.parametrize("form", TEXTS)
def test_text_as_programs_save_it(case, form, file):
    frame, digest = case
    assert responses_digest(read_responses(file(TEXTS[form](frame)))) == digest


@pytest.mark.parametrize("ending", FILES)
def test_other_files(case, ending, tmp_path):
    frame, digest = case
    FILES[ending](frame, path := tmp_path / f"données 1.{ending}")
    assert responses_digest(read_responses(path)) == digest


@pytest.mark.parametrize("form", OBJECTS)
def test_objects(case, form):
    frame, digest = case
    assert responses_digest(read_responses(OBJECTS[form](frame))) == digest


def test_data_array_and_bare_matrix():
    matrix = np.array([[0, 1], [1, np.nan], [1, 0]])
    array = xr.DataArray(matrix, {"person": ["a", "b", "c"], "item": ["x", "y"]})
    expected = [("a", "x", 0), ("a", "y", 1), ("b", "x", 1), ("c", "x", 1), ("c", "y", 0)]
    assert entries(read_responses(array)) == expected
    assert entries(read_responses(matrix))[:3] == [
        ("0", "item1", 0),
        ("0", "item2", 1),
        ("1", "item1", 1),
    ]


def test_rows_without_ids_go_by_their_numbers(file):
    responses = read_responses(file("a,b\n0,1\n\n1,0\n"))
    assert entries(responses) == [("2", "a", 0), ("2", "b", 1), ("4", "a", 1), ("4", "b", 0)]


def test_ids_are_text(file):
    ids = ["007", "7", "7.0", "NA", "None", "1e3", "TRUE", "1.10", "1.1"]
    responses = read_responses(file("person,item,score\n" + "".join(f"{i},{i},1\n" for i in ids)))
    assert set(responses.person.ids) == set(responses.item.ids) == set(ids)
    assert "look alike" in notes(responses)
    assert "is read as the id" in notes(responses)


def test_workbook_cells(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_string(1, 1, "Results")
        sheet.write_row(3, 1, ["Person", 1, 2])
        sheet.write_row(4, 1, [1.0, 0, "1"])
        sheet.write_row(6, 1, ["007", True, False])
        sheet.write_row(7, 1, [123456789012.0, 1, None])
    assert entries(read_responses(path)) == [
        ("1", "1", 0), ("1", "2", 1), ("007", "1", 1), ("007", "2", 0), ("123456789012", "1", 1),
    ]  # fmt: skip


def test_merged_id_belongs_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["rater", "ratee", "q"])
        sheet.merge_range("B3:B4", "s")
        sheet.write_row("C3", ["t1", 0])
        sheet.write_row("C4", ["t2", 1])
    assert entries(read_responses(path)) == [("s", "t1", "q", 0), ("s", "t2", "q", 1)]


def test_workbook_error_cell_is_named(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 0, ["person", "item", "score"])
        sheet.write_row(3, 0, ["a", "x", 1])
        sheet.write_row(4, 0, ["b", "x"])
        sheet.write_formula(4, 2, "=1/0", value="#DIV/0!")
    assert "row 5, column 'score': item 'x' has the score '#DIV/0!'" in refusal(path)


def test_one_workbook_holds_all_tables_but_like_sheets_need_a_choice(tmp_path):
    answers = long_form(questionnaire())
    items = pd.DataFrame({"item": ["Q10", "Q1", "Q2", "Q3"]})
    write_workbook({"Items": items, "Data": answers}, path := tmp_path / "all.xlsx")
    assert list(read_responses(path, items=path).item.ids) == list(items["item"])
    write_workbook({"A": answers[:50], "B": answers[50:]}, path := tmp_path / "two.xlsx")
    assert "--sheet" in refusal(path)
    assert len(read_responses(path, spec={"sheet": "a"})) == 50


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_naming(file, encoding):
    path = file("person,item,score\nZoë,x,1\n", encoding=encoding)
    assert "--encoding" in refusal(path)
    assert entries(read_responses(path, spec={"encoding": encoding})) == [("Zoë", "x", 1)]


def test_accents_match_however_they_are_composed(file):
    responses = read_responses(file("person,item,score\nZoe\u0308,x,1\nZo\xeb,y,0\n"))
    assert list(responses.person.ids) == ["Zoë"]


def test_spss_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3, 4, 5], "q": [2, 3, 9, 6, 7], "wide": [6, 7, 9, 99, 8]})
    labels = dict(enumerate(AGREEMENT, 1)) | {6: "Not reached", 9: "Omitted"}
    pyreadstat.write_sav(
        frame,
        str(path := tmp_path / "survey.sav"),
        column_labels={"q": "I like it"},
        variable_value_labels={"q": labels},
        missing_ranges={"q": [{"lo": 7, "hi": 9}], "wide": [99]},
    )
    responses = read_responses(path, spec={"scales": {"wide": "0..10"}})
    assert responses.scales[0].codes == (1, 2, 3, 4, 5)
    assert responses.scales[0].labels == tuple(AGREEMENT)
    assert responses.attributes.loc["q", "text"] == "I like it"
    assert responses.item.counts.tolist() == [2, 4]
    scored = read_responses(path, spec={"item_columns": "q", "omitted_as": "wrong"})
    assert entries(scored) == [("1", "q", 1), ("2", "q", 2), ("3", "q", 0)]
    by_label = read_responses(path, spec={"item_columns": "q", "scale": AGREEMENT[::-1]})
    assert entries(by_label) == [("1", "q", 3), ("2", "q", 2)]


def test_stata_lettered_missing_values(tmp_path):
    frame = pd.DataFrame({"person": ["a", "b", "c", "d"], "q": [0, 1, "a", "b"]})
    path = tmp_path / "test.dta"
    pyreadstat.write_dta(frame, str(path), missing_user_values={"q": ["a", "b"]})
    assert entries(read_responses(path)) == [("a", "q", 0), ("b", "q", 1)]
    scored = read_responses(path, spec={"omitted": ".b", "omitted_as": "wrong"})
    assert entries(scored)[-1] == ("d", "q", 0)


@pytest.mark.parametrize("ending", FILES)
def test_cut_files_are_refused(ending, tmp_path):
    FILES[ending](long_form(questionnaire(200)), path := tmp_path / f"cut.{ending}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    assert path.name in refusal(path)


def test_column_names_from_an_earlier_file_are_optional():
    wide = ratings()
    earlier = {"rater": "Pupil", "ratee": "Tutor", "item": "Question", "score": "Mark"}
    options = {"spec": earlier, "optional_columns": list(earlier)}
    for frame in (wide, long_form(wide), long_form(wide).rename(columns={"ratee": "Tutor"})):
        assert set(entries(read_responses(frame, **options))) == truth(wide)
    assert "no column 'Pupil'" in refusal(wide.rename(columns={"rater": "Child"}), **options)
    assert "no column 'Pupil'" in refusal(wide, spec=earlier, optional_columns=["ratee"])
