import numpy as np
import pytest

from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import changed, diagnosed, flags, redrawn, with_draws

BANK = with_draws(generate_bank(24, model=["2pl", "gpcm", "3pl"], dimensions=2, seed=4), sd=0.05)
TRIAL = simulate_answers(BANK, 900, length=20, seed=5)


def test_a_sound_bank_raises_no_flag_and_its_statistics_are_standard():
    found = diagnosed(BANK, TRIAL.responses, full=True)
    items, persons = found["items"], found["persons"]
    assert flags(items) == {}
    assert list(items.columns[: len(BANK.item_summary.columns)]) == list(BANK.item_summary)
    assert items.columns[-1] == persons.columns[-1] == "flags"
    assert items[["infit", "outfit"]].mean().to_numpy() == pytest.approx(1, abs=0.03)
    assert abs(persons["fit_z"].mean()) < 0.15 and 0.9 < persons["fit_z"].std() < 1.2
    assert len(flags(persons)) < 0.015 * len(persons)
    points = found["curves"]
    assert 0.92 < points["observed"].between(points["lower"], points["upper"]).mean() < 1
    assert abs(found["position"]["effect"][0]) < 3 * found["position"]["effect_sd"][0]


def test_items_that_run_backwards_are_called_by_name():
    frame = TRIAL.responses.copy()
    for item, top in (("i01", 1), ("i02", 3)):
        frame.loc[frame["item"] == item, "score"] = top - frame["score"]
    found = flags(diagnosed(BANK, frame, full=True)["items"])
    assert (found["i01"], found["i02"]) == ("miskeyed", "unreversed")


def test_a_negative_slope_is_a_miskeyed_item_and_a_flat_one_is_weak():
    slopes = BANK.values.slopes.copy()
    slopes[0] *= -1
    slopes[3] *= 0.1
    bank = with_draws(changed(BANK, slopes=slopes))
    found = diagnosed(bank, simulate_answers(bank, 600, seed=1).responses)
    assert flags(found["items"]) == {"i01": "miskeyed", "i04": "weak"}
    assert found.flagged_items == ["i01", "i04"] and found.flagged("items", "weak") == ["i04"]


def test_an_unreversed_rating_item_is_found_although_slopes_are_fixed():
    bank = generate_rating_bank(10, seed=1)
    frame = simulate_ratings(bank, 15, 100, seed=1).responses
    frame.loc[frame["item"] == "q03", "score"] = 3 - frame["score"]
    assert flags(diagnosed(bank, frame)["items"]) == {"q03": "unreversed"}


def test_the_predictive_check_finds_a_curve_that_is_too_steep():
    frame = redrawn(BANK, TRIAL.responses, TRIAL, TRIAL.responses["item"] == "i04", stretch=4)
    assert flags(diagnosed(BANK, frame)["items"]) == {}
    assert flags(diagnosed(BANK, frame, full=True)["items"]) == {"i04": "misfit"}


def test_ties_in_a_very_short_test_do_not_look_like_misfit():
    bank = with_draws(generate_bank(4, model="1pl", seed=3), sd=0.01)
    items = diagnosed(bank, simulate_answers(bank, 6000, seed=1).responses, full=True)["items"]
    assert items["curve_p"].min() > 0.01 and items["curve_rmsd"].max() < 0.02


def test_a_copied_answer_makes_a_dependent_pair():
    frame = TRIAL.responses.copy()
    source = frame["person"].map(frame[frame["item"] == "i04"].set_index("person")["score"])
    copies = (frame["item"] == "i07") & source.notna() & (frame.index % 5 < 2)
    frame.loc[copies, "score"] = source[copies].astype(int)
    found = diagnosed(BANK, frame)
    assert flags(found["items"]) == {"i04": "dependent", "i07": "dependent"}
    assert found["dependence"].loc[0, ["item", "partner"]].tolist() == ["i04", "i07"]


def test_a_testlet_is_dependence_only_until_the_bank_models_it():
    settings = {"items": 16, "model": "gpcm", "units": 1, "unit_size": 3, "seed": 2}
    modelled = generate_bank(**settings, testlet_sd=1.2)
    frame = simulate_answers(modelled, 800, seed=1).responses
    assert diagnosed(generate_bank(**settings), frame).flagged("items", "dependent") == [
        "i01",
        "i02",
        "i03",
    ]
    assert diagnosed(modelled, frame)["dependence"]["z"].max() < 3.5


def test_a_position_effect_is_measured_until_the_bank_models_it():
    tiring = generate_bank(20, position_effect=0.03, seed=1)
    frame = simulate_answers(tiring, 1500, seed=1).responses
    shifted = tiring.values.intercepts - [0, 0.03 * 9.5]
    plain = changed(tiring, position_effect=None, intercepts=shifted)
    assert diagnosed(plain, frame)["position"]["effect"][0] == pytest.approx(0.03, abs=0.006)
    assert diagnosed(tiring, frame)["position"]["effect"][0] == pytest.approx(0, abs=0.006)
    assert "position" not in diagnosed(plain, frame.drop(columns="position")).tables


def test_categories_show_use_thresholds_and_disorder():
    bank = generate_bank(6, model="gpcm", first_code=1, seed=1)
    intercepts = bank.values.intercepts.copy()
    intercepts[0] = [0, -12, 0, -1]
    bank = with_draws(changed(bank, intercepts=intercepts))
    frame = simulate_answers(bank, 400, seed=1).responses
    table = diagnosed(bank, frame)["categories"].set_index(["item", "code"])
    counts = frame.astype({"score": str}).groupby(["item", "score"]).size()
    assert table["n"][table["n"] > 0].tolist() == counts.tolist()
    assert table.loc[("i1", "2"), "n"] == 0
    assert table.index[table["disordered"]].tolist() == [("i1", "3")]
    steps = bank.item_summary.loc[1, ["b1", "b2", "b3"]].to_numpy(float)
    assert table.loc["i2", "threshold"].to_numpy()[1:] == pytest.approx(steps)
    assert (np.diff(table.loc["i2", "ability"]) > 0).all()


def test_items_and_people_without_answers_keep_their_rows():
    frame = TRIAL.responses[TRIAL.responses["item"] != "i05"].astype({"score": float})
    frame.loc[frame["person"] == "p001", "score"] = np.nan
    found = diagnosed(BANK, frame, full=True)
    assert flags(found["items"]) == {"i05": "no_answers"}
    assert flags(found["persons"])["p001"] == "no_answers"
    assert found["reliability"]["n"].tolist() == [899, 899] and len(found["loo"]) == 899


def test_one_erratic_item_does_not_make_the_rest_of_a_short_form_dependent():
    bank = generate_rating_bank(5, interaction_sd=1.5, seed=1)
    frame = simulate_ratings(bank, 30, 200, seed=1).responses
    erratic = frame["item"] == "q5"
    frame.loc[erratic, "score"] = np.random.default_rng(0).permutation(frame.loc[erratic, "score"])
    assert flags(diagnosed(bank, frame)["items"]) == {"q5": "misfit"}
