import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from setcat_bayes.cat import AdaptiveTest
from setcat_bayes.errors import InputError
from setcat_bayes.simulation import (
    Respondent,
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)


def shares(scores, n_categories):
    return np.bincount(scores, minlength=n_categories) / len(scores)


def test_answers_follow_the_textbook_formulas():
    bank = generate_bank(3, model=["2pl", "3pl", "gpcm"], categories=5, first_code=1, seed=1)
    responses = simulate_answers(bank, np.full(8000, 0.4), seed=2).responses
    a, d, c = bank.values.slopes[:, 0], bank.values.intercepts, bank.values.guessing
    scores = [responses.loc[responses["item"] == item, "score"] - 1 for item in bank.items]
    assert scores[0].mean() == pytest.approx(expit(0.4 * a[0] + d[0, 1]), abs=0.02)
    assert c[1] > 0.1
    assert scores[1].mean() == pytest.approx(
        c[1] + (1 - c[1]) * expit(0.4 * a[1] + d[1, 1]), abs=0.02
    )
    expected = softmax(0.4 * a[2] * np.arange(5) + d[2])
    assert shares(scores[2], 5) == pytest.approx(expected, abs=0.02)


def test_ratings_follow_the_rating_scale_model():
    bank = generate_rating_bank(1, difficulty_sd=0, rater_sd=1e-9)
    responses = simulate_ratings(bank, [0.5], 8000, ratees_per_rater=1).responses
    expected = softmax(np.cumsum([0, 0.5 + 2, 0.5 + 1.07, 0.5 - 3.07]))
    assert shares(responses["score"], 4) == pytest.approx(expected, abs=0.02)


def test_harsh_raters_give_low_scores():
    trial = simulate_ratings(generate_rating_bank(10), 10, 100)
    means = trial.responses.groupby("rater")["score"].mean()
    assert means.corr(trial.raters.set_index("rater")["gamma"]) < -0.7


def test_an_interaction_spreads_the_evaluations_of_one_ratee():
    def spread(interaction_sd):
        bank = generate_rating_bank(20, rater_sd=1e-9, interaction_sd=interaction_sd)
        responses = simulate_ratings(bank, [0.0], 200, ratees_per_rater=1).responses
        return responses.groupby("rater")["score"].mean().std()

    assert spread(1.0) > 2 * spread(0.0)


def test_abilities_have_the_banks_correlation():
    bank = generate_bank(6, dimensions=["x", "y"], correlation=0.6)
    persons = simulate_answers(bank, 3000, length=1, mean=0.5).persons
    assert persons["x"].corr(persons["y"]) == pytest.approx(0.6, abs=0.04)
    assert persons[["x", "y"]].mean().tolist() == pytest.approx([0.5, 0.5], abs=0.06)


def test_only_items_of_one_unit_correlate_given_ability():
    bank = generate_bank(4, units=1, unit_size=2, testlet_sd=2, difficulty_sd=0)
    responses = simulate_answers(bank, np.zeros(2000)).responses
    correlation = responses.pivot(index="person", columns="item", values="score").corr().to_numpy()
    assert correlation[0, 1] > 0.25
    assert abs(correlation[2, 3]) < 0.08


def test_later_positions_are_harder_and_times_follow_the_bank():
    bank = generate_bank(2, model="1pl", difficulty_sd=0, position_effect=1, seconds=30)
    responses = simulate_answers(bank, np.zeros(4000)).responses
    by_position = responses.groupby("position")["score"].mean()
    assert by_position.tolist() == pytest.approx([0.5, expit(-1)], abs=0.025)
    log_seconds = np.log(responses["seconds"]).groupby(responses["item"]).mean()
    assert log_seconds.tolist() == pytest.approx(bank.timing.log_seconds, abs=0.03)


def test_people_take_the_booklets_in_turn():
    booklets = pd.DataFrame(
        {"booklet": [1, 1, 2], "position": [1, 2, 1], "item": ["i3", "i1", "i2"]}
    )
    responses = simulate_answers(generate_bank(3), 3, booklets=booklets).responses
    assert responses.groupby("person")["item"].agg(list).tolist() == [
        ["i3", "i1"],
        ["i2"],
        ["i3", "i1"],
    ]


@given(st.integers(1, 9), st.integers(1, 30), st.integers(1, 9), st.integers(0, 99))
def test_raters_are_dealt_evenly_and_never_twice(ratees, raters, per_rater, seed):
    per_rater = min(per_rater, ratees)
    trial = simulate_ratings(
        generate_rating_bank(1), ratees, raters, ratees_per_rater=per_rater, seed=seed
    )
    assert not trial.responses.duplicated(["rater", "ratee"]).any()
    assert trial.responses["rater"].value_counts().tolist() == [per_rater] * raters
    loads = trial.responses["ratee"].value_counts().reindex(trial.ratees["ratee"], fill_value=0)
    assert loads.max() - loads.min() <= 1


def test_anonymous_raters_leave_only_an_evaluation():
    trial = simulate_ratings(generate_rating_bank(3), 5, 40, anonymous=0.25)
    nameless = trial.responses[trial.responses["rater"].isna()]
    assert nameless["evaluation"].value_counts().tolist() == [3] * 40
    assert set(trial.raters["rater"]) == set(trial.responses["rater"].dropna())


def test_a_respondent_follows_the_model_and_repeats_an_answer():
    bank = generate_bank(2, first_code=1)
    people = [Respondent(bank, 0.8, seed) for seed in range(3000)]
    answers = [person.answer("i2") for person in people]
    expected = expit(0.8 * bank.values.slopes[1, 0] + bank.values.intercepts[1, 1])
    assert np.mean(answers) - 1 == pytest.approx(expected, abs=0.03)
    assert [person.answer("i2", position=2) for person in people] == answers


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: generate_bank(2, dimensions=3), "at least one item"),
        (lambda: generate_bank(corelation=0.5), "Did you mean 'correlation'"),
        (lambda: generate_rating_bank(thresholds=[1, 2]), "sum to zero"),
        (lambda: simulate_answers(generate_bank(3), length=4), "bank's 3 items"),
        (lambda: simulate_answers(generate_bank(3), 0), "positive number"),
        (lambda: simulate_answers(generate_rating_bank()), "Use simulate_ratings"),
        (lambda: simulate_ratings(generate_rating_bank(), 3), "ratees_per_rater"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_respondents_human_coded_answers_count_but_do_not_steer_the_test():
    bank = generate_bank(40)
    test = AdaptiveTest(bank, 8, human_coded=bank.items)
    weak, strong = (Respondent(bank, theta).take(test.start()) for theta in (-3, 3))
    assert [answer.item for answer in weak.answers] == [answer.item for answer in strong.answers]
    assert weak.estimate.mean < -1 and strong.estimate.mean > 1
