"""Which model each test item follows, what it measures, and whether that is identified."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.calibration.anchors import Anchors
from setcat_bayes.calibration.spec import ItemModel, ModelSpec
from setcat_bayes.data import Responses
from setcat_bayes.errors import InputError

type Mask = NDArray[np.bool_]
type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Loadings:
    """The items' models and their pattern of slopes; every array is (items, dimensions)."""

    models: tuple[str, ...]
    dimensions: tuple[str, ...]
    pattern: Mask
    own: Mask  # slopes estimated item by item
    common: Mask  # 1PL slopes, which share one value a dimension
    anchored: Floats  # held slopes, else 0

    @classmethod
    def of(cls, responses: Responses, spec: ModelSpec, anchors: Anchors) -> Self:
        models = _item_models(responses, spec, anchors)
        measured = _measured(responses, anchors)
        known = anchors.bank.dimensions if anchors.bank else ()
        named = dict.fromkeys(name for names in measured for name in names)
        dimensions = (*(d for d in known if d in named), *(d for d in named if d not in known))
        pattern = np.array([[name in names for name in dimensions] for names in measured])
        anchored = np.zeros(pattern.shape)
        for d, name in enumerate(dimensions):
            if anchors.bank and name in known:
                slopes = anchors.bank.values.slopes[:, known.index(name)]
                anchored[anchors.held, d] = slopes[anchors.place[anchors.held]]
        free, rasch = pattern & ~anchors.held[:, None], (np.array(models) == "1pl")[:, None]
        # With more categories the 1PL is the partial credit model: GPCM items with one slope.
        models = tuple(
            "gpcm" if size > 2 else model
            for model, size in zip(models, responses.n_categories, strict=True)
        )
        loadings = cls(models, dimensions, pattern, free & ~rasch, free & rasch, anchored)
        _require_identified(loadings, responses.item.counts > 0)
        return loadings

    @property
    def between_item(self) -> bool:
        return bool((self.pattern.sum(axis=1) == 1).all())

    @property
    def scale_is_anchored(self) -> Mask:
        """Per dimension: whether anchors fix its origin and unit."""
        return np.asarray(self.anchored.any(axis=0))


def _item_models(responses: Responses, spec: ModelSpec, anchors: Anchors) -> tuple[str, ...]:
    items = responses.item.ids
    if unknown := [item for item in spec.item_models if item not in {*items, *spec.exclude}]:
        raise InputError(f"item_models names {unknown[0]!r}, which is not an item of the data.")
    listed = responses.attributes.get("model", pd.Series(index=items)).dropna().to_dict()
    models = []
    for item, size, place in zip(items, responses.n_categories, anchors.place, strict=True):
        if anchors.bank and place >= 0:
            models.append(anchors.bank.item_models[place])
            continue
        chosen = spec.item_models.get(item) or listed.get(item) or spec.model
        model = str(chosen or ("2pl" if size == 2 else "gpcm")).strip().lower()
        if model not in get_args(ItemModel):
            raise InputError(
                f"The items table gives {item!r} the model {chosen!r}. "
                f"Use one of {', '.join(get_args(ItemModel))}, or leave the cell empty."
            )
        if size > 2 and model in ("2pl", "3pl"):
            raise InputError(
                f"Item {item!r} has {size} categories, but the {model} model takes two. If its "
                "scores are right, leave the model out so that the data decide, or give this "
                "item `gpcm` in the items table's column `model` or in the spec's item_models."
            )
        models.append(model)
    return tuple(models)


def _measured(responses: Responses, anchors: Anchors) -> list[list[str]]:
    items, bank = responses.item.ids, anchors.bank
    stated = responses.attributes.get("dimension", pd.Series(index=items))
    lone = stated.isna().all() and (bank is None or len(bank.dimensions) == 1)
    measured = []
    for item, cell, place in zip(items, stated, anchors.place, strict=True):
        names = [] if pd.isna(cell) else [name.strip() for name in str(cell).split("+")]
        if bank and place >= 0:
            held = [d for d, a in zip(bank.dimensions, bank.values.slopes[place], strict=True) if a]
            if names and set(names) != set(held):
                raise InputError(
                    f"Anchor {item!r} measures {'+'.join(held)} in its bank, but {cell} in the "
                    "items table. Use the bank's names for the dimensions."
                )
            names = held
        if lone:
            names = [bank.dimensions[0] if bank else "theta"]
        if not names or not all(names):
            raise InputError(
                f"Item {item!r} has no dimension. Give every item one in the items table."
            )
        measured.append(names)
    return measured


def _require_identified(loadings: Loadings, answered: Mask) -> None:
    """Refuse slopes and correlations that the covariances between items cannot tell apart.

    They are locally identified when the covariances' Jacobian has full rank at a generic point.
    """
    kinds = pd.DataFrame(np.hstack([loadings.own, loadings.common, loadings.anchored != 0]))
    # More than a handful of items of one kind add nothing to the rank.
    rows = kinds[answered].groupby(list(kinds.columns)).head(4).index.to_numpy()
    if len(rows) > 150:
        rows = rows[np.argsort(loadings.pattern[rows].sum(axis=1), kind="stable")[:150]]
    n_dims, rng = len(loadings.dimensions), np.random.default_rng(0)
    own, common = loadings.own[rows], loadings.common[rows]
    slopes = own * rng.uniform(0.5, 1.5, own.shape) + common * rng.uniform(0.5, 1.5, n_dims)
    slopes += loadings.anchored[rows]
    root = rng.uniform(0, 1, (n_dims, n_dims)) + np.eye(n_dims)
    covariance, unit = root @ root.T, np.eye(n_dims)
    pairs = np.triu_indices(len(rows), 1)
    changes = [
        (d, np.outer(np.arange(len(rows)) == j, slopes @ covariance[d]))
        for j, d in np.argwhere(own)
    ]
    for d in range(n_dims):
        if common[:, d].any():
            changes.append((d, np.outer(common[:, d], slopes @ covariance[d])))
        changes += [
            (d, slopes @ np.outer(unit[d], unit[e]) @ slopes.T)
            for e in range(d + loadings.scale_is_anchored[d])
        ]
    jacobian = np.array([(change + change.T)[pairs] for _, change in changes])
    values, vectors = np.linalg.eigh(jacobian @ jacobian.T)
    loose = np.abs(vectors[:, values <= 1e-11 * max(values[-1], 1.0)]).max(axis=1, initial=0)
    names = dict.fromkeys(loadings.dimensions[changes[n][0]] for n in np.flatnonzero(loose > 1e-3))
    if names:
        raise InputError(
            f"The loading pattern cannot be identified for {', '.join(names)}: other slopes and "
            "correlations would fit exactly as well. Give each dimension at least three answered "
            "items that measure it alone, merge dimensions, or anchor some items."
        )
