"""Where on each dimension the bank measures well, and where it has gaps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from setcat_bayes.bank import Bank
from setcat_bayes.bank.population import as_levels
from setcat_bayes.diagnostics.significance import Mask
from setcat_bayes.diagnostics.uncertainty import bounds, draws_of
from setcat_bayes.irt.response import Floats, Indices, information
from setcat_bayes.jit import kernel

STANDARD_GRID = np.linspace(-4, 4, 33)  # population SDs
GAP = 0.25  # of the peak
_DRAWS = 50
_MOST_AREAS = 30
_NOT_CONTENT = {"dimension", "unit", "text", "stimulus", "options", "key", "reverse", "model"}
_KEYS = ["dimension", "attribute", "area"]


def population(bank: Bank) -> tuple[Floats, Floats]:
    """The mean and SD of each dimension; for a rating bank, of ``theta - gamma + e``."""
    values = bank.values
    raters = float(values.rater_sd or 0.0) ** 2 + float(values.interaction_sd or 0.0) ** 2
    return values.mean, np.sqrt(values.covariance.diagonal() + raters)


def bank_information(bank: Bank) -> pd.DataFrame:
    """Fisher information along each dimension, with its 95% band: in all, and by content area.

    Rows for the whole dimension have no ``attribute`` or ``area``. The other dimensions stand
    at their expected values, given this one.
    """
    draws, (mean, sd), covariance = draws_of(bank, _DRAWS), population(bank), bank.values.covariance
    areas, frames = list(_areas(bank)), []
    for d, dimension in enumerate(bank.dimensions):
        items = np.flatnonzero(bank.values.slopes[:, d])
        theta = mean + np.outer(sd[d] * STANDARD_GRID, covariance[d] / covariance[d, d])
        slopes = draws.slopes[:, items]
        by_item = slopes[..., d, None] ** 2 * _information(
            np.ascontiguousarray(slopes @ theta.T),
            np.ascontiguousarray(draws.intercepts[:, items]),
            bank.n_categories[items],
            np.ascontiguousarray(draws.guessing[:, items]),
        )
        present = [(name, area, held[items]) for name, area, held in areas if held[items].any()]
        if not present:
            continue
        attribute, area, held = map(np.array, zip(*present, strict=True))
        summed = (held.astype(float) @ by_item).reshape(len(by_item), -1)
        rows = np.arange(len(present)).repeat(len(STANDARD_GRID))
        columns = {
            "dimension": dimension,
            "attribute": pd.array(attribute[rows], dtype="str"),
            "area": pd.array(area[rows], dtype="str"),
            "n_items": held.sum(axis=1)[rows],
            "theta": np.tile(theta[:, d], len(present)),
            "information": summed.mean(axis=0),
        }
        frames.append(pd.DataFrame(columns | bounds(summed)))
    return pd.concat(frames, ignore_index=True)


def coverage(curves: pd.DataFrame) -> pd.DataFrame:
    """From `bank_information`: the standard error at -2, 0 and +2 SD if every item were given.

    ``gap`` says at which of those points the information is below a quarter of its peak.
    """
    size = len(STANDARD_GRID)
    theta, amount = (curves[name].to_numpy().reshape(-1, size) for name in ("theta", "information"))
    places = dict(
        zip(("low", "middle", "high"), STANDARD_GRID.searchsorted([-2, 0, 2]), strict=True)
    )
    peak = amount.max(axis=1)
    table = curves.iloc[::size][[*_KEYS, "n_items"]].reset_index(drop=True)
    return table.assign(
        peak_information=peak,
        peak_at=theta[np.arange(len(table)), amount.argmax(axis=1)],
        **{f"se_{name}": 1 / np.sqrt(amount[:, g] + 1e-12) for name, g in places.items()},
        gap=[
            " ".join(name for name, g in places.items() if row[g] < GAP * row.max())
            for row in amount
        ],
    )


def _areas(bank: Bank) -> Iterator[tuple[str | None, str | None, Mask]]:
    yield None, None, np.ones(len(bank.items), dtype=bool)
    for name in bank.attributes.columns.difference(list(_NOT_CONTENT), sort=False):
        place, levels = pd.factorize(as_levels(bank.attributes[name]), sort=True)
        if 2 <= len(levels) <= min(_MOST_AREAS, len(bank.items) / 2):
            yield from ((name, level, place == k) for k, level in enumerate(levels))


@kernel()
def _information(
    eta: Floats, intercepts: Floats, n_categories: Indices, guessing: Floats
) -> Floats:
    """About ``eta``, which is ``(draws, items, nodes)``."""
    out = np.empty(eta.shape)
    for s in range(eta.shape[0]):
        for j in range(eta.shape[1]):
            for g in range(eta.shape[2]):
                out[s, j, g] = information(
                    eta[s, j, g], intercepts[s, j], n_categories[j], guessing[s, j]
                )
    return out
