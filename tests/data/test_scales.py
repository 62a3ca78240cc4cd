"""Codes never change silently."""

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.data import Scale, category_counts, describe, read_responses
from tests.data.samples import AGREEMENT, codes, columns, entries, long_form, notes, refusal


def even(first, last, count=30):
    return dict.fromkeys(range(first, last + 1), count)


def run(first, last):
    return tuple(range(first, last + 1))


def test_scale_from_one_has_no_category_zero():
    responses = read_responses(columns(a=even(1, 5), b=even(1, 5)))
    assert responses.scales == (Scale.run(5, start=1),) * 2
    assert "1 to 5 (5 categories)" in describe(responses)
    assert responses.notes == ()


@pytest.mark.parametrize("spec", [None, {"scale": "1..7"}])
def test_category_that_nobody_chose_keeps_its_place(spec):
    responses = read_responses(columns(a=even(2, 7), b=even(1, 7)), spec=spec)
    assert category_counts(responses)[0].tolist() == [0, *[30] * 6]
    assert "category 1 on item 'a'" in notes(responses)


@pytest.mark.parametrize(
    ("others", "tally", "expected"),
    [
        ([even(0, 1)] * 3, even(0, 3), run(0, 3)),
        ([even(0, 1)] * 3, even(1, 5), run(1, 5)),
        ([even(0, 1)] * 3, {1: 99}, run(0, 1)),  # everybody got it right
        ([even(0, 1)] * 3, {0: 99}, run(0, 1)),
        ([even(0, 1)] * 3, even(1, 2), run(0, 2)),  # nobody failed outright
        ([even(1, 5)] * 3, even(0, 1), run(0, 1)),
        ([even(1, 5)] * 3, even(1, 4), run(1, 5)),
        ([even(1, 5)] * 3, even(3, 5), run(1, 5)),
        ([even(1, 5)] * 3, {5: 99}, run(1, 5)),
        ([even(1, 5)] * 3, {1: 99}, run(1, 5)),
        ([even(1, 5)] * 3, {1: 60, 2: 3}, run(1, 5)),
        ([even(1, 5)] * 3, even(1, 2), run(1, 2)),  # yes or no
        ([even(1, 5)] * 3, even(1, 7), run(1, 7)),
        ([even(1, 5)] * 3, {1: 9, 2: 9, 4: 9, 5: 9}, run(1, 5)),
        ([even(0, 3)] * 3, even(1, 3), run(0, 3)),
        ([even(0, 3)] * 3, even(0, 2), run(0, 3)),
        ([even(0, 3)] * 3, {0: 90, 1: 2}, run(0, 1)),  # a hard dichotomous item
        ([even(0, 3)] * 3 + [even(0, 1)], even(0, 2), run(0, 2)),  # maximum scores differ
        ([even(0, 3), even(0, 1), even(1, 5), even(1, 5)], even(2, 4), run(1, 5)),
        ([even(0, 1), even(1, 5)], {1: 99}, run(0, 1)),
    ],
)
def test_undeclared_scale_among_other_items(others, tally, expected):
    named = {f"other{place}": other for place, other in enumerate(others)}
    found = codes(read_responses(columns(odd1=tally, **named)))
    assert found == {"odd1": expected} | {item: tuple(other) for item, other in named.items()}


def test_item_everyone_got_right_is_scored_right_and_named():
    responses = read_responses(columns(easy={1: 40}, b=even(0, 1)))
    assert category_counts(responses)[1].tolist() == [0, 40]
    assert "same score on 'easy'" in notes(responses)


def test_ratings_share_one_scale():
    frame = columns(a=even(1, 2), b=even(3, 5), c={1: 30}).reset_index(names="rater")
    assert set(codes(read_responses(frame.assign(ratee="t"))).values()) == {run(1, 5)}
    frame = columns(a=even(0, 1), b=even(1, 5)).reset_index(names="rater")
    assert "share one scale" in refusal(frame.assign(ratee="t"))
    frame = columns(a=even(1, 5), b=even(1, 5), dept=even(1, 8)).reset_index(names="rater")
    assert "of 'dept' do not fit" in refusal(frame.assign(ratee="t"))


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        *((even(1, 5), stray) for stray in (99, -9, 9, 8, 7, -1, 2.5, "3?", "n/a", "inf", 10**30)),
        (even(0, 1), 9),
        (even(0, 1), 4),
        (even(1, 7), 9),
    ],
)
def test_stray_value_is_refused_by_row_and_column(usual, stray):
    frame = columns(a=usual, b=usual)
    frame.iloc[10, 1] = stray
    assert "row 12, column 'b'" in refusal(frame)
    assert len(read_responses(frame, spec={"missing": [stray]})) == frame.size - 1


def test_code_that_is_stray_for_one_item_only():
    frame = columns(a=even(0, 1) | {9: 4}, b=even(0, 10))
    assert "item 'a' has the score 9" in refusal(frame)
    responses = read_responses(frame, spec={"missing": 9, "scales": {"b": "0..10"}})
    assert responses.item.counts.tolist() == [60, 330]


def test_item_of_nothing_but_a_missing_code():
    assert "has the score 99" in refusal(columns(a=even(0, 1), b={99: 5}))


def test_scale_resting_on_one_answer_is_pointed_out():
    responses = read_responses(columns(a=even(1, 5) | {0: 1}, b=even(1, 5)))
    assert "--missing 0" in notes(responses)


