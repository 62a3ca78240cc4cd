from dataclasses import replace
from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes import InputError
from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.cat.constraints.linear import Matrix
from setcat_bayes.cat.constraints.search import GAP
from setcat_bayes.cat.constraints.solver import rounded
from tests.cat.builders import ability_bank, make_engine, run

METHODS = pytest.mark.parametrize("balancing", ["shadow", "ccat", "mccat", "mmm", "mpi"])


@METHODS
@pytest.mark.parametrize("crossed", [False, True])
def test_quotas_hold(kind, balancing, crossed):
    quotas = {"theme": {"a": 7, "b": (1, 2)}} | ({"format": 6} if crossed else {})
    engine = make_engine(kind, quotas=quotas, balancing=balancing)
    for items in run(engine, 3):
        chosen = engine.bank.attributes.loc[items]
        assert len(set(items)) == 12
        assert (chosen["theme"] == "a").sum() == 7
        assert 1 <= (chosen["theme"] == "b").sum() <= 2
        assert not crossed or (chosen["format"] == "long").sum() == 6


@METHODS
def test_lopsided_shares_are_met(balancing):
    shares = {"theme": {"a": 0.9, "b": 0.05, "c": 0.05}}
    test = AdaptiveTest(ability_bank(), length=20, shares=shares, balancing=balancing, seed=1)
    themes = test.bank.attributes.loc[run(test)[0], "theme"]
    assert themes.value_counts().to_dict() == {"a": 18, "b": 1, "c": 1}


@pytest.mark.parametrize("extra", [{}, {"format": (0, 11)}])
def test_constrained_cat_takes_turns(extra):
    engine = make_engine("ability", quotas={"theme": 4} | extra, balancing="ccat")
    for items in run(engine, 3):
        themes = engine.bank.attributes.loc[items, "theme"].to_numpy().reshape(4, 3)
        assert all(set(turn) == set("abc") for turn in themes)


def test_the_multinomial_draws_areas_by_their_shares():
    test = make_engine("ability", quotas={"theme": {"a": 9, "b": 3}}, balancing="mmm")
    firsts = test.bank.attributes.loc[[test.start().next_item() for _ in range(400)], "theme"]
    assert (firsts == "a").mean() == pytest.approx(0.75, abs=0.06)


def test_the_priority_index_weighs_scores_by_the_quota_left():
    test = make_engine("ability", quotas={"theme": 4}, balancing="mpi")
    session, themes = test.start(), test.bank.attributes["theme"]
    while not session.finished:
        used = themes[[answer.item for answer in session.answers]].value_counts()
        priority = session._item_scores() * (1 - themes.map(used).fillna(0) / 4)
        assert session.next_item() == priority.idxmax()
        session.answer(session.next_item(), 1)


def test_one_attribute_needs_no_solver_and_gives_the_shadow_tests_items():
    quotas = {"theme": {"a": (5, 6), "b": (0, 2)}}
    solved = make_engine("ability", quotas=quotas, blueprint=[{"type": "count", "max": 12}] * 2)
    assert run(make_engine("ability", quotas=quotas), 5) == run(solved, 5)


RANGES = st.tuples(st.integers(0, 4), st.integers(0, 5)).map(lambda r: (r[0], sum(r)))


@given(RANGES, RANGES, RANGES, st.sampled_from([None, 0.5]), st.integers(0, 9))
def test_two_crossed_attributes_give_the_solvers_items(a, b, long, chance, seed):
    settings = {
        "quotas": {"theme": {"a": a, "b": b}, "format": {"long": (long[0], long[1] + 2)}},
        "exposure_probabilities": chance,
    }
    flow = make_engine("ability", **settings)
    solved = make_engine("ability", blueprint=[{"type": "count", "max": 12}], **settings)
    assert run(flow, 2, seed) == run(solved, 2, seed)
    assert "_relaxation" in vars(solved.selector._assembler)
    assert "_relaxation" not in vars(flow.selector._assembler)


SMALL = ability_bank(12)
THEME, FORMAT = (SMALL.attributes[name].to_numpy() for name in ("theme", "format"))
WORDS = SMALL.attributes["words"].to_numpy().astype(int)
SUBSETS = np.array([np.isin(np.arange(12), c) for c in combinations(range(12), 5)])


