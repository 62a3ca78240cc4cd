"""`Bank.from_table` in our own layout."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setcat_bayes import Bank, InputError
from setcat_bayes.data import Scale
from tests.bank.samples import THETA, category_probabilities, from_step_logits, survey_bank

COVARIANCE = pd.DataFrame([[1, 0.5], [0.5, 4]], index=["y", "x"], columns=["y", "x"])


def table(text):
    return pd.read_csv(StringIO(text.replace(" ", "\n")), dtype=str)


def test_every_kind_of_item_in_one_table():
    items = table(
        "item,dimension,a,b,c,b1,b2,a_x,a_y,d,theme 01,x,1.2,-0.5,0.2,,,,,,art "
        "02,y,1.5,,,-1,0.5,,,,law 03,x+y,,,,,,0.6,0.9,0.3,"
    )
    bank = Bank.from_table(items, covariance=COVARIANCE.iloc[::-1], mean={"x": 1, "y": 2})
    assert (bank.items, bank.dimensions) == (("01", "02", "03"), ("y", "x"))
    assert bank.item_models == ("3pl", "gpcm", "2pl")
    assert bank.values.slopes.tolist() == [[0, 1.2], [1.5, 0], [0.9, 0.6]]
    assert bank.values.covariance.tolist() == [[1, 0.5], [0.5, 4]]
    assert bank.values.mean.tolist() == [2, 1]
    assert category_probabilities(bank, 0, [0.5])[0, 1] == pytest.approx(0.814820, abs=1e-6)
    steps = 1.5 * (THETA[:, None] - [-1, 0.5])
    np.testing.assert_allclose(category_probabilities(bank, 1), from_step_logits(steps))
    assert list(bank.attributes) == ["theme", "dimension"] and bank.scales[1] == Scale.run(3)


def test_a_calibrations_items_table_reads_as_it_is():
    bank = survey_bank()
    again = Bank.from_table(bank.item_summary.assign(infit=1.0, flags=""))
    assert again.item_models == bank.item_models
    np.testing.assert_allclose(again.values.slopes, bank.values.slopes)
    np.testing.assert_allclose(again.values.intercepts, bank.values.intercepts, rtol=0.05)
    assert not any(name.endswith("_sd") for name in again.attributes)


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffItem bank 2024\r\n\r\n Item ;A; B \r\n007;1,25;-0,5\r\n;;\r\nx;0,8;1\r\n"
    (tmp_path / "items.csv").write_text(text, encoding="utf-8")
    bank = Bank.from_table(tmp_path / "items.csv")
    assert bank.item_summary[["item", "a", "b"]].to_numpy().tolist() == [
        ["007", 1.25, -0.5],
        ["x", 0.8, 1],
    ]


def test_a_dimension_may_be_called_na(tmp_path):
    bank = Bank.from_table(pd.DataFrame({"item": ["x", "y"], "dimension": ["PA", "NA"], "b": 0}))
    table = bank.export(tmp_path / "out.csv", to="table").files[0]
    assert Bank.from_table(table).dimensions == ("PA", "NA")


def test_codes_keys_and_reversals():
    items = table("item,b1,b2,codes,key,reverse a,0,1,,,yes b,0,,A|B|C,b, c,0,1,no|some|all,,")
    assert Bank.from_table(items, first_code=1).scales == (
        Scale((1, 2, 3), (2, 1, 0)),
        Scale(("A", "B", "C"), (0, 1, 0)),
        Scale(("no", "some", "all"), (0, 1, 2)),
    )


def test_testlets_positions_and_the_normal_metric():
    items = table("item,a,b,unit x,1,2,text y,1,0,text z,1,0,")
    bank = Bank.from_table(items, testlet_sd=0.6, position_effect=0.01, metric=1.7)
    assert bank.item_testlet.tolist() == [0, 0, -1] and bank.values.testlet_sd.tolist() == [0.6]
    assert bank.item_summary.loc[0, ["a", "b"]].tolist() == [1.7, 2]


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("item,a,b x,1,0 x,1,1", {}, "row 3: item 'x' is listed twice"),
        ("item,a,b x,1,0 ,1,1", {}, "row 3"),
        ("a,b 1,0", {}, "no column 'item'"),
        ("item,a,b", {}, "lists no items"),
        ("item,a,b x,,0", {}, "row 2: the slope is blank"),
        ("item,a,b x,1,", {}, "row 2: the item needs b"),
        ("item,a,b x,1,hard", {}, "row 2, column 'b': 'hard' is not a plain number"),
        ("item,a,b x,inf,0", {}, "not a plain number"),
        ("item,a,b,c,d x,1,0,0,1", {}, "both b and d"),
        ("item,a,b,g x,1,0,0.2", {}, "another program's parameter"),
        ("item,slope,b x,2,0", {}, "another program's parameter"),
        ("item,a,b,c x,1,0,20", {}, "from 0 to below 1"),
        ("item,b1,b2,c x,0,1,0.2", {}, "has no guessing"),
        ("item,b1,b2,b3 x,0,,1", {}, "b2 is blank, but a later step is not"),
        ("item,b1,b3 x,0,1", {}, "no column 'b2'"),
        ("item,b1,b2,model x,0,1,graded", {}, "'graded' cannot be held"),
        ("item,b1,b2,model x,0,1,2PL", {}, "needs the model gpcm"),
        ("item,dimension,a,b x,x+y,1,0", {}, "columns a_<dimension>"),
        ("item,dimension,b x,art,0 y,Art,0", {}, "Use one spelling"),
        ("item,a_x,a_y,b x,1,1,0", {}, "Give its intercept d"),
        ("item,a,b x,1,0", {"covariance": COVARIANCE}, "name one of 'y', 'x'"),
        ("item,dimension,b x,z,0", {"covariance": COVARIANCE}, "items on 'z'"),
        ("item,a_x,a_y,d x,1,1,0", {"covariance": np.ones((2, 2))}, "positive definite"),
        ("item,a_x,a_y,d x,1,1,0", {"covariance": [[1, 0.5], [0.2, 1]]}, "symmetric"),
        ("item,b x,0", {"covariance": np.eye(2)}, "a row and a column"),
        ("item,b x,0", {"codes": "1..5"}, "has 2 categories"),
        ("item,b x,0", {"testlet_sd": 1}, "needs the column unit"),
        ("item,delta x,0", {}, "needs thresholds"),
        ("item,delta x,0", {"thresholds": [-1, 1], "rater_sd": -1}, "rater_sd must be above 0"),
        ("item,a,delta x,2,0", {"thresholds": [-1, 1]}, "has the slope 1"),
        ("item,delta x,0", {"thresholds": range(40)}, "over the limit"),
        ("item,b x,0", {"layout": "winsteps"}, "not a known format"),
    ],
)
def test_a_table_that_makes_no_bank_says_why(text, keywords, message):
    with pytest.raises(InputError, match=message):
        Bank.from_table(table(text), **keywords)


HEADERS = [
    "item",
    "a",
    "b",
    "c",
    "d",
    "b1",
    "b2",
    "d1",
    "d0",
    "a1",
    "a_x",
    "ak0",
    "g",
    "u",
    "delta",
]
HEADERS += ["tau1", "model", "dimension", "codes", "unit", "testlet_sd", "ID", "PAR1", "deltaj1"]
CELLS = [
    "",
    "0",
    "1",
    "0.2",
    "-1.5",
    "1e400",
    "1e-320",
    "NA",
    "x",
    "x+y",
    "2PL",
    "gpcm",
    "[",
    "1..2",
]


@pytest.mark.slow
@settings(max_examples=400)
@given(
    layout=st.sampled_from(["table", "mirt", "catr", "catsim", "testdesign"]),
    changes=st.dictionaries(
        st.sampled_from(HEADERS),
        st.lists(st.sampled_from(CELLS), min_size=2, max_size=2),
        max_size=3,
    ),
)
def test_any_table_gives_a_sound_bank_or_a_message(layout, changes):
    sound = {"mirt": {"a1": 1, "d": 0}, "testdesign": {"model": "1PL", "PAR1": 0}}
    items = pd.DataFrame({"item": ["p", "q"]} | sound.get(layout, {"a": 1, "b": 0}) | changes)
    try:
        bank = Bank.from_table(items, layout=layout)
    except InputError as error:
        assert "table" in str(error) or "unit" in str(error)
    else:
        for j in range(2):
            np.testing.assert_allclose(category_probabilities(bank, j).sum(axis=1), 1)


def test_a_row_of_means_is_not_an_item():
    table = pd.DataFrame({"item": ["x", "y", "Mean"], "b": [0.0, 1.0, 0.5]})
    with pytest.raises(InputError, match="row 4: 'Mean' looks like a summary"):
        Bank.from_table(table)
    assert Bank.from_table(table[::-1]).items == ("Mean", "y", "x")
