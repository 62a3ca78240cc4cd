import re

import pytest

from setcat_bayes.cat import load_test
from setcat_bayes.simulation import demo_items
from setcat_bayes.simulation.banks import numbered
from setcat_bayes.simulation.study import simulate


def test_the_keyed_option_answers_the_question():
    items = demo_items.survey_items(tuple(numbered("i", 36)))
    keyed = {row.text: row.options.split("|")["ABCD".index(row.key)] for row in items.itertuples()}
    assert len(keyed) == 36
    assert keyed["If 3x + 7 = 28, what is x?"] == "7"
    assert keyed["A rectangle has sides of 4 and 9. What is its perimeter?"] == "26"
    assert keyed["What is the median number of books a day?"] == "15"


def test_the_demo_keeps_an_earlier_folder(setcat, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    status, printed = setcat("demo", "--out", tmp_path)
    assert (status, "--overwrite" in printed) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.slow
def test_the_demo_recovers_the_truth_and_its_files_work(setcat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed = setcat("demo")
    assert status == 0, printed
    reliabilities = re.findall(r"\b(?:delta|theta|gamma|b) +\d+ +\S+ +(\S+)", printed)
    assert len(reliabilities) == 6
    assert min(map(float, reliabilities)) > 0.8
    served = re.findall(r"setcat serve (\S+)", printed)
    assert [load_test(path).length for path in served] == [6, 12]
    for name in ("ratings", "survey"):
        assert (tmp_path / "setcat-demo" / name / "report.html").exists()
    study = simulate("setcat-demo/study.toml", replications=1, workers=1, progress=False)
    assert len(study.summary) == 12