@st.composite
def rules(draw):
    """A rule, and which of all tests of five items keep it."""
    places = draw(st.lists(st.integers(0, 11), min_size=2, max_size=3, unique=True))
    items, taken = [SMALL.items[j] for j in places], SUBSETS[:, places].sum(axis=1)
    low, total = draw(st.integers(0, 2)), draw(st.integers(120, 220))
    by_theme = np.array([SUBSETS[:, theme == THEME].sum(axis=1) for theme in "abc"])
    long = SUBSETS[:, FORMAT == "long"].sum(axis=1)
    long_words = SUBSETS @ (WORDS * (FORMAT == "long"))
    choices = [
        ({"type": "enemies", "items": items}, taken <= 1),
        ({"type": "together", "items": items}, taken % len(items) == 0),
        ({"type": "require", "items": items[:1]}, SUBSETS[:, places[0]]),
        ({"type": "exclude", "items": items}, taken == 0),
        ({"type": "count", "each": "theme", "min": low}, by_theme.min(axis=0) >= low),
        ({"type": "count", "where": "format != short", "max": low}, long <= low),
        ({"type": "share", "where": "format = long", "min": 0.7}, long >= 3),
        (
            {"type": "count", "where": "theme = a | b and words < 45", "min": low, "max": low},
            SUBSETS[:, (THEME != "c") & (WORDS < 45)].sum(axis=1) == low,
        ),
        (
            {"type": "sum", "of": "words", "min": total - 15, "max": total + 15},
            np.abs(SUBSETS @ WORDS - total) <= 15,
        ),
        (
            {"type": "mean", "of": "words", "where": {"format": "long"}, "max": 30},
            long_words <= 30 * long,
        ),
    ]
    return draw(st.sampled_from(choices))


@given(st.lists(rules(), min_size=1, max_size=4))
def test_blueprints_against_all_possible_tests(drawn):
    blueprint, keeps = [rule for rule, _ in drawn], np.array([keeps for _, keeps in drawn])
    possible = SUBSETS[keeps.all(axis=0)]
    if not len(possible):
        with pytest.raises(InputError, match="No test of 5 items") as refusal:
            AdaptiveTest(SMALL, length=5, blueprint=blueprint)
        named = [n for n in range(len(drawn)) if f"rule {n + 1}:" in str(refusal.value)]
        assert not keeps[named].all(axis=0).any()
        assert all(keeps[[n for n in named if n != left]].all(axis=0).any() for left in named)
        return
    session = AdaptiveTest(SMALL, length=5, blueprint=blueprint).start()
    while not session.finished:
        scores = session._item_scores()
        totals = possible @ (scores / scores.max())
        item = SMALL.items.index(session.next_item())
        best = possible[totals >= totals.max() - GAP]
        assert item in (best * scores).argmax(axis=1)
        possible = possible[possible[:, item]]
        session.answer(SMALL.items[item], item % 2)
    assert len(session.answers) == 5 and len(possible) == 1


def test_rounding_has_a_tolerance_and_is_checked():
    two = np.array([2.0])
    matrix = Matrix(np.zeros(3, int), np.arange(3), np.ones(3), two, two, 3)
    assert rounded(matrix, np.array([1 - 1e-9, 1e-9, 1 + 1e-9])).tolist() == [True, False, True]
    assert rounded(matrix, np.array([1.0, 0.5, 0.5])) is None
    assert rounded(matrix, np.array([1.0, 0.0, 0.0])) is None


def test_blanks_form_no_level():
    bank = ability_bank()
    themes = bank.attributes["theme"].where(bank.attributes["theme"] != "c")
    bank = replace(bank, attributes=bank.attributes.assign(theme=themes))
    test = AdaptiveTest(bank, length=10, quotas={"theme": 2})
    chosen = themes[run(test)[0]]
    assert chosen.value_counts().to_dict() == {"a": 2, "b": 2} and chosen.isna().sum() == 6


