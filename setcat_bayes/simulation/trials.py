"""Field trials answered by synthetic people, with the truth behind them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from setcat_bayes.bank import Bank
from setcat_bayes.cat.respondents import (
    Seed,
    answer_categories,
    code_table,
    draw_abilities,
    draw_testlet_effects,
    position_shift,
)
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices
from setcat_bayes.simulation.banks import numbered


@dataclass(frozen=True, eq=False)
class FieldTrial:
    """``responses`` and ``items`` are ready to calibrate; ``persons`` holds the true abilities."""

    responses: pd.DataFrame  # person, item, score, position; seconds if the bank has times
    items: pd.DataFrame
    persons: pd.DataFrame  # person, then one column per dimension


@dataclass(frozen=True, eq=False)
class RatingTrial:
    """``responses`` and ``items`` are ready to calibrate; the other tables hold the truth."""

    responses: pd.DataFrame  # rater, ratee, item, score; evaluation if any rater is anonymous
    items: pd.DataFrame
    ratees: pd.DataFrame  # ratee, theta
    raters: pd.DataFrame  # rater, gamma: the named raters


@dataclass(frozen=True, eq=False)
class Campus:
    """Who evaluates whom. The last three arrays have one entry per evaluation, in their order."""

    theta: Floats
    gamma: Floats
    anonymous: np.ndarray  # per rater
    rater: Indices
    ratee: Indices
    eta: Floats

    def truth(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The tables of ratees and of raters, the anonymous ones included."""
        return (
            pd.DataFrame({"ratee": numbered("t", len(self.theta)), "theta": self.theta}),
            pd.DataFrame({"rater": numbered("s", len(self.gamma)), "gamma": self.gamma}),
        )


def simulate_answers(
    bank: Bank,
    persons: int | ArrayLike = 500,
    *,
    length: int | None = None,
    booklets: pd.DataFrame | None = None,
    mean: float | None = None,
    prefix: str = "p",
    seed: Seed = 0,
) -> FieldTrial:
    """Let people answer items of a test bank, with its testlet and position effects and times.

    Parameters
    ----------
    persons : how many to draw from the bank's population, or their abilities (persons, dimensions)
    length : each person gets this many items, drawn and ordered at random (default: all)
    booklets : a ``booklet, position, item`` table instead; people take the booklets in turn
    mean : the population's mean on every dimension, in place of the bank's
    prefix : how the people's ids start
    """
    _require_kind(bank, rating=False)
    rng = np.random.default_rng(seed)
    theta = _abilities(bank, persons, rng, mean)
    if booklets is None:
        person, item, position = _random_forms(bank, len(theta), length, rng)
    else:
        person, item, position = _dealt_booklets(bank, len(theta), booklets)
    slopes = bank.values.slopes
    testlets = draw_testlet_effects(bank, len(theta), rng)[person, bank.item_testlet[item]]
    eta = np.einsum("nd,nd->n", slopes[item], theta[person]) + slopes.sum(axis=1)[item] * testlets
    ids = pd.Index(numbered(prefix, len(theta)))
    answers = _answers(bank, eta + position_shift(bank, position), item, rng)
    responses = pd.DataFrame({"person": ids[person]} | answers | {"position": position})
    if (timing := bank.timing) is not None:
        pace = rng.normal(0, timing.pace_sd, len(theta))
        expected = np.asarray(timing.log_seconds)[item] - pace[person]
        responses["seconds"] = rng.lognormal(expected, timing.residual_sd)
    truth = pd.DataFrame({"person": ids} | dict(zip(bank.dimensions, theta.T, strict=True)))
    return FieldTrial(responses, items_table(bank), truth)


def simulate_ratings(
    bank: Bank,
    ratees: int | ArrayLike = 20,
    raters: int = 200,
    *,
    ratees_per_rater: int = 4,
    length: int | None = None,
    anonymous: float = 0.0,
    mean: float | None = None,
    centre_harshness: bool = False,
    seed: Seed = 0,
) -> RatingTrial:
    """Let raters evaluate ratees on a rating bank, with its rater-by-ratee effect.

    Parameters
    ----------
    ratees : how many to draw from the bank's population, or their proficiencies
    ratees_per_rater : each rater evaluates this many; all ratees get equally many raters, ± 1
    length : each evaluation has this many items, drawn at random (default: all)
    anonymous : the share of raters who leave no id
    mean : the ratees' population mean, in place of the bank's
    centre_harshness : make the raters' true harshness sum to zero
    """
    _require_kind(bank, rating=True)
    rng = np.random.default_rng(seed)
    theta = _abilities(bank, ratees, rng, mean)[:, 0]
    campus = draw_campus(
        bank,
        theta,
        raters * ratees_per_rater,
        ratees_per_rater,
        anonymous,
        rng,
        centre_harshness=centre_harshness,
    )
    evaluation, item, _ = _random_forms(bank, len(campus.eta), length, rng)
    true_ratees, true_raters = campus.truth()
    named = true_raters["rater"].mask(campus.anonymous)
    responses = pd.DataFrame(
        {
            "rater": named.array[campus.rater[evaluation]],
            "ratee": true_ratees["ratee"].array[campus.ratee[evaluation]],
        }
        | _answers(bank, campus.eta[evaluation], item, rng)
    )
    if campus.anonymous.any():
        responses["evaluation"] = pd.Index(numbered("e", len(campus.eta)))[evaluation]
    true_raters = true_raters[~campus.anonymous].reset_index(drop=True)
    return RatingTrial(responses, items_table(bank), true_ratees, true_raters)


