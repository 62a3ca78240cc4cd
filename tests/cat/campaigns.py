"""Small campuses that answer a campaign's questions."""

import numpy as np

from setcat_bayes.simulation import generate_rating_bank
from tests.scoring.ratings import draw_answers

BANK = generate_rating_bank(30, attributes={"area": ["a", "b", "c"]}, seed=1)
METHODS = [
    {"method": "joint"},
    {"method": "gi"},
    {"method": "mm"},
    {"method": "mm", "marginalise": "response"},
    {"method": "iom"},
    {"method": "hybrid", "hybrid_cut": 0.6},
]


def name(settings):
    return "-".join(map(str, settings.values()))


def timetable(bank, ratees, raters, seed=1, each=3):
    """``(ratee, rater, an answer to every item)`` for each evaluation, rater by rater."""
    rng = np.random.default_rng(seed)
    theta, gamma = rng.normal(size=ratees), rng.normal(size=raters)
    return [
        (f"t{t}", f"s{s}", answer_sheet(bank, theta[t] - gamma[s], rng))
        for s in range(raters)
        for t in rng.choice(ratees, each, replace=False)
    ]


def answer_sheet(bank, eta, rng):
    return dict(zip(bank.items, draw_answers(bank, eta, rng).tolist(), strict=True))


def finish(session, sheet):
    while (item := session.next_item()) is not None:
        session.answer(item, sheet[item])
    return session


def run(campaign, evaluations):
    return [finish(campaign.start(ratee, rater), sheet) for ratee, rater, sheet in evaluations]
