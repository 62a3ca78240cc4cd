"""Any input gives the right responses or an `InputError`, and never another exception."""

import csv
import io
import unicodedata
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.data import DataSpec, describe, read_responses, read_table, write_csv
from setcat_bayes.errors import InputError
from tests.data.samples import columns, entries, long_form, questionnaire

ids = (
    st.text("ab07 ,;|\t\"'=-.éß語", min_size=1, max_size=5)
    .map(lambda text: unicodedata.normalize("NFC", text).strip())
    .filter(lambda text: text and not text.startswith("'"))
)
answers = st.dictionaries(st.tuples(ids, ids), st.integers(0, 3), min_size=1, max_size=12)
cells = st.sampled_from(
    ["", " ", "0", "1", "2", "5", "99", "-9", "1.5", "1,0", "NA", "a", "b", "x", "é", "1e999", '"',
     "'=1", "\n", "TRUE", "a@example.org", "٣", "²", "a+b", "1..3", "A|B", "yes"]
)  # fmt: skip
headers = st.sampled_from(
    ["person", "rater", "ratee", "item", "score", "position", "seconds", "evaluation", "x", "a",
     "", "Person", "id", "dimension", "key", "codes", "labels", "reverse", "Timestamp"]
)  # fmt: skip
usual_headers = st.sampled_from(
    [["person", "item", "score"], ["rater", "ratee", "item", "score"], ["person"], ["ratee"], []]
)


@st.composite
def frames(draw, start=usual_headers):
    names = draw(start) + draw(st.lists(headers, max_size=3))
    row = st.lists(cells, min_size=len(names), max_size=len(names))
    return pd.DataFrame(draw(st.lists(row, max_size=5)), columns=names)


values = st.recursive(
    st.one_of(cells, st.integers(-9, 99), st.floats(), st.booleans(), st.none(), st.just("*")),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(cells | st.just("*"), inner, max_size=3)
    ),
    max_leaves=6,
)
specs = st.dictionaries(st.sampled_from(list(DataSpec.model_fields)), values, max_size=2)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table.csv"


@given(
    answers,
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff", "A title\n\n"]),
    st.permutations(range(3)),
)
def test_what_the_csv_module_writes_is_read_exactly(path, answers, separator, ending, top, order):
    rows = [("person", "item", "score"), *((*key, score) for key, score in answers.items())]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([row[place] for place in order] for row in rows)
    path.write_bytes((top + text.getvalue()).encode())
    assert sorted(entries(read_responses(path, spec={"scale": "0..3"}))) == sorted(rows[1:])


@given(st.lists(st.tuples(ids | ids.map("'".__add__), ids), min_size=1, max_size=6))
def test_reading_undoes_writing(path, rows):
    write_csv(pd.DataFrame(rows, columns=["a", "b"]), path, overwrite=True)
    assert list(read_table(path, required=["a", "b"]).frame.itertuples(index=False)) == rows


@given(
    st.lists(
        st.dictionaries(st.integers(-1, 12), st.integers(1, 40), min_size=1), min_size=1, max_size=4
    )
)
def test_undeclared_codes_are_never_renumbered(tallies):
    frame = columns(**{f"i{place}": tally for place, tally in enumerate(tallies)})
    try:
        responses = read_responses(frame)
    except InputError as error:
        assert "row" in str(error) and "column" in str(error)
        return
    scales = dict(zip(responses.item.ids, responses.scales, strict=True))
    assert all(scale.as_run[0] in (0, 1) for scale in scales.values())
    found = {(int(p), i, scales[i].code_for(category)) for p, i, category in entries(responses)}
    assert found == set(long_form(frame.reset_index()).itertuples(index=False))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 200), st.integers(0, 2), st.binary(max_size=2) | cells.map(str.encode)
        ),
        max_size=4,
    )
)
def test_damaged_file_gives_no_traceback(path, edits):
    data = bytearray(long_form(questionnaire(5)).to_csv(index=False).encode())
    for start, size, replacement in edits:
        data[start : start + size] = replacement
    path.write_bytes(data)
    with suppress(InputError):
        assert describe(read_responses(path))


@given(frames(), st.booleans())
def test_any_table_gives_no_traceback(path, frame, as_file):
    frame.to_csv(path, index=False)
    with suppress(InputError):
        assert describe(read_responses(path if as_file else frame))


@given(frames(st.just(["item"])), frames(st.just(["person"])), st.booleans())
def test_any_side_table_gives_no_traceback(items, persons, of_items):
    frame = pd.DataFrame({"person": ["a", "b"], "item": "x", "score": [0, 1]})
    with suppress(InputError):
        tables = {"items": items} if of_items else {"persons": persons}
        assert describe(read_responses(frame, **tables))


@given(specs, st.booleans())
def test_any_spec_gives_no_traceback(path, spec, long):
    wide = pd.DataFrame({"person": ["a", "b", "c"], "x": [0, 1, 2], "a": [1, 1, 0]})
    (long_form(wide) if long else wide).to_csv(path, index=False)
    with suppress(InputError):
        responses = read_responses(path, spec=spec)
        assert (responses.category < responses.n_categories[responses.item.index]).all()
        checked = DataSpec.checked(spec)
        assert DataSpec.checked(checked.model_dump(mode="json")) == checked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1..3", (1, 2, 3)),
        ("1-3", (1, 2, 3)),
        ("-1..1", (-1, 0, 1)),
        ("3,2,1", (3, 2, 1)),
        ("0|1-2|3 or more", (0, "1-2", "3 or more")),
        ([1.0, "2", "x"], (1, 2, "x")),
    ],
)
def test_ways_to_write_a_scale(text, expected):
    assert DataSpec.checked({"scale": text}).scale == expected


@pytest.mark.parametrize(
    "spec",
    [
        {"scale": 5},
        {"scale": "1..999999999"},
        {"scale": ["a", "A"]},
        {"scale": "1..5", "missing": 5},
        {"person": "a", "rater": "b"},
        {"labels": ["a", "b"]},
        {"credit": {"x": {"1": 0, "2": 0}}},
    ],
)
def test_contradictory_specs_are_refused(spec):
    with pytest.raises(InputError):
        DataSpec.checked(spec)