def draw_campus(
    bank: Bank,
    theta: Floats,
    evaluations: int,
    ratees_per_rater: int,
    anonymous: float,
    rng: np.random.Generator,
    *,
    centre_harshness: bool = False,
) -> Campus:
    """Deal ``evaluations`` among the ratees evenly, and draw the raters who give them."""
    if evaluations < 1 or not 1 <= ratees_per_rater <= len(theta):
        raise InputError(
            f"There must be a rater, and ratees_per_rater must be from 1 to the {len(theta)} "
            f"ratees; it is {ratees_per_rater}."
        )
    if not 0 <= anonymous <= 1:
        raise InputError(f"anonymous is a share from 0 to 1, got {anonymous}.")
    dealt = _deal(len(theta), evaluations, ratees_per_rater, rng)
    n_raters = -(-evaluations // ratees_per_rater)
    rater = rng.permutation(n_raters)[np.arange(evaluations) // ratees_per_rater]
    order = np.argsort(rater, kind="stable")
    rater, ratee = rater[order], dealt[order]
    gamma = rng.standard_normal(n_raters) * np.asarray(bank.values.rater_sd)
    if centre_harshness:
        gamma -= gamma.mean()
    liking = rng.standard_normal(evaluations) * float(bank.values.interaction_sd or 0.0)
    nameless = rng.permutation(n_raters) < round(anonymous * n_raters)
    return Campus(theta, gamma, nameless, rater, ratee, theta[ratee] - gamma[rater] + liking)


def items_table(bank: Bank) -> pd.DataFrame:
    """The bank's items and their attributes, as calibration reads them."""
    return bank.attributes.rename_axis("item").reset_index()


def _deal(n_ratees: int, n_cards: int, hand: int, rng: np.random.Generator) -> Indices:
    """Shuffled decks of ratees, end to end, so that no hand holds a ratee twice."""
    cards: list[int] = []
    while len(cards) < n_cards:
        held = set(cards[len(cards) - len(cards) % hand :])
        cards += sorted(rng.permutation(n_ratees).tolist(), key=held.__contains__)
    return np.array(cards[:n_cards])


def _require_kind(bank: Bank, *, rating: bool) -> None:
    if bank.is_rating != rating:
        kind, function = ("ratings", "ratings") if bank.is_rating else ("tests", "answers")
        raise InputError(f"This is a bank for {kind}. Use simulate_{function}.")


def _abilities(
    bank: Bank, people: int | ArrayLike, rng: np.random.Generator, mean: float | None
) -> Floats:
    n_dimensions = len(bank.dimensions)
    if isinstance(people, int | np.integer):
        theta = draw_abilities(bank, max(int(people), 0), rng, mean)
    else:
        theta = np.column_stack([np.asarray(people, dtype=float)])
    if not len(theta) or theta.shape[1] != n_dimensions or not np.isfinite(theta).all():
        raise InputError(
            f"Give a positive number of people, or one row of {n_dimensions} finite values each."
        )
    return theta


def _random_forms(
    bank: Bank, n_forms: int, length: int | None, rng: np.random.Generator
) -> tuple[Indices, Indices, Indices]:
    n_items = len(bank.items)
    length = n_items if length is None else length
    if not 1 <= length <= n_items:
        raise InputError(f"length must be from 1 to the bank's {n_items} items, got {length}.")
    item = np.concatenate([rng.choice(n_items, length, replace=False) for _ in range(n_forms)])
    return np.arange(n_forms).repeat(length), item, np.tile(np.arange(1, length + 1), n_forms)


def _dealt_booklets(
    bank: Bank, n_persons: int, booklets: pd.DataFrame
) -> tuple[Indices, Indices, Indices]:
    number, names = pd.factorize(booklets["booklet"])
    item = pd.Index(bank.items).get_indexer(booklets["item"])
    if (item < 0).any():
        stranger = booklets["item"].iloc[item.argmin()]
        raise InputError(f"The booklets hold item {stranger!r}, which the bank lacks.")
    forms = pd.DataFrame({"form": number, "item": item, "position": booklets["position"].array})
    people = pd.DataFrame({"person": range(n_persons), "form": np.arange(n_persons) % len(names)})
    dealt = people.merge(forms, on="form")
    person, item, position = (
        dealt[name].to_numpy(np.int64, copy=True) for name in ("person", "item", "position")
    )
    return person, item, position


def _answers(bank: Bank, eta: Floats, item: Indices, rng: np.random.Generator) -> dict[str, object]:
    category = answer_categories(bank, eta, item, rng.random(len(eta)))
    scores = pd.Series(code_table(bank)[item, category]).infer_objects()
    return {"item": pd.Index(bank.items)[item], "score": scores}
