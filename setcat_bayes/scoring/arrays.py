"""A bank and people's answers, laid out for the kernels."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices

_ANSWERS_PER_BLOCK = 131_072
_PEOPLE_PER_BLOCK = 256, 4096  # the fewest that repay a thread, and the most


class Items(NamedTuple):
    """One set of item values, with zeros for the effects that the bank lacks."""

    slopes: Floats
    intercepts: Floats
    n_categories: Indices
    guessing: Floats
    testlet: Indices
    testlet_sd: Floats
    position_effect: float

    @classmethod
    def of(cls, bank: Bank, values: Parameters) -> Self:
        return cls(
            own(values.slopes),
            own(values.intercepts),
            bank.n_categories,
            own(values.guessing),
            bank.item_testlet,
            np.zeros(0) if values.testlet_sd is None else own(values.testlet_sd),
            0.0 if values.position_effect is None else float(values.position_effect),
        )


class Answers(NamedTuple):
    """The answers of consecutive people: person by person, and within each, unit by unit."""

    start: Indices  # (people + 1,)
    item: Indices  # places in the bank
    category: Indices
    position: Floats  # from the bank's centre; 0 where unknown

    def of_people(self, chosen: NDArray[np.bool_]) -> "Answers":
        counts = np.diff(self.start)
        kept, start = chosen.repeat(counts), np.append(0, counts[chosen].cumsum())
        return Answers(start, self.item[kept], self.category[kept], self.position[kept])


def own(values: Floats) -> Floats:
    """A writable, contiguous copy: any other kind of array would compile the kernels anew."""
    return np.array(values, dtype=np.float64, order="C")


def item_ranks(bank: Bank) -> Indices:
    """An order of the items that keeps each testlet together."""
    return np.argsort(np.argsort(bank.item_testlet, kind="stable"))


def centred_positions(bank: Bank, position: Floats | None, order: Indices) -> Floats:
    if position is None or bank.values.position_effect is None:
        return np.zeros(len(order))
    return np.nan_to_num(position[order] - bank.position_centre)


def bank_places(bank: Bank, responses: Responses) -> Indices:
    """The place in the bank of each of ``responses.item.ids``; -1 for some that nobody answered."""
    places = pd.Index(bank.items).get_indexer(responses.item.ids)
    answered = np.flatnonzero(responses.item.counts)
    for j, place in zip(answered, bank.index_of(responses.item.ids[answered]), strict=True):
        if responses.scales[j].category_of != bank.scales[place].category_of:
            raise InputError(
                f"Item {bank.items[place]!r} was read with other answer codes than the bank's. "
                "Read the answers with scales=bank.scale_of."
            )
    return places.astype(np.int64)


class Blocks:
    """People in the order of their ids, cut into blocks to be worked on side by side.

    A block's answers are laid out only while they are needed, so memory does not grow with them.
    """

    def __init__(self, bank: Bank, responses: Responses) -> None:
        if bank.is_rating or responses.person is None:
            raise InputError("People are scored from test answers and a test's bank, not ratings.")
        self._bank, self._responses, person = bank, responses, responses.person
        self._places, self._ranks = bank_places(bank, responses), item_ranks(bank)
        self._start = np.append(0, person.counts.cumsum())
        grouped = (person.index[1:] >= person.index[:-1]).all()
        self._by_person = None if grouped else np.argsort(person.index, kind="stable")
        n = len(person)
        fitting = _ANSWERS_PER_BLOCK * n // max(len(responses), 1)
        size = max(min(int(np.clip(n // 16, *_PEOPLE_PER_BLOCK)), fitting), 1)
        self.people = [slice(first, min(first + size, n)) for first in range(0, n, size)]

    def answers(self, people: slice) -> Answers:
        responses, start = self._responses, self._start[people.start : people.stop + 1]
        rows = np.arange(start[0], start[-1])
        rows = rows if self._by_person is None else self._by_person[rows]
        item = self._places[responses.item.index[rows]]
        person = np.arange(len(start) - 1).repeat(np.diff(start))
        order = np.argsort(person * len(self._ranks) + self._ranks[item], kind="stable")
        rows = rows[order]
        return Answers(
            start - start[0],
            item[order],
            responses.category[rows].astype(np.int64),
            centred_positions(self._bank, responses.position, rows),
        )
