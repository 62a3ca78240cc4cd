"""Test answers, arranged as the two likelihood kernels read them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.calibration.anchors import Anchors
from setcat_bayes.calibration.declaration import Floats, Tensor, shared
from setcat_bayes.calibration.loadings import Loadings
from setcat_bayes.calibration.population import Population
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError

type Indices = NDArray[np.int64]


def starts(index: Indices, size: int) -> Indices:
    """Where each value's run begins once ``index`` is sorted, and where the last one ends."""
    return np.concatenate([[0], np.bincount(index, minlength=size).cumsum()])


@dataclass(frozen=True)
class AnswerLayout:
    """The answers with their centred positions and their (person, testlet) cells."""

    responses: Responses
    person: Indices
    n_people: int
    position: Floats  # per answer, less the centre; 0 without a position effect
    position_centre: float
    testlets: tuple[str, ...]
    item_testlet: Indices  # -1 for an item that stands alone
    cell: Indices  # per answer, -1 outside testlets
    cell_testlet: Indices

    @classmethod
    def of(cls, responses: Responses, spec: ModelSpec, anchors: Anchors) -> Self:
        assert responses.person is not None
        position, centre = np.zeros(len(responses)), 0.0
        if spec.position:
            position, centre = _positions(responses, anchors)
        testlets = _testlets(responses) if spec.testlets else ()
        item_testlet = np.full(len(responses.item), -1)
        cell, cell_testlet = np.full(len(responses), -1), np.zeros(0, dtype=np.int64)
        if testlets:
            item_testlet = pd.Index(testlets).get_indexer(responses.attributes["unit"])
            unit = item_testlet[responses.item.index]
            pairs = (responses.person.index * len(testlets) + unit)[unit >= 0]
            distinct, cell[unit >= 0] = np.unique(pairs, return_inverse=True)
            cell_testlet = distinct % len(testlets)
        return cls(
            responses, responses.person.index, len(responses.person), position, centre,
            testlets, item_testlet, cell, cell_testlet,
        )  # fmt: skip

    def marginal_data(self, loadings: Loadings, population: Population) -> list[Tensor]:
        responses, n_dims = self.responses, len(loadings.dimensions)
        dimension = loadings.pattern.argmax(axis=1)
        slot, positions = pd.factorize(self.position, sort=True)
        curve, kinds = pd.factorize(responses.item.index * len(positions) + slot, sort=True)
        item = kinds // len(positions)
        sizes = responses.n_categories[item]
        first_cell = sizes.cumsum() - sizes
        site = self.person * n_dims + dimension[responses.item.index]
        cells = (first_cell[curve] + responses.category)[np.argsort(site, kind="stable")]
        return [
            shared(np.column_stack([item, dimension[item], sizes, first_cell]), np.int64),
            shared(positions[kinds % len(positions)]),
            shared(np.column_stack([population.profile, population.group]), np.int64),
            shared(starts(site, self.n_people * n_dims), np.int64),
            shared(cells, np.uint32),
        ]

    def joint_data(self, loadings: Loadings) -> list[Tensor]:
        responses, n_items = self.responses, len(self.responses.item)
        item, dimension = np.nonzero(loadings.pattern)
        order = np.argsort(responses.item.index, kind="stable")
        items = [
            starts(responses.item.index, n_items),
            starts(item, n_items),
            np.append(responses.n_categories, 0),
            np.append(self.item_testlet >= 0, 0),
        ]
        by_answer = self.person, np.maximum(self.cell, 0), responses.category
        return [
            shared(np.column_stack(items), np.int64),
            shared(dimension * self.n_people, np.int64),
            *(shared(values[order], np.uint32) for values in by_answer),
            shared(self.position[order]),
        ]

    def rough_evidence(self, owner: Indices, size: int) -> tuple[Floats, Floats]:
        """What plain scores say of each owner's ability: an estimate, and its precision.

        ``owner`` gives each answer's, or -1.
        """
        item, score = self.responses.item, self.responses.category
        seen = np.maximum(item.counts, 1)
        residual = score - (np.bincount(item.index, score, len(item)) / seen)[item.index]
        variance = 0.8 * (np.bincount(item.index, residual**2, len(item)) / seen)[item.index]
        surplus, information = (
            np.bincount(owner + 1, values, size + 1)[1:] for values in (residual, variance)
        )
        return surplus / np.maximum(information, 0.1), information


def _positions(responses: Responses, anchors: Anchors) -> tuple[Floats, float]:
    if responses.position is None or np.isnan(responses.position).all():
        raise InputError("A position effect needs the column `position` in the responses.")
    item, known = responses.item.index, ~np.isnan(responses.position)
    if pd.Series(responses.position[known]).groupby(item[known]).nunique().max() < 2:
        raise InputError(
            "Every item always has the same position, so the data cannot separate a position "
            "effect from the items' difficulties. Leave position out."
        )
    centre = float(responses.position[known].mean())
    if anchors.bank and anchors.bank.values.position_effect is not None:
        centre = anchors.bank.position_centre
    return np.where(known, responses.position - centre, 0.0), centre


def _testlets(responses: Responses) -> tuple[str, ...]:
    units = responses.attributes.get("unit", pd.Series())
    sizes = units[responses.item.counts > 0].value_counts() if len(units) else units
    if not (sizes > 1).any():
        raise InputError("Testlet effects need an items table in which items share a `unit`.")
    return tuple(sorted(sizes.index[sizes > 1]))
