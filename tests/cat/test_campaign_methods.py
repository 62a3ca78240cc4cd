"""Each method beside its definition, computed from all answers on a fine grid."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from setcat_bayes.cat import RatingCampaign
from setcat_bayes.simulation import generate_rating_bank
from tests.cat.builders import scored
from tests.cat.campaigns import BANK, answer_sheet, finish, run, timetable
from tests.scoring.ratings import fisher, log_p, mixed_bank, with_draws, with_facet

X = np.linspace(-6, 6, 601)
ETA = np.linspace(-16, 16, 641)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def normal(centres, variance):
    """One row of weights on `ETA` for each centre."""
    return softmax(-0.5 * (ETA - np.asarray(centres)[..., None]) ** 2 / variance, axis=-1)


def answers_of(session):
    return tuple(np.array(scored(session), dtype=int).reshape(-1, 3).T[:2])


def log_likelihood(bank, session, eta, noise=0.0):
    items, categories = answers_of(session)
    if not noise:
        return log_p(bank, eta)[:, items, categories].sum(axis=1)
    return np.log(normal(eta, noise) @ np.exp(log_likelihood(bank, session, ETA)))


def estimate(curve, estimator="map"):
    """The estimate and its standard error, under a standard normal prior."""
    if estimator == "eap":
        weights = softmax(curve - X**2 / 2)
        return weights @ X, (weights @ X**2 - (weights @ X) ** 2) ** 0.5
    if estimator == "map" or curve.argmax() in (0, len(X) - 1):
        curve = curve - X**2 / 2
    best = curve.argmax()
    square, linear, _ = np.polyfit(X[best - 1 : best + 2], curve[best - 1 : best + 2], 2)
    return -linear / (2 * square), (-2 * square) ** -0.5


def marginal_fisher(bank, weights):
    p = np.exp(log_p(bank, ETA))
    mean, slope = (np.tensordot(weights, part, 1) for part in (p, np.gradient(p, ETA, axis=0)))
    return (slope**2 / (mean + 1e-300)).sum(axis=1)


def assert_chooses_best(session, merit, bank=BANK, tolerance=0.003):
    merit = merit.copy()
    merit[answers_of(session)[0]] = 0
    item = session.next_item()
    assert merit[bank.items.index(item)] >= (1 - tolerance) * merit.max()
    return item


def assert_estimate(session, expected, tolerance=0.01):
    assert session.estimate.mean[0] == pytest.approx(expected[0], abs=tolerance)
    assert session.estimate.sd[0] == pytest.approx(expected[1], rel=0.04)


@pytest.mark.parametrize("estimator", ["map", "ml", "eap"])
@pytest.mark.parametrize("bank", [BANK, mixed_bank()], ids=["rsm", "pcm"])
def test_gi_pools_all_answers_and_ignores_who_gave_them(bank, estimator):
    campaign, theta = RatingCampaign(bank, "gi", 4, estimator=estimator), (0.0, 1.0)
    for ratee, rater, sheet in timetable(bank, 1, 4, each=1):
        session = campaign.start(ratee, rater)
        while not session.finished:
            item = assert_chooses_best(session, fisher(bank, theta[0]), bank, 0.01)
            session.answer(item, sheet[item])
            theta = estimate(sum(log_likelihood(bank, s, X) for s in campaign.sessions), estimator)
            assert_estimate(session, theta)


@pytest.mark.parametrize("variance", [slow(1.0), 3.0])
def test_mm_per_response_meets_a_new_rater_with_every_answer(variance):
    campaign = RatingCampaign(BANK, "mm", 4, marginalise="response", rater_variance=variance)
    marginal = np.log(np.tensordot(normal(X, variance), np.exp(log_p(BANK, ETA)), 1))
    curve, theta = np.zeros(len(X)), (0.0, 1.0)
    for ratee, rater, sheet in timetable(BANK, 1, 4, each=1):
        session = campaign.start(ratee, rater)
        while not session.finished:
            item = assert_chooses_best(session, marginal_fisher(BANK, normal(theta[0], variance)))
            session.answer(item, sheet[item])
            curve += marginal[:, BANK.items.index(item), sheet[item]]
            assert_estimate(session, theta := estimate(curve))


@pytest.mark.parametrize(
    ("rater_sd", "interaction_sd"), [slow(1.0, 0.0), slow(0.2, 0.0), (1.0, 0.9)]
)
def test_mm_integrates_once_per_evaluation(rater_sd, interaction_sd):
    bank = generate_rating_bank(30, rater_sd=rater_sd, interaction_sd=interaction_sd, seed=1)
    campaign, noise, theta = RatingCampaign(bank, "mm", 5), rater_sd**2 + interaction_sd**2, (0, 1)
    for ratee, rater, sheet in timetable(bank, 1, 3, each=1):
        session = campaign.start(ratee, rater)
        while not session.finished:
            level = normal(theta[0], noise) * np.exp(log_likelihood(bank, session, ETA))
            merit = marginal_fisher(bank, level / level.sum())
            item = assert_chooses_best(session, merit, bank, 0.03)
            session.answer(item, sheet[item])
            theta = estimate(sum(log_likelihood(bank, s, X, noise) for s in campaign.sessions))
            assert_estimate(session, theta)


@pytest.mark.parametrize(("cut", "interaction_sd"), [(None, 0.0), slow(None, 0.5), (0.65, 0.0)])
def test_iom_and_hybrid_take_turns_between_rater_and_ratee(cut, interaction_sd):
    bank, noise = generate_rating_bank(12, interaction_sd=interaction_sd), interaction_sd**2
    method = {"method": "iom"} if cut is None else {"method": "hybrid", "hybrid_cut": cut}
    campaign = RatingCampaign(bank, length=3, **method)
    theta, gamma, marginal = {}, {}, set()

    def ratee_curve(ratee):
        return sum(
            log_likelihood(bank, s, X, 1 + noise)
            if s in marginal
            else log_likelihood(bank, s, X - gamma[s.rater], noise)
            for s in campaign.sessions
            if s.ratee == ratee
        )

    for ratee, rater, sheet in timetable(bank, 3, 5, each=2):
        session = campaign.start(ratee, rater)
        theta.setdefault(ratee, (0.0, 1.0))
        gamma.setdefault(rater, 0.0)
        if cut is not None and theta[ratee][1] > cut:
            marginal.add(finish(session, sheet))
        while not session.finished:
            if not noise:
                assert_chooses_best(
                    session, fisher(bank, theta[ratee][0] - gamma[rater]), bank, 0.01
                )
            session.answer(item := session.next_item(), sheet[item])
            own = (s for s in campaign.sessions if s.rater == rater)
            curves = (log_likelihood(bank, s, theta[s.ratee][0] - X, noise) for s in own)
            gamma[rater] = estimate(sum(curves))[0]
        theta[ratee] = estimate(ratee_curve(ratee))
        assert_estimate(session, theta[ratee])
    assert cut is None or 0 < len(marginal) < len(campaign.sessions)


@pytest.mark.parametrize("method", ["iom", "hybrid", "joint"])
def test_anonymous_raters_get_the_marginal_method(method):
    evaluations = [(ratee, None, sheet) for ratee, _, sheet in timetable(BANK, 1, 8, each=1)]
    campaign = RatingCampaign(BANK, method, 5, hybrid_cut=2.0)
    sessions = run(campaign, evaluations)
    assert_estimate(
        sessions[-1], estimate(sum(log_likelihood(BANK, s, X, 1) for s in sessions)), 0.03
    )


def kullback_leibler(bank, weights):
    here = log_p(bank, weights @ ETA)
    return (np.exp(here) * (here - np.tensordot(weights, log_p(bank, ETA), 1))).sum(axis=1)


def mutual_information(bank, weights):
    logs = log_p(bank, ETA)
    marginal = logsumexp(logs, axis=0, b=weights[:, None, None])
    return np.tensordot(weights, (np.exp(logs) * (logs - marginal)).sum(axis=2), 1)


@pytest.mark.parametrize(
    ("criterion", "merit"),
    [
        ("fisher", lambda bank, weights: weights @ fisher(bank, ETA)),
        ("kl", kullback_leibler),
        ("mutual-information", mutual_information),
    ],
)
@pytest.mark.parametrize("level", [slow(-3.0), 1.0, slow(4.0)])
def test_joint_follows_the_posterior_of_a_first_evaluation(criterion, merit, level):
    bank = generate_rating_bank(30, interaction_sd=0.5, seed=1)
    sheet = answer_sheet(bank, level, np.random.default_rng(2))
    session = RatingCampaign(bank, length=8, criterion=criterion).start("t", "s")
    mean, variance = 0.0, 2.25
    while not session.finished:
        item = assert_chooses_best(session, merit(bank, normal(mean, variance)), bank, 0.01)
        session.answer(item, sheet[item])
        weights = softmax(log_likelihood(bank, session, ETA) - ETA**2 / 4.5)
        mean, variance = weights @ ETA, weights @ ETA**2 - (weights @ ETA) ** 2
        assert_estimate(session, estimate(log_likelihood(bank, session, X, 1.25), "eap"))


def test_joint_remembers_a_harsh_rater():
    rng, campaign = np.random.default_rng(3), RatingCampaign(BANK, length=10)
    for ratee in range(12):
        finish(campaign.start(ratee, "harsh"), answer_sheet(BANK, -2.0, rng))
    sheet = answer_sheet(BANK, -2.0, rng)
    known, unknown = (finish(campaign.start(f"by {r}", r), sheet) for r in ("harsh", "new"))
    assert abs(known.estimate.mean[0]) < 0.5 < -unknown.estimate.mean[0]
    assert known.estimate.sd[0] < 0.8 * unknown.estimate.sd[0]


@pytest.mark.parametrize("method", ["joint", "gi", "mm", "iom"])
def test_a_known_facet_level_shifts_the_estimate_by_its_effect(method):
    bank = with_facet(BANK, "course", {"hard": 0.7, "usual": 0.0}, 0.5)
    sheet = answer_sheet(bank, 0.0, np.random.default_rng(4))
    hard, usual = (
        finish(RatingCampaign(bank, method, 8, priors=prior).start("t", "s", course=course), sheet)
        for course, prior in (
            ("hard", {"ratees": {"t": (0.7, 1)}}),
            ("usual", {"ratees": {"t": (0, 1)}}),
        )
    )
    assert hard.answers == usual.answers
    assert hard.estimate.mean[0] - usual.estimate.mean[0] == pytest.approx(0.7, abs=1e-6)


def test_joint_never_tells_a_ratee_from_the_only_new_course_that_they_teach():
    bank, rng = with_facet(BANK, "course", {"old": 0.0}, 0.5), np.random.default_rng(5)
    campaign = RatingCampaign(bank, length=5)
    for _ in range(60):
        sheet = answer_sheet(bank, rng.normal(), rng)
        old, new = (finish(campaign.start(c, course=c), sheet) for c in ("old", "new"))
    assert old.estimate.sd[0] < 0.17
    assert new.estimate.sd[0] == pytest.approx(0.46, abs=0.03)


def test_the_running_sd_includes_the_banks_common_error():
    unsure = with_draws(BANK, np.array([[-0.3], [0.3]]))
    fixed, wider = (
        run(RatingCampaign(b), timetable(BANK, 1, 3, each=1))[-1] for b in (BANK, unsure)
    )
    assert wider.estimate.sd[0] ** 2 - fixed.estimate.sd[0] ** 2 == pytest.approx(0.09)
