import numpy as np
import pandas as pd
import pytest

from setcat_bayes.report import judge, render_summary
from setcat_bayes.report.tables import tabulate
from setcat_bayes.report.verdict import Level
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import changed, diagnosed, read
from tests.report.reports import AWKWARD, CONVERGED

RATING_BANK = generate_rating_bank(12, seed=1)
RATINGS = simulate_ratings(RATING_BANK, 20, 120, seed=1).responses


def verdict(bank, frame, **sampling):
    return judge(bank, read(bank, frame), diagnosed(bank, frame), CONVERGED | sampling)


def test_a_sound_calibration_can_be_used_unless_it_did_not_converge():
    sound = verdict(RATING_BANK, RATINGS)
    assert (sound.level, sound.headline) == (Level.NOTE, "You can use this bank")
    failed = verdict(RATING_BANK, RATINGS, converged=False)
    assert (failed.level, failed.headline) == (Level.STOP, "Do not use these results")


def test_an_unreversed_item_must_be_mended_first():
    frame = RATINGS.assign(
        score=RATINGS["score"].mask(RATINGS["item"] == "q05", 3 - RATINGS["score"])
    )
    found = verdict(RATING_BANK, frame)
    first = found.advice[0]
    assert found.level == Level.FAULT and "--drop-flagged" in str(found)
    assert (first.finding, first.names) == ("1 item looks unreversed.", "'q05'.")


def test_many_careless_raters_call_for_care():
    frame = RATINGS.assign(score=RATINGS["score"].mask(RATINGS["rater"] <= "s010", 2))
    found = verdict(RATING_BANK, frame)
    assert found.level == Level.CAUTION and "10 straight lining" in found.advice[0].finding


def test_separate_panels_call_for_care():
    other = RATINGS.assign(rater="x" + RATINGS["rater"], ratee="x" + RATINGS["ratee"])
    found = verdict(RATING_BANK, pd.concat([RATINGS, other]))
    assert found.level == Level.CAUTION and "not linked" in found.advice[0].finding


@pytest.mark.parametrize(("length", "level"), [(6, Level.CAUTION), (30, Level.NOTE)])
def test_a_short_test_is_too_unreliable_for_individuals(length, level):
    bank = generate_bank(length, seed=1)
    found = verdict(bank, simulate_answers(bank, 400, seed=1).responses)
    assert found.level == level and ("reliability" in str(found)) == (level == Level.CAUTION)


def test_fatigue_calls_for_a_position_term():
    tiring = generate_bank(24, position_effect=0.03, seed=1)
    frame = simulate_answers(tiring, 600, seed=1).responses
    assert "position = true" in str(verdict(changed(tiring, position_effect=None), frame))
    assert "position" not in str(verdict(tiring, frame))


def test_the_summary_keeps_names_as_text():
    frame = RATINGS.assign(score=RATINGS["score"].mask(RATINGS["rater"] <= "s010", 2))
    frame = frame.replace({"rater": {"s001": AWKWARD[0]}})
    parts = RATING_BANK, read(RATING_BANK, frame), diagnosed(RATING_BANK, frame)
    html = render_summary(*parts, CONVERGED)
    assert "with care" in html and "&lt;/script&gt;&lt;img" in html and "<img" not in html


def test_tables_are_worded_rounded_and_cut_to_length():
    frame = pd.DataFrame(
        {
            "item": ["x", "y", "z"],
            "b1": [-0.001, -1234.5, np.nan],
            "b1_sd": 0.1,
            "c": np.nan,
            "curve_p": [1e-9, 0.25, np.nan],
            "flags": ["weak", "", ""],
        }
    )
    table = tabulate("items", frame, most=2)
    assert table.headings == ["Item", "Flags", "b1", "± SD", "Curve p"] and table.total == 3
    assert table.rows == [
        ("x", "weak", "0.00", "0.10", "<0.001"),
        ("y", "", "−1,234.50", "0.10", "0.250"),
    ]
