from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.errors import InputError
from setcat_bayes.settings import read_toml
from setcat_bayes.simulation import generate_bank, generate_rating_bank
from setcat_bayes.simulation.plan import make_plan

STUDIES = Path(__file__).parents[2] / "models" / "studies"


def plan(folder=Path(), **keys):
    return make_plan(keys, "study.toml", folder)


def test_conditions_are_crossed_and_reach_their_tables():
    crossed = plan(
        kind="ratings",
        conditions={"length": [5, 10], "class_size": [3], "bank": {"items": [20, 40]}},
    )
    assert crossed.levels.to_numpy().tolist() == [[5, 3, 20], [5, 3, 40], [10, 3, 20], [10, 3, 40]]
    last = crossed.conditions[-1]
    assert (last.runs[0].settings["length"], last.people.class_size, last.pool.items) == (10, 3, 40)


def test_methods_that_differ_only_in_scoring_share_a_run():
    methods = {"a": {"method": "iom"}, "b": {}, "c": {"method": "iom", "scoring": "jml"}}
    runs = plan(kind="ratings", methods=methods).conditions[0].runs
    assert [run.scorings for run in runs] == [{"a": "bayes", "c": "jml"}, {"b": "bayes"}]


def test_a_live_tests_file_gives_the_bank_and_the_settings(tmp_path):
    bank = generate_bank(12)
    bank.save(tmp_path / "live" / "bank.json")
    (tmp_path / "live" / "test.toml").write_text('bank = "bank.json"\nlength = 4\ntop_n = 3\n')
    made = plan(tmp_path, test="live/test.toml", conditions={"length": [6]})
    assert made.bank.digest == bank.digest
    assert made.conditions[0].runs[0].settings == {"length": 6, "top_n": 3}


def test_the_identity_follows_all_but_the_replications():
    def identity(**keys):
        return plan(**{"bank": generate_bank(6)} | keys).identity

    assert identity() == identity(replications=3)
    changes = [
        {},
        {"seed": 1},
        {"bank": generate_bank(6, seed=1)},
        {"people": {"persons": 5}},
        {"test": {"length": 3}},
        {"test": {"scoring": "separate"}},
        {"field_trial": {}},
    ]
    assert len({identity(**change) for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, 'bank = "path"'),
        ({"kind": "test", "bank": generate_rating_bank()}, "the bank's is 'ratings'"),
        ({"kind": "test", "bank": 3}, "path in quotes"),
        ({"kind": "test", "replication": 3}, "Did you mean 'replications'"),
        ({"kind": "test", "conditions": {"length": 5}}, "must list its levels"),
        ({"kind": "test", "conditions": {"length": [5, 5]}}, "distinct levels"),
        ({"kind": "test", "conditions": {"lenght": [5]}}, "Did you mean 'length'"),
        ({"kind": "test", "conditions": {"length": [5, -1]}}, r"\(length = -1\)"),
        ({"kind": "test", "conditions": {"seed": [1, 2]}}, "give seed once"),
        ({"bank": generate_bank(), "conditions": {"bank": {"items": [9]}}}, "only a generated"),
        ({"kind": "test", "methods": {"m": {"scoring": "jml"}}}, "'joint' or 'separate'"),
        (
            {"kind": "test", "conditions": {"length": [5]}, "methods": {"m": {"length": 3}}},
            "method 'm': length is also in",
        ),
        ({"kind": "ratings", "field_trial": {}}, "only a study of a test"),
        ({"kind": "test", "people": {"persons": 10**9}}, "over the limit"),
        ({"kind": "test", "replications": 10**9}, "over the limit"),
    ],
)
def test_a_faulty_study_is_refused_with_its_cause(keys, message):
    with pytest.raises(InputError, match=message):
        plan(**keys)


KEYS = st.sampled_from(
    [
        "bank",
        "test",
        "people",
        "conditions",
        "methods",
        "field_trial",
        "length",
        "items",
        "scoring",
        "quotas",
        "class_size",
    ]
)
VALUES = st.recursive(
    st.integers(-2, 9) | st.floats() | st.booleans() | st.sampled_from(["", "x", "jml", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(["ratings", "test"]), st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_file_gives_a_plan_or_a_message(kind, keys):
    try:
        made = plan(kind=kind, **keys)
    except InputError as error:
        assert str(error)
    else:
        assert len(made.levels) == len(made.conditions)


@pytest.mark.parametrize("path", sorted(STUDIES.glob("[rs]*.toml")), ids=lambda path: path.stem)
def test_the_shipped_studies_are_valid(path):
    values = read_toml(path)
    assert len(plan(STUDIES, **values).tasks) >= values["replications"]
