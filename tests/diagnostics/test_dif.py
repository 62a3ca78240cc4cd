import numpy as np
import pandas as pd
import pytest

from setcat_bayes.diagnostics import differential_functioning
from setcat_bayes.errors import InputError
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import category_chances, changed, countries, diagnosed, read, redrawn

BANK = generate_bank(24, dimensions=2, difficulty_sd=0.7, seed=1)


def two_countries(size=4000, gap=1.0, spread=1.3):
    """Every second person is from the south, which is abler and more varied."""
    theta = np.random.default_rng(1).multivariate_normal([0, 0], BANK.values.covariance, size)
    theta[1::2] = gap + spread * theta[1::2]
    trial = simulate_answers(BANK, theta, seed=1)
    persons = countries(trial.persons["person"], ["north", "south"])
    return trial, persons, trial.responses["person"].isin(persons["person"][1::2])


TRIAL, PERSONS, SOUTH = two_countries()


def dif(frame, persons=PERSONS, bank=BANK, **options):
    responses = read(bank, frame, persons=persons)
    groups = responses.covariates["country"].iloc[responses.person.index]
    table = differential_functioning(bank, responses, groups, **options)
    return table.set_index(["group", "item"]).sort_index()


def planted(items, **change):
    rows = SOUTH & TRIAL.responses["item"].isin(items)
    return redrawn(BANK, TRIAL.responses, TRIAL, rows, **change)


def test_a_true_difference_between_groups_is_not_dif():
    south = dif(TRIAL.responses).loc["south"]
    assert not south["flagged"].any()
    for name in ("effect", "slope_effect"):
        z = south[name] / south[f"{name}_sd"]
        assert abs(z.mean()) < 0.5 and 0.6 < z.std() < 1.35


@pytest.mark.slow
def test_errors_in_the_banks_slopes_are_not_dif():
    wrong = BANK.values.slopes * np.resize([0.6, 1.5], (24, 1))
    assert not dif(TRIAL.responses, bank=changed(BANK, slopes=wrong))["flagged"].any()


@pytest.mark.slow
def test_shifts_are_recovered_although_a_third_of_the_items_share_them():
    shifted = list(BANK.items[::3])
    table = dif(planted(shifted, shift=-0.9))
    south = table.loc["south"]
    assert south.index[south["flagged"]].tolist() == shifted
    assert south.loc[shifted, "effect"].mean() == pytest.approx(0.9, abs=0.1)
    assert south.drop(shifted)["effect"].mean() == pytest.approx(0, abs=0.07)
    assert table.loc["north", "effect"].to_numpy() == pytest.approx(-south["effect"])
    assert set(south.loc[shifted, "size"]) == {"large"}


@pytest.mark.slow
def test_a_flatter_curve_is_nonuniform_dif():
    south = dif(planted(["i05"], stretch=0.35)).loc["south"]
    assert south.index[south["nonuniform"]].tolist() == ["i05"]
    assert south.loc["i05", "slope_effect"] < -0.6


def test_an_item_never_given_to_a_group_is_counted_and_not_estimated():
    persons = countries(PERSONS["person"], ["north", "south", "east", "south"])
    frame = TRIAL.responses
    east = frame["person"].isin(persons["person"][2::4])
    unseen = (SOUTH & frame["item"].isin(["i01", "i02"])) | (east & (frame["item"] == "i02"))
    table = dif(frame[~unseen], persons)
    row = table.loc[("south", "i01")]
    assert (row["n"], row["estimable"], row["size"]) == (0, False, "not estimable")
    assert row[["effect", "effect_sd", "p", "slope_effect"]].isna().all() and not row["flagged"]
    assert table.loc[("north", "i01"), "estimable"]
    assert table.loc[("north", "i02"), ["n", "estimable"]].tolist() == [1000, False]


