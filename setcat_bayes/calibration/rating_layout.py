"""Ratings, gathered into evaluations as the likelihood kernels read them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.calibration.answer_layout import starts
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import WAVE, Factor, Responses, category_counts
from setcat_bayes.errors import InputError

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]

_MUCH_USED = 32  # evaluations that repay a table row for their set of items


@dataclass(frozen=True)
class RatingLayout:
    """One entry per evaluation, sorted by rater."""

    rater: Factor
    ratee: Factor
    ratee_wave: Indices  # per ratee, from 0
    pair: Indices  # of rater and ratee
    size: Indices  # answers
    facets: dict[str, Factor]  # those in the model
    facet_anchors: dict[str, Floats]
    kernel_data: tuple[NDArray[Any], ...]  # from n_categories to totals, in the kernels' order

    @classmethod
    def of(cls, responses: Responses, spec: ModelSpec) -> Self:
        assert responses.rater is not None and responses.ratee is not None
        evaluation = responses.evaluation.index
        example = np.zeros(len(responses.evaluation), dtype=np.int64)
        example[evaluation] = np.arange(len(responses))
        order = np.argsort(responses.rater.index[example], kind="stable")
        evaluation, example = np.argsort(order)[evaluation], example[order]
        rater, ratee = responses.rater.take(example), responses.ratee.take(example)
        roles = {name: spec.facets.get(name, "effect") for name in responses.facets if name != WAVE}
        facets = {n: responses.facets[n].take(example) for n in roles if roles[n] != "report"}
        wave = np.zeros(len(ratee), dtype=np.int64)
        if WAVE in responses.facets:
            wave[responses.ratee.index] = responses.facets[WAVE].index
        for name in facets:
            if roles[name] == "effect":
                _require_crossed(name, responses, [n for n in facets if roles[n] == "effect"])
        sets, row_start, rows = _table_rows(responses, evaluation, example)
        return cls(
            rater=rater,
            ratee=ratee,
            ratee_wave=wave,
            pair=np.unique(rater.index * len(ratee) + ratee.index, return_inverse=True)[1],
            size=np.bincount(evaluation),
            facets=facets,
            facet_anchors={
                name: _anchored_levels(name, facets[name], role)
                for name, role in roles.items()
                if isinstance(role, dict)
            },
            kernel_data=(
                responses.n_categories.copy(),
                category_counts(responses).ravel().astype(float),
                sets,
                row_start.astype(np.uint32),
                rows.astype(np.uint32),
                np.bincount(evaluation, responses.category),
            ),
        )

    def by_pair(self, factor: Factor) -> Indices:
        """The rater, or the ratee, of each pair."""
        index = np.zeros(self.pair.max() + 1, dtype=np.int64)
        index[self.pair] = factor.index
        return index

    @property
    def telling_pairs(self) -> NDArray[np.bool_]:
        """The pairs that can tell an interaction from the rater, the ratee and plain noise."""
        rater, ratee = self.by_pair(self.rater), self.by_pair(self.ratee)
        repeated = (np.bincount(rater)[rater] > 1) & (np.bincount(ratee)[ratee] > 1)
        return np.asarray(repeated & (np.bincount(self.pair, self.size) > 1))


def _table_rows(
    responses: Responses, evaluation: Indices, example: Indices
) -> tuple[Indices, Indices, Indices]:
    item, n_items = responses.item.index, len(responses.item)
    # A sum of random 64-bit tags tells sets apart; a clash is beyond any practical chance.
    tags = np.random.default_rng(0).integers(0, 2**64, n_items, dtype=np.uint64)
    signature = np.zeros(len(example), dtype=np.uint64)
    np.add.at(signature, evaluation, tags[item])
    _, first, kind, uses = np.unique(
        signature, return_index=True, return_inverse=True, return_counts=True
    )
    tabled = (uses >= _MUCH_USED) & (np.bincount(evaluation)[first] > 1)
    set_row = np.where(tabled, n_items + tabled.cumsum() - 1, -1)[kind]
    defining = np.isin(evaluation, first[tabled])
    sets = np.column_stack([set_row[evaluation[defining]], item[defining]])
    whole, loose = np.flatnonzero(set_row >= 0), set_row[evaluation] < 0
    owner = np.concatenate([whole, evaluation[loose]])
    rows = np.concatenate([set_row[whole], item[loose]])[np.argsort(owner, kind="stable")]
    return sets[np.argsort(sets[:, 0], kind="stable")], starts(owner, len(example)), rows


def _require_crossed(name: str, responses: Responses, free_facets: list[str]) -> None:
    assert responses.rater is not None and responses.ratee is not None
    facet, everyone = responses.facets[name], np.ones(len(responses), dtype=bool)
    anonymous = responses.anonymous
    named = everyone if anonymous is None else ~anonymous[responses.rater.index]
    others = {
        "ratee": (responses.ratee, everyone),
        "rater": (responses.rater, named),
        "item": (responses.item, everyone),
    } | {other: (responses.facets[other], everyone) for other in free_facets if other != name}
    for role, (other, chosen) in others.items():
        cells = np.unique(facet.index[chosen] * len(other) + other.index[chosen])
        n_levels, n_others = (len(np.unique(part)) for part in divmod(cells, len(other)))
        if min(n_levels, n_others) > 1 and len(cells) == max(n_levels, n_others):
            inner, outer = (role, name) if len(cells) == n_others else (name, role)
            raise InputError(
                f"Each {inner} has only one {outer}, so the data cannot separate the two effects. "
                f'Choose in the spec\'s [facets] table: {name} = "report" leaves it out of the '
                f'model, {name} = "hierarchy" lets the priors share the effect between them, and '
                f"a table of values by level anchors it."
            )


def _anchored_levels(name: str, facet: Factor, values: dict[str, float]) -> Floats:
    if absent := [level for level in facet.ids if level not in values]:
        raise InputError(f"The anchors of the facet {name!r} lack its level {absent[0]!r}.")
    return np.array([values[level] for level in facet.ids])
