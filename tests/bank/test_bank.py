from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from setcat_bayes import Bank, InputError
from setcat_bayes.bank import Regression, estimate_timing
from setcat_bayes.data import Factor, Responses, Scale
from setcat_bayes.simulation import generate_bank, generate_rating_bank
from tests.bank.samples import campus_bank, described, stack, survey_bank


def test_summaries_use_all_draws_and_the_bank_keeps_some_jointly():
    fixed = generate_bank(4, model=["3pl", "gpcm"], dimensions=2)
    draws = stack(fixed.values, 1000)
    bank = Bank.from_draws(draws, **described(fixed))
    items = bank.item_summary.set_index("item")
    assert list(items)[:6] == ["a", "a_sd", "b", "b_sd", "b1", "b1_sd"]
    np.testing.assert_allclose(items["a"], draws.slopes.sum(axis=2).mean(axis=0))
    np.testing.assert_allclose(items["c_sd"][::2], draws.guessing.std(axis=0, ddof=1)[::2])
    second_step = (draws.intercepts[:, 1, 1] - draws.intercepts[:, 1, 2]) / draws.slopes[:, 1, 0]
    assert items.loc["i2", "b2"] == pytest.approx(np.median(second_step))
    assert items.loc["i2", "b2_sd"] == pytest.approx(second_step.std(), rel=0.1)
    assert items.loc["i2", ["b", "c"]].isna().all()
    assert bank.population_summary.iloc[0].tolist() == ["corr[dim1,dim2]", 0.7, 0]
    origin = np.flatnonzero(draws.slopes[:, 0, 0] == bank.draw(77).slopes[0, 0])
    assert bank.n_draws == 200 and (draws.intercepts[origin] == bank.draw(77).intercepts).all()


def test_a_slope_near_zero_leaves_the_difficulty_finite():
    fixed = generate_bank(1)
    slopes = np.random.default_rng(0).normal(0.3, 0.15, (4000, 1, 1))
    draws = replace(
        stack(fixed.values, 4000), slopes=slopes, intercepts=np.tile([0, -0.3], (4000, 1, 1))
    )
    row = Bank.from_draws(draws, **described(fixed)).item_summary.iloc[0]
    assert row["b"] == pytest.approx(1, abs=0.05) and row["b_sd"] < 1


def test_an_anchored_item_comes_out_exactly():
    anchors = pd.DataFrame({"item": ["x", "y"], "a": [1.1, 0.7], "b": [0.3, -1.9], "c": 0.17})
    fixed = Bank.from_table(anchors)
    bank = Bank.from_draws(stack(fixed.values, 999, error=0), **described(fixed))
    pd.testing.assert_frame_equal(bank.item_summary[list(anchors)], anchors, check_exact=True)
    assert not bank.item_summary.filter(like="_sd").any(axis=None)
    np.testing.assert_array_equal(bank.values.intercepts, fixed.values.intercepts)


def test_rating_banks_report_locations_and_thresholds():
    table = pd.DataFrame({"item": ["q1", "q2"], "delta": [0.4, -1.0]})
    bank = Bank.from_table(table, thresholds=[-2, -1.07, 3.07], rater_sd=0.8, ratee_sd=1.5)
    assert bank.is_rating and bank.item_summary["delta"].tolist() == [0.4, -1.0]
    population = dict(bank.population_summary[["parameter", "mean"]].to_numpy())
    assert population == {
        "tau1": -2, "tau2": -1.07, "tau3": 3.07, "sigma_gamma": 0.8, "sigma_theta": 1.5,
    }  # fmt: skip
    names = campus_bank(threshold_sd=0.3).population_summary["parameter"].tolist()
    assert {"tau3[q4]", "sigma_interaction", "sigma_course", "course[law]"} <= set(names)


def test_dropping_items_leaves_the_others_as_they_were(tmp_path):
    bank = survey_bank()
    smaller, kept = bank.without(["a, b; c", "*"]), [0, 1, 3, 4]
    assert smaller.items == tuple(bank.items[j] for j in kept) == tuple(smaller.attributes.index)
    np.testing.assert_array_equal(smaller.draws.intercepts, bank.draws.intercepts[:, kept, :2])
    assert smaller.timing.log_seconds[2] == bank.timing.log_seconds[3]
    assert smaller.provenance["item_responses"] == [5, 6, 8, 9]
    smaller.save(tmp_path / "bank.json")
    ratings = generate_rating_bank(2, threshold_sd=0.3).without("q1")
    assert not ratings.population_summary["parameter"].str.contains("q1").any()
    with pytest.raises(InputError, match="no item 'i9'"):
        bank.without(["i9"])
    with pytest.raises(InputError, match="empty"):
        bank.without(bank.items)


def test_the_design_matrix_centres_numbers_and_fills_blanks():
    people = pd.DataFrame({"land": [2.0, 1.0, 2.0, None], "age": ["10", "20", None, "30"]})
    regression = Regression.from_covariates(people, ["age"], "land")
    assert [term.name for term in regression.terms] == ["intercept", "land=2", "age"]
    expected = [[1, 1, -10], [1, 0, 0], [1, 1, 0], [1, 2 / 3, 10]]
    np.testing.assert_allclose(regression.design(people), expected, atol=1e-12)
    assert regression.group_index(people).tolist() == [1, 0, 1, -1]
    assert Regression.from_covariates(people, group="land", reference="2").groups == ("2", "1")


@pytest.mark.parametrize(
    ("person", "message"),
    [
        ({"country": "GRC", "age": 15}, "country 'GRC', which the bank's regression does not"),
        ({"country": "FIN", "age": "old"}, "age 'old', which is not a number"),
        ({"Land": "FIN", "age": 15}, "no column 'country'"),
    ],
)
def test_covariates_that_the_regression_cannot_use_are_refused(person, message):
    with pytest.raises(InputError, match=message):
        survey_bank().prior_for(person)


def test_a_stray_word_does_not_turn_numbers_into_levels():
    with pytest.raises(InputError, match="'n/a', which is not a number"):
        Regression.from_covariates(pd.DataFrame({"age": [*range(30), "n/a"]}), ["age"])


def test_answer_times_are_recovered_from_linked_forms():
    rng = np.random.default_rng(0)
    pace, level = rng.normal(0, 0.4, 3000), np.linspace(2, 4, 12)
    person = np.arange(3000).repeat(6)
    item = person * 7 // 3000 + np.tile(np.arange(6), 3000)
    seconds = np.exp(level[item] - pace[person] + rng.normal(0, 0.3, len(item)))
    seconds[::50], seconds[1::50] = np.nan, 0
    responses = Responses(
        item=Factor(pd.RangeIndex(13), item),
        person=Factor(pd.RangeIndex(3000), person),
        category=0 * item,
        scales=(Scale.run(2),) * 13,
        attributes=pd.DataFrame(),
        seconds=seconds,
    )
    timing = estimate_timing(responses)
    np.testing.assert_allclose(timing.log_seconds, [*level, 3], atol=0.05)
    assert (timing.pace_sd, timing.residual_sd) == pytest.approx((0.4, 0.3), abs=0.015)
    assert estimate_timing(replace(responses, seconds=seconds * np.nan)) is None


def test_a_notebook_shows_users_text_as_text():
    table = pd.DataFrame({"item": ["<script>"], "dimension": "<i>", "b": 0.25})
    html = Bank.from_table(table)._repr_html_()
    assert "&lt;script&gt;" in html and "0.25" in html
    assert "<script>" not in html and "<i>" not in html