def test_crossed_quotas():
    for quotas in ({"dimension+theme": 2}, {"dimension + theme": {"dim1 + a": 5}}):
        test = make_engine("ability", quotas=quotas)
        cells = test.bank.attributes.loc[run(test)[0]].value_counts(["dimension", "theme"])
        assert cells["dim1", "a"] == 5 if len(str(quotas)) > 30 else cells.tolist() == [2] * 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quotas": {"them": 4}}, "no attribute 'them'. Did you mean 'theme'"),
        ({"quotas": {"theme": {"z": 4}}}, "no item has theme 'z'"),
        ({"quotas": {"theme": 5}}, "exactly 5 of theme = a"),
        ({"quotas": {"theme": 3}}, "No test of 12 items"),
        ({"quotas": {"theme": {"a": 21}}, "length": 30}, r"theme = a \(the bank has 20\)"),
        ({"quotas": {"theme": {"a": (3, 2)}}}, "minimum 3 is above"),
        ({"quotas": {"theme": {"a": 0.5}}}, "whole number"),
        ({"quotas": {"theme+unit": {"a": 1}}}, "a label for each"),
        ({"shares": {"theme": {"a": 0.9, "b": 0.3}}}, "add up to 1.2"),
        ({"shares": {"theme": {"a": 0.9}}, "length": 30}, "a share of exactly 0.9"),
        ({"units": 2, "unit_items": 6, "length": 11}, "units: exactly 2"),
        ({"balancing": "mpi"}, "nothing to balance"),
        ({"length": 61}, "only 60 items"),
        ({"min_length": 13}, "above length"),
        ({"max_exposur": 0.3}, "Did you mean 'max_exposure'"),
        ({"human_coded": ["nothing"]}, "no item 'nothing'"),
    ],
)
def test_targets_that_cannot_be_met_are_refused_at_once(kind, settings, message):
    with pytest.raises(InputError, match=message):
        make_engine(kind, **settings)


def test_the_audit_names_what_a_short_test_lacks(kind):
    engine = make_engine(kind, quotas={"theme": {"a": 12}}, time_limit=25)
    run(engine, seconds=10)
    row = engine.audit().iloc[0]
    assert (row["stop_reason"], row["value"], row["min"]) == ("time", 3, 12)
    assert "theme = a" in row["rule"]


def unit_runs(bank, items):
    units = bank.attributes.loc[items, "unit"].fillna("")
    return [(unit, len(list(group))) for unit, group in groupby(units) if unit]


@METHODS
def test_one_stimulus_then_its_items_in_a_row(kind, balancing):
    engine = make_engine(kind, units=1, unit_items=4, quotas={"theme": 4}, balancing=balancing)
    for items in run(engine, 3):
        assert [size for _, size in unit_runs(engine.bank, items)] == [4]


def test_whole_units_and_ranges():
    test = make_engine("ability", length=30, unit_items="all")
    assert {size for items in run(test, 2) for _, size in unit_runs(test.bank, items)} == {6}
    test = make_engine("ability", units=(2, 3), unit_items=(2, 3))
    for items in run(test, 3):
        runs = unit_runs(test.bank, items)
        assert 2 <= len(runs) == len(dict(runs)) and all(2 <= size <= 3 for _, size in runs)


def test_a_large_pool_keeps_its_blueprint_and_adapts():
    bank = ability_bank(900, model="2pl", units=12, unit_size=25, testlet_sd=0.3)
    rules = [{"type": "sum", "of": "words", "min": 500, "max": 520}]
    design = {"length": 20, "quotas": {"dimension": 10, "theme": (6, 7)}, "blueprint": rules}
    test = AdaptiveTest(bank, units=1, unit_items=8, **design)
    tests = run(test, 2)
    for items in tests:
        chosen = bank.attributes.loc[items]
        assert 500 <= chosen["words"].astype(int).sum() <= 520
        assert chosen["dimension"].value_counts().tolist() == [10, 10]
        assert [size for _, size in unit_runs(bank, items)] == [8]
    slopes = bank.values.slopes.sum(axis=1)
    assert slopes[bank.index_of(tests[0])].mean() > np.quantile(slopes, 0.85)
