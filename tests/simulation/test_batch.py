import pandas as pd
import pytest

from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.errors import InputError, NotConvergedError
from setcat_bayes.simulation import (
    batch,
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from setcat_bayes.simulation.batch import calibrate_batch
from setcat_bayes.simulation.groups import read_groups
from setcat_bayes.workflow.calibrate import calibrate

QUIET = {"workers": 1, "progress": False}


def answers(countries, each=10):
    trial = simulate_answers(generate_bank(5), each * len(countries))
    persons = trial.persons[["person"]].assign(country=sorted(countries * each))
    return trial.responses, persons


def split(responses, by="country", persons=None, **spec):
    return read_groups(responses, by, None, persons, ModelSpec.resolve(**spec))


class CountingFit:
    """Stands in for a calibration; the number of people says how it ends."""

    def __init__(self, responses, **_):
        self.people = len(responses.person)
        if self.people == 1:
            raise InputError("One person is too few.")

    def save(self, folder, report):
        (folder / "people.txt").write_text(str(self.people))
        return self.bank

    @property
    def bank(self):
        if self.people == 2:
            raise NotConvergedError("R-hat is 1.4.")


def test_the_column_may_be_in_the_responses_or_in_the_persons_table():
    responses, persons = answers(["no", "se"])
    for groups in (split(responses.merge(persons)), split(responses, persons=persons)):
        assert {name: list(group.person.ids) for name, group in groups.items()} == {
            name: rows["person"].tolist() for name, rows in persons.groupby("country")
        }
        assert groups["se"].category.sum() == responses["score"][50:].sum()


def test_departments_share_the_scale_of_the_whole_file():
    responses = simulate_ratings(generate_rating_bank(4), 6, 60).responses
    responses["department"] = (responses["ratee"] < "t4").map({True: "arts", False: "law"})
    responses = responses[(responses["department"] == "arts") | (responses["score"] < 3)]
    groups = split(responses, "department")
    assert list(groups["law"].ratee.ids) == ["t4", "t5", "t6"]
    assert groups["law"].n_categories.tolist() == [4] * 4
    assert not groups["law"].facets


def test_a_batch_that_cannot_be_split_is_refused():
    responses, persons = answers(["no", "se"])
    with pytest.raises(InputError, match="'country' is blank for person 'p01'"):
        split(responses, persons=persons.assign(country=[None, *persons["country"][1:]]))
    with pytest.raises(InputError, match="country"):
        split(responses)
    with pytest.raises(InputError, match="column to split it"):
        split(responses, by=None)
    with pytest.raises(InputError, match="cannot use it as well"):
        split(responses, persons=persons, group="country")
    with pytest.raises(InputError, match="No group has an item 'i9'"):
        split(responses, persons=persons, exclude="i9")


def test_every_group_gets_its_own_folder_inside_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "calibrate", CountingFit)
    responses, _ = answers(["no"])
    names = ["../up", "a/b", "A b", "a:b", "..", "NUL", "batch.csv", "Côte d'Ivoire"]
    results = calibrate_batch(dict.fromkeys(names, responses), tmp_path / "out", **QUIET)
    folders = results.table["folder"]
    assert folders.str.casefold().is_unique
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*folders, "batch.csv"}


def test_a_batch_takes_a_bank_as_anchors(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "calibrate", CountingFit)
    groups = {"no": answers(["no"])[0]}
    results = calibrate_batch(groups, tmp_path / "out", anchors=generate_bank(5), **QUIET)
    assert results.table["status"].tolist() == ["done"]


def test_a_groups_folder_never_replaces_its_input(tmp_path):
    source = tmp_path / "no" / "responses.csv"
    source.parent.mkdir()
    answers(["no"])[0].to_csv(source, index=False)
    with pytest.raises(InputError, match="holds the input"):
        calibrate_batch({"no": source}, tmp_path, overwrite=True, **QUIET)


@pytest.mark.parametrize(("people", "status", "word"), [(1, 2, "too few"), (2, 3, "R-hat")])
def test_a_failed_group_is_named_and_the_others_finish(
    setcat, tmp_path, monkeypatch, people, status, word
):
    monkeypatch.setattr(batch, "calibrate", CountingFit)
    responses, _ = answers(["no"])
    responses[: 5 * people].to_csv(tmp_path / "few.csv", index=False)
    responses.to_csv(tmp_path / "many.csv", index=False)
    file = tmp_path / "batch.toml"
    file.write_text('kind = "batch"\nresponses = { few = "few.csv", many = "many.csv" }\n')
    code, printed = setcat("simulate", file, "--out", tmp_path / "out", "--workers", 1)
    assert (code, word in printed) == (status, True)
    assert (tmp_path / "out" / "many" / "people.txt").read_text() == "10"
    assert pd.read_csv(tmp_path / "out" / "batch.csv")["status"].eq("done").tolist() == [0, 1]


def test_an_interrupted_batch_repeats_only_what_is_unfinished_or_changed(tmp_path, monkeypatch):
    fitted, stops = [], {6}

    def interrupted_once(responses, **_):
        if len(responses.person) in stops:
            stops.clear()
            raise KeyboardInterrupt
        fitted.append(len(responses.person))
        return CountingFit(responses)

    monkeypatch.setattr(batch, "calibrate", interrupted_once)
    responses, _ = answers(["no"])
    groups = {"a": responses[:20], "b": responses[:25], "c": responses[:30]}
    with pytest.raises(KeyboardInterrupt):
        calibrate_batch(groups, tmp_path / "out", **QUIET)
    assert not (tmp_path / "out").exists()
    calibrate_batch(groups | {"b": responses[:35]}, tmp_path / "out", **QUIET)
    assert fitted == [4, 5, 7, 6]
    assert (tmp_path / "out" / "b" / "people.txt").read_text() == "7"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.slow
def test_a_groups_folder_equals_its_own_calibration(setcat, tmp_path):
    responses, persons = answers(["no", "se"], each=500)
    responses.to_csv(tmp_path / "responses.csv", index=False)
    persons.to_csv(tmp_path / "persons.csv", index=False)
    (tmp_path / "batch.toml").write_text(
        'kind = "batch"\nresponses = "responses.csv"\npersons = "persons.csv"\nby = "country"\n'
        'report = false\nmodel = { model = "1pl", method = "laplace", exclude = "i2" }\n'
    )
    status, printed = setcat(
        "simulate", tmp_path / "batch.toml", "--out", tmp_path / "out", "--workers", 1
    )
    assert status == 0, printed
    alone = calibrate(responses[2500:], "1pl", method="laplace", exclude="i2", progress=False)
    items = pd.read_csv(tmp_path / "out" / "se" / "items.csv")
    assert items["item"].tolist() == ["i1", "i3", "i4", "i5"]
    assert items["b"].tolist() == pytest.approx(alone.items["b"].tolist(), abs=1e-4)
