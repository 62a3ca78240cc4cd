import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest, RatingCampaign, load_test
from tests.cat.builders import ability_bank, rating_bank, run

EXAMPLES = Path(__file__).resolve().parents[2] / "models" / "adaptive"


def test_the_example_runs(tmp_path):
    bank = ability_bank(36, dimensions=3, model="2pl", units=1, unit_size=4, seconds=40)
    bank = replace(bank, attributes=bank.attributes.assign(theme=["abstract", "applied"] * 18))
    bank.save(tmp_path / "setcat-demo" / "survey" / "bank.json")
    test = load_test(shutil.copytree(EXAMPLES, tmp_path / "models" / "adaptive") / "test.toml")
    assert [len(items) for items in run(test, 3, seconds=20)] == [12] * 3
    assert test.audit().empty


def test_the_bank_picks_the_engine_and_the_file_overrides_defaults(tmp_path):
    path = tmp_path / "test.toml"
    path.write_text('bank = "bank.json"\nlength = 4\n[service]\ntitle = "x"\n')
    for bank, engine in ((ability_bank(), AdaptiveTest), (rating_bank(), RatingCampaign)):
        bank.save(tmp_path / "bank.json", overwrite=True)
        test = load_test(path, length=9, top_n=2)
        assert type(test) is engine
        assert (test.length, test.settings.top_n, test.seed) == (4, 2, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length = 3", "names no bank"),
        ('bank = "bank.json"\nlenght = 3', r"test\.toml.*Did you mean 'length'"),
        ('bank = "bank.json"\nself = 3', "unknown key 'self'"),
        ('bank = "bank.json"\nblueprint = "absent.csv"', "absent.csv"),
    ],
)
def test_errors(tmp_path, text, message):
    ability_bank().save(tmp_path / "bank.json")
    (tmp_path / "test.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_test(tmp_path / "test.toml")


@pytest.mark.slow
def test_a_test_runs_without_the_calibration_stack(tmp_path):
    ability_bank().save(tmp_path / "bank.json")
    (tmp_path / "test.toml").write_text('bank = "bank.json"')
    script = """
import sys
from setcat_bayes.cat import load_test
session = load_test("test.toml").start()
session.answer(session.next_item(), 1)
session.estimate
heavy = {"pymc", "pytensor", "arviz", "xarray", "matplotlib", "highspy"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
