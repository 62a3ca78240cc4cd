import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setcat_bayes import Bank, InputError
from setcat_bayes.bank.storage import checksum, load_bank
from setcat_bayes.simulation import generate_bank
from tests.bank.samples import assert_same, campus_bank, survey_bank


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A bank with every part, the bytes of its file, and a path for changed copies."""
    path = tmp_path_factory.mktemp("bank") / "bank.json"
    (bank := survey_bank()).save(path)
    return bank, path.read_bytes(), path


@pytest.mark.parametrize("make", [survey_bank, campus_bank, lambda: generate_bank(1)])
def test_a_saved_bank_comes_back_exactly(make, tmp_path):
    (bank := make()).save(tmp_path / "bank.json")
    assert_same(loaded := Bank.load(tmp_path), bank)
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "bank.json").read_bytes()
    assert loaded.digest == bank.digest != replace(loaded, position_centre=9.0).digest


def test_a_file_of_version_1_still_opens():
    bank = Bank.load(Path(__file__).with_name("version_1.json"))
    assert bank.items[1] == "=1+1" and bank.scales[2].category_of == {1: 3, 2: 2, 3: 1, 4: 0}
    assert bank.n_draws == 20 and bank.regression.groups == ("DEU", "FIN")
    np.testing.assert_allclose(bank.draws.slopes.mean(axis=0), bank.values.slopes)


def test_a_bank_is_not_replaced_unasked(saved):
    with pytest.raises(InputError, match="already exists"):
        saved[0].save(saved[2])


def test_a_bank_that_could_not_be_read_is_not_written(tmp_path):
    bank = generate_bank(2)
    broken = replace(bank, values=replace(bank.values, slopes=np.full((2, 1), np.nan)))
    with pytest.raises(InputError, match="slopes must hold finite numbers"):
        broken.save(tmp_path / "bank.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "resave",
    [
        lambda raw: b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: json.dumps(
            json.loads(raw), indent=3, sort_keys=True, ensure_ascii=False
        ).encode(),
    ],
)
def test_line_endings_encoding_and_indentation_may_change(saved, resave):
    bank, raw, path = saved
    path.write_bytes(resave(raw))
    assert_same(Bank.load(path), bank)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda raw: raw[: len(raw) // 2], "truncated"),
        (lambda raw: b"", "truncated"),
        (lambda raw: raw.replace(b'"007"', b'"008"'), "edited or damaged"),
        (lambda raw: raw.replace(b'"version": 1', b'"version": 2'), "newer format version 2"),
        (lambda raw: b"item,a,b\n", "setcat import"),
        (lambda raw: b'{"converged": true}', "is not a bank"),
        (lambda raw: b"{" + b'"a":[' * 100_000, "damaged"),
    ],
)
def test_a_file_that_is_no_whole_bank_says_why(saved, change, message):
    _, raw, path = saved
    path.write_bytes(change(raw))
    with pytest.raises(InputError, match=message):
        Bank.load(path)


def test_the_draft_of_an_unconverged_fit_is_no_bank(tmp_path):
    replace(generate_bank(2), provenance={"converged": False}).save(tmp_path / "draft.json")
    with pytest.raises(InputError, match="did not converge"):
        Bank.load(tmp_path / "draft.json")
    assert load_bank(tmp_path / "draft.json", unconverged=True).items == ("i1", "i2")


def test_a_folder_without_a_bank_says_so(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Bank.load(tmp_path)
    (tmp_path / "diagnostics.json").write_text("{}")
    with pytest.raises(InputError, match="did not converge"):
        Bank.load(tmp_path)


@given(place=st.floats(0, 1), cut=st.sampled_from([0, 1, 7, 10**9]), insert=st.binary(max_size=2))
def test_damage_is_refused_or_changes_nothing(saved, place, cut, insert):
    bank, raw, path = saved
    start = int(place * len(raw))
    path.write_bytes(raw[:start] + insert + raw[start + cut :])
    try:
        loaded = Bank.load(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert_same(loaded, bank)


JUNK = st.sampled_from([None, True, -1, 0, 10**30, 1e300, float("nan"), "", "x", [], [[]], [1], {}])


@pytest.mark.slow
@settings(max_examples=400)
@given(route=st.lists(st.integers(0, 50), min_size=1, max_size=5), junk=JUNK, drop=st.booleans())
def test_a_file_rewritten_with_a_new_checksum_is_refused_or_usable(saved, route, junk, drop):
    _, raw, path = saved
    content = json.loads(raw)
    heading = {key: content.pop(key) for key in ("format", "version", "sha256")}
    node = content
    for step in route:
        if not (isinstance(node, dict | list) and node):
            break
        parent, key = (
            node,
            list(node)[step % len(node)] if isinstance(node, dict) else step % len(node),
        )
        node = parent[key]
    if drop:
        del parent[key]
    else:
        parent[key] = junk
    path.write_text(json.dumps(heading | {"sha256": checksum(content)} | content))
    try:
        bank = Bank.load(path)
    except InputError as error:
        assert "not a usable bank" in str(error)
    else:
        assert bank.draws is None or bank.draws.slopes.shape[1:] == (6, 2)
        assert bank.values.intercepts.shape[1] >= bank.n_categories.max()
        assert np.isfinite(bank.prior_for(dict.fromkeys(["country", "age"]))[0]).all()
        bank.save(path, overwrite=True)
        assert bank._repr_html_()
