"""Saving, selecting and joining responses."""

import json

import numpy as np
import pandas as pd
import pytest

from setcat_bayes.data import (
    WAVE,
    describe,
    join_responses,
    load_responses,
    read_responses,
    responses_digest,
    save_responses,
)
from setcat_bayes.errors import InputError
from tests.data.samples import AGREEMENT, entries, long_form, questionnaire, ratings


def survey(seed=0, **spec):
    wide = questionnaire(seed=seed)
    frame = long_form(wide).assign(position=1, seconds=lambda f: f["score"].replace(1, None) / 3)
    return read_responses(
        frame,
        items=pd.DataFrame({"item": wide.columns[1:], "dimension": list("aabb"), "unit": None}),
        persons=wide[["person"]].assign(group=["é", None, "01"] * 10),
        spec={"scale": "1..5", "labels": AGREEMENT, "reverse": "Q2"} | spec,
    )


def campaign(seed=0):
    wide = ratings(seed).assign(course=["x", "y"] * 12)
    wide.loc[20:, "rater"] = None
    return read_responses(wide, spec={"facets": "course"})


@pytest.mark.parametrize("make", [survey, campaign])
@pytest.mark.parametrize("joined", [False, True])
def test_saving_loses_nothing(make, joined, tmp_path):
    responses = join_responses(make(), make(1)) if joined else make()
    save_responses(responses, tmp_path)
    loaded = load_responses(tmp_path)
    assert entries(loaded) == entries(responses)
    assert loaded.scales == responses.scales
    assert describe(loaded) == describe(responses)
    for name in ("position", "seconds", "anonymous"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(responses, name))
    for name in ("attributes", "covariates"):
        assert getattr(responses, name) is None or getattr(loaded, name).equals(
            getattr(responses, name)
        )
    assert responses_digest(loaded) == responses_digest(responses) != responses_digest(make(2))


def test_edited_cut_and_newer_folders_are_refused(tmp_path):
    save_responses(survey(), tmp_path)
    path = tmp_path / "responses.json"
    text = path.read_text()
    for changed, expected in (
        (text.replace('"Q1"', '"Q9"'), "changed"),
        (text[:100], "damaged"),
        (json.dumps(json.loads(text) | {"version": 2}), "newer release"),
    ):
        path.write_text(changed)
        with pytest.raises(InputError, match=expected):
            load_responses(tmp_path)


def test_dropping_an_item_equals_never_reading_it():
    assert responses_digest(survey().without(["Q2"])) == responses_digest(survey(ignore="Q2"))
    with pytest.raises(InputError, match="no item 'Q7'"):
        survey().without(["Q7"])


def test_people_who_come_again_are_new_people():
    first, second = survey(), survey(1)
    joined = join_responses(join_responses(first, second), second)
    renamed = [(f"{p} (wave {w})", i, c) for w in (2, 3) for p, i, c in entries(second)]
    assert entries(joined) == entries(first) + renamed
    assert joined.covariates[WAVE].tolist() == [wave for wave in "123" for _ in range(30)]


def test_joined_ratings_keep_named_raters_and_renumber_anonymous_ones():
    first, second = campaign(), campaign(1)
    joined = join_responses(first, second)
    assert (len(joined.rater), joined.anonymous.sum(), len(joined.ratee)) == (18, 8, 4)
    later = joined.select(joined.facets[WAVE].index == 1)
    assert sorted(e[1:] for e in entries(later)) == sorted(e[1:] for e in entries(second))
    assert len(joined.evaluation) == 48


def test_waves_that_do_not_fit_together():
    new_item = read_responses(pd.DataFrame({"person": ["n"], "fresh": [1]}))
    for later, expected in (
        (campaign(), "are ratings"),
        (survey(reverse=[]), "coded differently"),
        (new_item, "No dimension is given for 'fresh'"),
    ):
        with pytest.raises(InputError, match=expected):
            join_responses(survey(), later)
