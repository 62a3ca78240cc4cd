import pytest

from setcat_bayes.errors import InputError
from setcat_bayes.files import new_file, new_folder


def test_a_failed_write_leaves_nothing(tmp_path):
    for opener in (new_file, new_folder):
        with pytest.raises(KeyboardInterrupt), opener(tmp_path / "out") as draft:
            (draft / "part" if draft.is_dir() else draft).write_text("half")
            raise KeyboardInterrupt
        assert not list(tmp_path.iterdir())


def test_earlier_results_are_replaced_only_when_asked_and_other_files_stay(tmp_path):
    for name in ("result", "stale", "notes"):
        (tmp_path / name).write_text("old")
    for opener, path in ((new_folder, tmp_path), (new_file, tmp_path / "result")):
        with pytest.raises(InputError, match="--overwrite"), opener(path):
            pass
    with new_folder(tmp_path, overwrite=True, outdated=("stale",)) as draft:
        (draft / "result").write_text("new")
    assert {f.name: f.read_text() for f in tmp_path.iterdir()} == {"result": "new", "notes": "old"}
