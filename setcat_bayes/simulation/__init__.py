"""Synthetic banks, respondents and field trials, and the studies that are run on them."""

from setcat_bayes.cat.respondents import Respondent
from setcat_bayes.simulation.banks import generate_bank, generate_rating_bank
from setcat_bayes.simulation.trials import (
    FieldTrial,
    RatingTrial,
    simulate_answers,
    simulate_ratings,
)

__all__ = [
    "FieldTrial",
    "RatingTrial",
    "Respondent",
    "generate_bank",
    "generate_rating_bank",
    "simulate_answers",
    "simulate_ratings",
]