def test_every_kind_of_blank_is_missing():
    cells = [0, 1, None, np.nan, pd.NA, "", "  ", "NA", "NaN", "None", ".", -9]
    responses = read_responses(pd.DataFrame({"a": cells, "b": 1}), spec={"missing": -9})
    assert responses.item.counts.tolist() == [2, 12]


def test_labels_in_declared_order_whatever_their_case():
    frame = columns(a={"none": 1, "MILD ": 1, "Can’t cope": 1})
    responses = read_responses(frame, spec={"scale": "None|Mild|Bad|Can't cope"})
    assert responses.category.tolist() == [0, 1, 3]
    assert responses.scales[0].codes == ("None", "Mild", "Bad", "Can't cope")
    numbered = read_responses(
        columns(a={"Agree": 1, 2: 1}), spec={"scale": "1..5", "labels": AGREEMENT}
    )
    assert numbered.category.tolist() == [3, 1]


def test_ordered_categorical_declares_its_scale():
    frame = pd.DataFrame({"a": pd.Categorical(["Agree", "Disagree"], AGREEMENT, ordered=True)})
    assert read_responses(frame).category.tolist() == [3, 1]
    numbers = pd.DataFrame({"a": pd.Categorical([2, 3, 5], ordered=True)})
    assert read_responses(numbers).category.tolist() == [1, 2, 4]


def test_reversal_uses_the_whole_scale():
    frame = columns(a=even(2, 5, 1), b=even(1, 5, 1))
    items = pd.DataFrame({"item": ["a", "b"], "Reverse": ["yes", None]})
    for responses in (
        read_responses(frame, spec={"reverse": "a"}),
        read_responses(frame, items=items),
    ):
        assert [c for _, item, c in entries(responses) if item == "a"] == [3, 2, 1, 0]
        assert responses.scales[0].category_of[1] == 4
    assert "no such item" in refusal(frame, spec={"reverse": "c"})


def test_key_applies_to_the_original_codes():
    frame = columns(a={1: 1, 3: 1, 5: 1, 9: 1})
    responses = read_responses(frame, spec={"keys": {"a": 5}})
    assert responses.scales == (Scale((1, 3, 5, 9), (0, 0, 1, 0)),)
    assert responses.category.tolist() == [0, 0, 1, 0]
    assert "key 2, which is not among its options 1, 3, 5, 9" in refusal(
        frame, spec={"keys": {"a": 2}}
    )


def test_keys_in_the_items_table():
    full = dict.fromkeys("ABCD", 5)
    frame = columns(a=full, b=full, c={"a": 1, "B": 1})
    items = pd.DataFrame({"item": ["a", "b", "c"], "key": ["b", "A|D", "A"]})
    responses = read_responses(frame, items=items)
    assert [s.categories for s in responses.scales] == [(0, 1, 0, 0), (1, 0, 0, 1), (1, 0, 0, 0)]
    scored = read_responses(columns(a=even(0, 1), b=even(0, 1), c={1: 3}), items=items)
    assert set(scored.scales) == {Scale.run(2)}
    assert list(scored.attributes["key"]) == list(items["key"])


@pytest.mark.parametrize(
    ("options", "stray"), [("ABCD", 9), ("ABCD", "*"), ((1, 2, 3, 4), 8), ((1, 3, 5), 99)]
)
def test_missing_code_is_not_taken_for_a_wrong_option(options, stray):
    frame = columns(a=dict.fromkeys(options, 9) | {stray: 2})
    assert "--missing" in refusal(frame, spec={"keys": {"a": options[0]}})


def test_credit_for_two_digit_codes():
    spec = {"credit": {"a": {20: 2, 10: 1, 11: 1, 70: 0}}}
    assert read_responses(columns(a={70: 1, 11: 1, 20: 1}), spec=spec).category.tolist() == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [
        ({}, [0, 1]),
        ({"omitted_as": "wrong"}, [0, 1, 0]),
        ({"not_reached_as": "wrong"}, [0, 1, 0, 0]),
    ],
)
def test_omitted_and_not_reached(treatment, expected):
    spec = {"omitted": 9, "not_reached": 6} | treatment
    responses = read_responses(columns(a={0: 1, 1: 1, 9: 1, 6: 2}), spec=spec)
    assert responses.category.tolist() == expected
    assert "(omitted) count as" in notes(responses) and "(not reached)" in notes(responses)


def test_a_banks_codes_decide_however_few_the_answers():
    bank = {"a": Scale.run(5, 1), "b": Scale.run(2), "c": Scale(("A", "B"), (0, 1))}
    frame = pd.DataFrame({"person": "p", "item": ["c", "b", "a"], "score": ["b", 1, 5]})
    responses = read_responses(frame, scales=bank, new_items=False)
    assert entries(responses) == [("p", "a", 4), ("p", "b", 1), ("p", "c", 1)]
    assert "its scale is 1 to 5" in refusal(frame.assign(score=["A", 1, 0]), scales=bank)


def test_items_outside_a_bank():
    bank = {"a": Scale.run(5, 1), "b": Scale.run(5, 1)}
    wide = columns(a={1: 2}, new={2: 1, 4: 1}).reset_index()
    for frame in wide, long_form(wide):
        assert "'new' is not in the bank" in refusal(frame, scales=bank, new_items=False)
        assert codes(read_responses(frame, scales=bank))["new"] == run(1, 5)
        rest = read_responses(frame, scales=bank, new_items=False, spec={"ignore": "new"})
        assert list(rest.item.ids) == ["a"]