def adaptive_answers(bank, theta, intercepts, prefix, length=12):
    """Each next item is among the three nearest to the running estimate."""
    rng, grid = np.random.default_rng(5), np.linspace(-5, 5, 41)
    slopes, people = bank.values.slopes[:, 0], np.arange(len(theta))
    truth = changed(bank, intercepts=intercepts).values
    curves = np.array(
        [
            category_chances(bank.values, bank.n_categories, j, a * grid)
            for j, a in enumerate(slopes)
        ]
    )
    posterior = np.tile(np.exp(-0.5 * grid**2), (len(theta), 1))
    used, frames = np.zeros((len(theta), len(slopes))), []
    for _ in range(length):
        estimate = posterior @ grid / posterior.sum(axis=1)
        distance = np.abs(estimate[:, None] + bank.values.intercepts[:, 1] / slopes) + used
        item = distance.argsort(axis=1)[people, rng.integers(0, 3, len(theta))]
        logit = slopes[item] * theta + truth.intercepts[item, 1]
        score = (rng.logistic(size=len(theta)) < logit).astype(int)
        posterior *= curves[item, :, score]
        used[people, item] = np.inf
        columns = {"person": [f"{prefix}{p}" for p in people], "score": score}
        frames.append(pd.DataFrame(columns | {"item": np.array(bank.items)[item]}))
    return pd.concat(frames)


@pytest.mark.slow
def test_drift_is_found_in_an_adaptive_wave_of_abler_people():
    bank = generate_bank(30, seed=3)
    first = simulate_answers(bank, 2000, seed=1).responses[["person", "item", "score"]]
    difficulty = -bank.values.intercepts[:, 1] / bank.values.slopes[:, 0]
    drifted = np.sort(np.argsort(np.abs(difficulty - 0.5))[:6:2])
    intercepts = bank.values.intercepts.copy()
    intercepts[drifted, 1] += 1.0
    second = adaptive_answers(bank, np.random.default_rng(2).normal(0.6, 1, 5000), intercepts, "w")
    responses = read(bank, pd.concat([first, second]))
    wave = 1 + responses.person.ids.str.startswith("w")[responses.person.index]
    table = differential_functioning(bank, responses, wave, alpha=0.01)
    later = table[table["group"] == "2"].reset_index(drop=True)
    assert np.flatnonzero(later["flagged"]).tolist() == drifted.tolist()
    assert later["effect"][drifted].mean() == pytest.approx(-1, abs=0.12)
    z = (later["effect"] / later["effect_sd"]).drop(drifted).dropna()
    assert abs(z.mean()) < 0.6 and z.std() < 1.4


def test_drift_is_found_in_ratings_of_ratees_who_have_all_improved():
    bank = generate_rating_bank(12, seed=1)
    theta = np.random.default_rng(0).normal(size=25)
    first = simulate_ratings(bank, theta, 200, length=8, seed=1).responses
    trial = simulate_ratings(bank, theta + 1, 200, length=8, seed=2)
    rows = trial.responses["item"].isin(["q02", "q07"])
    second = redrawn(bank, trial.responses, trial, rows, shift=-1.0)
    frame = pd.concat([first.assign(wave="a"), second.assign(wave="b")])
    responses = read(bank, frame, spec={"facets": ["wave"]})
    table = differential_functioning(bank, responses, responses.facets["wave"].index, alpha=0.01)
    later = table[table["flagged"] & (table["group"] == "1")]
    assert later["item"].tolist() == ["q02", "q07"]
    assert later["effect"].to_numpy() == pytest.approx(1, abs=0.3)


@pytest.mark.slow
def test_a_diagnosis_compares_every_grouping_but_no_quantity_or_booklet():
    rng = np.random.default_rng(0)
    persons = PERSONS.assign(
        grade=rng.choice([7, 8, np.nan], 4000),
        income=rng.choice([0.5, 1.5], 4000),
        age=range(4000),
        booklet=rng.choice(["A", "B"], 4000),
    )
    frame = planted(["i03"], shift=0.8)
    found = diagnosed(BANK, frame, persons=persons, full=True)
    groups = found["dif"].groupby("by")["group"].unique().map(list).to_dict()
    assert groups == {"country": ["north", "south"], "grade": ["7", "8"]}
    assert found.flagged("items", "dif") == found.items_to_drop == ["i03"]
    assert "dif" not in diagnosed(BANK, frame, persons=persons).tables


@pytest.mark.parametrize(
    ("groups", "options", "message"),
    [
        (["a", "b"], {}, "2 labels for 48 answers"),
        (["a"] * 48, {}, "2 to 200 groups, and there are 1"),
        (["a", "b"] * 24, {"alpha": 5}, "alpha must be between 0 and 1"),
    ],
)
def test_bad_arguments_are_explained(groups, options, message):
    with pytest.raises(InputError, match=message):
        differential_functioning(BANK, read(BANK, TRIAL.responses[:48]), groups, **options)
