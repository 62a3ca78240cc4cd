"""What is refused before any sampling, and how specs are read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import setcat_bayes as sb
from setcat_bayes.calibration.inference import declare
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.simulation import generate_rating_bank
from tests.calibration.cases import checked

EXAMPLES = sorted((Path(__file__).parents[2] / "models" / "specs").glob("*.toml"))


def answers(n_items, people=12, top=1):
    person, item = np.indices((people, n_items)).reshape(2, -1)
    score = np.random.default_rng(0).integers(0, top + 1, len(item))
    return pd.DataFrame({"person": person, "item": item, "score": score})


def pattern(*dimensions):
    return pd.DataFrame({"item": range(len(dimensions)), "dimension": dimensions})


def test_the_example_specs_are_valid():
    assert len(EXAMPLES) >= 3
    for path in EXAMPLES:
        assert ModelSpec.resolve(path) != ModelSpec()


def test_keywords_override_a_file_and_tables_merge(tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text('model = "GPCM"\nseed = 3\n[data]\nscale = "1..5"\nmissing = [9]\n')
    spec = ModelSpec.resolve(path, seed=4, method=None, data={"missing": [99]})
    assert (spec.model, spec.seed, spec.method) == ("gpcm", 4, "nuts")
    assert (spec.data.scale, spec.data.missing) == ((1, 2, 3, 4, 5), (99,))


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        ("4pl", {}, "mfrsm, 1pl"),
        ("absent.toml", {}, "cannot be read"),
        (None, {"testlet": True}, "Did you mean 'testlets'"),
        (None, {"data": {"scael": "1..5"}}, "Did you mean 'scale'"),
        (None, {"method": "advi"}, "'nuts' or 'laplace'"),
        (None, {"priors": {"slope": {"distribution": "fixed", "value": 1}}}, "slope_mean"),
        (
            None,
            {"priors": {"sigma_gamma": {"distribution": "normal", "mu": 0, "sigma": 1}}},
            "halfnormal",
        ),
        (None, {"priors": {"slope_sd": {"distribution": "gamma", "alpha": 2}}}, "alpha and beta"),
    ],
)
def test_a_bad_spec_names_the_key_and_the_fix(model, keys, message):
    with pytest.raises(sb.InputError, match=message):
        ModelSpec.resolve(model, **keys)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
keys = st.sampled_from([*ModelSpec.model_fields, "distribution", "chains", "slope_sd", "scale"])
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=2) | st.dictionaries(keys, v, max_size=2)
)


@given(st.dictionaries(keys, values, max_size=3))
def test_any_spec_is_read_faithfully_or_refused_clearly(given_keys):
    try:
        spec = ModelSpec.resolve(**given_keys)
    except sb.InputError:
        return
    assert ModelSpec.checked(spec.model_dump(mode="json", exclude_defaults=True)) == spec


@pytest.mark.parametrize(
    "dimensions",
    [
        ("x", "x"),
        ("x", "x", "x", "y"),
        ("x+y",) * 6,
        ("x", "x", "x", "x+y", "x+y", "x+y"),  # y is known only up to a rotation towards x
    ],
)
def test_a_loading_pattern_that_is_not_identified(dimensions):
    with pytest.raises(sb.InputError, match="cannot be identified"):
        declare(*checked(answers(len(dimensions)), pattern(*dimensions)))


def test_identified_patterns_record_their_constraints():
    dimensions = ("x", "x", "y", "y", "x+y")
    declaration = declare(*checked(answers(5), pattern(*dimensions)))
    assert "x, y: mean 0 and variance 1" in declaration.constraints[0]
    assert declare(*checked(answers(2), model="1pl")).marginal


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "2pl"}, "has 3 categories, but the 2pl model takes two"),
        ({"model": "mfrsm"}, "the model mfrsm is for ratings"),
        ({"thresholds": "item"}, "thresholds is for ratings"),
        ({"testlets": True}, "share a `unit`"),
        ({"position": True}, "needs the column `position`"),
        ({"group": "country"}, "persons table"),
        ({"covariance": "higher-order"}, "three dimensions or more"),
        ({"item_models": {"q9": "3pl"}}, "'q9', which is not an item"),
        ({"anchors": generate_rating_bank(3)}, "anchors are a rating bank"),
    ],
)
def test_a_spec_that_the_data_cannot_serve(keys, message):
    with pytest.raises(sb.InputError, match=message):
        declare(*checked(answers(4, top=2), **keys))


def test_covariates_that_say_the_same():
    persons = pd.DataFrame({"person": range(12), "age": range(12), "born": range(2000, 1988, -1)})
    with pytest.raises(sb.InputError, match="'born' follows from the terms before it"):
        declare(*checked(answers(4), persons=persons, covariates=["age", "born"]))


def test_a_nested_facet_needs_an_explicit_choice():
    rater, ratee, item = np.indices((6, 4, 2)).reshape(3, -1)
    table = pd.DataFrame({"rater": rater, "ratee": ratee, "item": item, "course": ratee // 2})
    table["score"] = np.random.default_rng(0).integers(0, 3, len(table))
    with pytest.raises(
        sb.InputError, match=r"Each ratee has only one course.*report.*hierarchy.*anchors"
    ):
        declare(*checked(table, facets=["course"]))
    choices = {"report": False, "hierarchy": True}
    for choice, modelled in choices.items():
        declaration = declare(*checked(table, facets={"course": choice}))
        assert ("course_effect" in declaration.model.named_vars) == modelled
    anchored = declare(*checked(table, facets={"course": {"0": 0.5, "1": -0.5}}))
    assert "the levels of course are anchored" in anchored.constraints
