import csv

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from setcat_bayes.data import read_table, write_csv, write_workbook, writing
from setcat_bayes.errors import InputError

IDS = ["=1+1", "+1", "-x", "@SUM(A1)", "'=1+1", "'plain", "-3", "007", "NA", 'a,"b";\nc', "{=1}"]
FRAME = pd.DataFrame({"person": IDS, "=h": np.linspace(-1, 1, len(IDS)) / 3, "ok": True})


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.xlsx"])
def test_ids_survive_a_round_trip(tmp_path, name):
    path = tmp_path / name
    write_workbook({"t": FRAME}, path) if name.endswith("xlsx") else write_csv(FRAME, path)
    table = read_table(path, required=["person"])
    assert table.frame["person"].tolist() == IDS
    np.testing.assert_allclose(table.numbers("=h"), FRAME["=h"], rtol=1e-15)


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path):
    write_csv(FRAME, path := tmp_path / "out.csv")
    with path.open(newline="") as lines:
        header, *rows = csv.reader(lines)
    assert header == ["person", "'=h", "ok"]
    assert [row[0] for row in rows if row[0][0] in "=+-@"] == ["-3"]


def test_pandas_reads_what_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_BLOCK_ROWS", 2)
    frame = pd.DataFrame(
        {
            "n": [1, -2, 3],
            "x": [0.1, np.nan, -np.inf],
            "b": [True, False, True],
            "t": ["a", None, "é"],
        }
    )
    write_csv(frame, path := tmp_path / "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(path), frame)
    with pytest.raises(InputError, match="already exists"):
        write_csv(frame, path)


def test_long_table_continues_on_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_SHEET_ROWS", 2)
    write_workbook({"a/b": pd.DataFrame({"x": [1.0, np.inf, 3.0]})}, path := tmp_path / "out.xlsx")
    book = CalamineWorkbook.from_path(path)
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }
    assert sheets == {"a_b": [["x"], [1.0], ["inf"]], "a_b 2": [["x"], [3.0]]}
