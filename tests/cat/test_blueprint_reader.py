import contextlib
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.cat.constraints.blueprint import read_blueprint
from setcat_bayes.cat.constraints.conditions import Clause, parse_condition
from tests.cat.builders import ability_bank, run

EXAMPLES = Path(__file__).resolve().parents[2] / "models" / "adaptive"


def meaning(source):
    return [rule.model_dump(exclude={"name"}) for rule in read_blueprint(source)]


def test_a_table_and_toml_say_the_same(tmp_path):
    expected = meaning(EXAMPLES / "blueprint.toml")
    table = pd.read_csv(EXAMPLES / "blueprint.csv")
    saved = table.rename(columns=lambda name: f" {name.upper()} ")
    saved.to_csv(tmp_path / "b.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    table.to_excel(tmp_path / "b.xlsx", index=False)
    for source in (EXAMPLES / "blueprint.csv", table, tmp_path / "b.csv", tmp_path / "b.xlsx"):
        assert meaning(source) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cuont,,,1,", "type"),
        ("count,,,,", "needs min, max or both"),
        ("count,,,3,2", "min 3 is above max 2"),
        ("count,,,1.5,", "whole number"),
        ("count,,,few,", "not a plain number"),
        ("share,,,25,", "write 25% as 0.25"),
        ("sum,,,1,", "name an attribute"),
        ("sum,,theme,1,", "not a number"),
        ("enemies,,,,", "needs where, items or each"),
        ("exclude,theme = d,,,", "no item has theme 'd'"),
        ("exclude,theme = a or theme = b,,,", "cannot read the condition"),
        ("exclude,words > many,,,", "one number"),
        ("exclude,words > 1000,,,", "no item meets"),
        ("exclude,__import__('os').getcwd(),,,", "cannot read the condition"),
    ],
)
def test_errors_name_the_row_and_the_cause(tmp_path, row, message):
    path = tmp_path / "rules.csv"
    path.write_text(f"type,where,of,min,max\ncount,,,1,\n{row}\n")
    with pytest.raises(InputError, match=rf"rules\.csv, row 3.*{message}"):
        AdaptiveTest(ability_bank(), blueprint=path)


def test_a_misspelt_column_is_not_ignored():
    with pytest.raises(InputError, match="Did you mean 'where'"):
        read_blueprint(pd.DataFrame({"type": ["count"], "wher": ["theme = a"], "min": [1]}))


def test_conditions():
    assert parse_condition('sub area = land use | "R and D" AND n>=2 & x!=""') == [
        Clause("sub area", "=", ("land use", "R and D")),
        Clause("n", ">=", ("2",)),
        Clause("x", "!=", ("",)),
    ]


LABELS = st.text(st.characters(exclude_characters='"“”'), max_size=8)


@given(
    st.lists(
        st.tuples(LABELS, st.sampled_from(["=", "!="]), st.lists(LABELS, min_size=1)), min_size=1
    )
)
def test_any_quoted_label_reads_back(clauses):
    text = " and ".join(
        f'"{name}" {sign} ' + "|".join(f'"{value}"' for value in values)
        for name, sign, values in clauses
    )
    assert parse_condition(text) == [(name, sign, tuple(v)) for name, sign, v in clauses]


WORDS = ["theme", "words", "item", "a", "b", "i01", "=", "!=", "<", "|", "and", '"', "30", "+", " "]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join) | st.text(max_size=6)
JUNK = st.none() | st.booleans() | st.floats() | st.integers() | TEXTS | st.lists(TEXTS, max_size=2)
TYPES = ["count", "share", "sum", "mean", "enemies", "together", "require", "exclude"]
RULES = st.fixed_dictionaries(
    {"type": st.sampled_from(TYPES)},
    optional={
        "where": st.sampled_from(["theme = a", "words < 30"])
        | JUNK
        | st.dictionaries(TEXTS, JUNK, max_size=2),
        "items": st.just("i01|i02") | JUNK,
        "each": st.sampled_from(["theme", "theme+format"]) | JUNK,
        "of": st.just("words") | JUNK,
        "min": st.integers(0, 3) | JUNK,
        "max": st.integers(0, 200) | JUNK,
    },
)


@settings(max_examples=150)
@given(st.lists(RULES, min_size=1, max_size=2), st.booleans())
def test_any_blueprint_is_kept_or_refused_in_words(rules, as_table):
    blueprint = pd.DataFrame(rules, dtype=object) if as_table else rules
    try:
        test = AdaptiveTest(ability_bank(12), length=4, blueprint=blueprint)
    except InputError:
        return
    assert len(run(test)[0]) == 4 and test.audit().empty


@given(st.binary(max_size=40), st.integers(0, 300), st.sampled_from(["csv", "toml"]))
def test_a_damaged_file_gives_no_traceback(tmp_path_factory, junk, at, suffix):
    whole = (EXAMPLES / f"blueprint.{suffix}").read_bytes()
    path = tmp_path_factory.getbasetemp() / f"damaged.{suffix}"
    path.write_bytes(whole[:at] + junk + whole[at + len(junk) :])
    with contextlib.suppress(InputError):
        assert len(read_blueprint(path)) >= 1
