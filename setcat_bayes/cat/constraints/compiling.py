"""Turn quotas, shares, blueprint rules and units into linear constraints on a pool."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import pandas as pd

from setcat_bayes.cat.constraints.blueprint import Rule
from setcat_bayes.cat.constraints.conditions import checked_numbers
from setcat_bayes.cat.constraints.linear import Constraints, Matrix, share_counts
from setcat_bayes.cat.delivery import EVERY_LEVEL, Delivery
from setcat_bayes.cat.pool import Pool
from setcat_bayes.errors import InputError
from setcat_bayes.irt.response import Floats, Indices

MAX_CONSTRAINTS = 20_000


@dataclass(frozen=True)
class _Row:
    label: str
    columns: Indices
    lower: float
    upper: float
    values: Floats | float = 1.0
    is_count: bool = False
    shares: tuple[float, float] = (math.nan, math.nan)


def compile_constraints(pool: Pool, settings: Delivery) -> Constraints:
    length, size = settings.length, len(pool)
    assert length is not None
    rows: list[_Row] = []
    source: list[int] = []
    excluded = np.zeros(size, dtype=np.bool_)
    rules = [*_keyword_rules(pool, settings), *settings.blueprint]
    for number, rule in enumerate(rules):
        try:
            for label, members in _groups(rule, pool):
                excluded[members] |= rule.type == "exclude"
                rows.extend(_rows(rule, label, members, pool, length))
                if len(rows) > MAX_CONSTRAINTS:
                    raise InputError(f"this passes the limit of {MAX_CONSTRAINTS:,} constraints.")
        except InputError as error:
            raise InputError(f"{rule.name}: {error}") from None
        source += [number] * (len(rows) - len(source))
    n_stated = len(rows)
    unit, unit_bounds, unit_rows = _units(pool, settings)
    rows += unit_rows
    # The units' runs count as one more rule, and their number as another.
    source += [len(rules) + int(row.columns.min() >= size) for row in unit_rows]
    every = [*rows, _Row("", np.arange(size), length, length)]
    column = np.concatenate([row.columns for row in every])
    order = np.argsort(column, kind="stable")
    n_units = unit_bounds.shape[1]
    matrix = Matrix(
        row=np.arange(len(every)).repeat([len(row.columns) for row in every])[order],
        column=column[order],
        value=np.concatenate([np.ones(len(row.columns)) * row.values for row in every])[order],
        lower=np.array([row.lower for row in every], dtype=np.float64),
        upper=np.array([row.upper for row in every], dtype=np.float64),
        n_columns=size + n_units,
    )
    return Constraints(
        matrix=matrix,
        length=length,
        labels=tuple(row.label for row in rows),
        rule=np.array(source, dtype=np.int64),
        is_count=np.array([row.is_count for row in rows], dtype=np.bool_),
        is_unit=np.arange(len(rows)) >= n_stated,
        shares=np.array([row.shares for row in rows], dtype=np.float64).reshape(-1, 2).T,
        excluded=excluded,
        usable=~excluded & (np.arange(size) < pool.n_calibrated),
        unit=unit,
        unit_bounds=unit_bounds,
        max_units=n_units if settings.units is None else settings.units[1],
    )


def _keyword_rules(pool: Pool, settings: Delivery) -> Iterator[Rule]:
    shares = {
        key: {level: (share, share) for level, share in levels.items()}
        for key, levels in settings.shares.items()
    }
    for name, kind, targets in (("quotas", "count", settings.quotas), ("shares", "share", shares)):
        for key, levels in targets.items():
            crossed = [key] if key in pool.attributes else [a.strip() for a in key.split("+")]
            for level, (least, most) in levels.items():
                # Only the first attribute's label, such as a dimension's, may itself hold a "+".
                labels = [part.strip() for part in level.rsplit("+", len(crossed) - 1)]
                if level == EVERY_LEVEL:
                    about: dict[str, object] = {"each": crossed}
                elif len(labels) == len(crossed) and all(labels):
                    about = {"where": dict(zip(crossed, labels, strict=True))}
                else:
                    raise InputError(
                        f"{name}: {level!r} must give a label for each of {', '.join(crossed)}, "
                        "joined by +."
                    )
                rule = {"type": kind, "min": least, "max": most, "name": name}
                yield Rule.checked(rule | about, name)


def _groups(rule: Rule, pool: Pool) -> Iterator[tuple[str, Indices]]:
    """The sets of items that a rule is about, with the words for each."""
    clauses = rule.clauses()
    matching = np.ones(len(pool), dtype=np.bool_)
    for clause in clauses:
        matching &= clause.matches(pool)
    if not matching.any() and not (rule.type in ("count", "share") and not rule.min):
        raise InputError("no item meets all of its conditions.")
    words = [f"{c.attribute} {c.sign} {' | '.join(c.values)}"[:120] for c in clauses]
    if not rule.each:
        yield " and ".join(words) or "all items", np.flatnonzero(matching)
        return
    columns = [pool.texts(attribute) for attribute in rule.each]
    cells: dict[tuple[str, ...], list[int]] = {}
    for item in np.flatnonzero(matching).tolist():
        if all(cell := tuple(column[item] for column in columns)):
            cells.setdefault(cell, []).append(item)
    if not cells:
        raise InputError(f"no item has a value of {' and '.join(rule.each)}.")
    if rule.type in ("count", "share", "sum") and (rule.min or 0) > 0:
        levels = [dict.fromkeys(labels) for labels in zip(*cells, strict=True)]
        if empty := next((cell for cell in product(*levels) if cell not in cells), None):
            raise InputError(f"no item has {_cell_words(rule, empty)}, so its minimum cannot hold.")
    for cell, items in cells.items():
        yield " and ".join([*words, _cell_words(rule, cell)]), np.array(items, dtype=np.int64)


def _cell_words(rule: Rule, cell: tuple[str, ...]) -> str:
    return " and ".join(f"{name} = {level}" for name, level in zip(rule.each, cell, strict=True))


def _rows(rule: Rule, words: str, members: Indices, pool: Pool, length: int) -> Iterator[_Row]:
    lower = -math.inf if rule.min is None else rule.min
    upper = math.inf if rule.max is None else rule.max
    amount = _range_words(lower, upper)
    match rule.type:
        case "count":
            yield _Row(f"{rule.name}: {amount} of {words}", members, lower, upper, is_count=True)
        case "share":
            shares = max(lower, 0.0), min(upper, 1.0)
            least, most = map(float, share_counts(np.array(shares), length))
            label = f"{rule.name}: a share of {amount} for {words}"
            yield _Row(label, members, least, most, is_count=True, shares=shares)
        case "sum":
            label = f"{rule.name}: {rule.of} sums to {amount} over {words}"
            yield _Row(label, members, lower, upper, _amounts(rule, members, pool))
        case "mean":
            label = f"{rule.name}: {rule.of} averages {amount} over {words}"
            amounts = _amounts(rule, members, pool)
            if rule.min is not None:
                yield _Row(label, members, 0.0, math.inf, amounts - lower)
            if rule.max is not None:
                yield _Row(label, members, -math.inf, 0.0, amounts - upper)
        case "enemies" if len(members) > 1:
            yield _Row(f"{rule.name}: at most one of {words}", members, 0.0, 1.0)
        case "together":
            for pair in pairwise(members):
                label = f"{rule.name}: all or none of {words}"
                yield _Row(label, np.array(pair), 0.0, 0.0, np.array([1.0, -1.0]))
        case "require":
            yield _Row(f"{rule.name}: require {words}", members, len(members), len(members))
        case "exclude":
            yield _Row(f"{rule.name}: exclude {words}", members, 0.0, 0.0)


def _amounts(rule: Rule, members: Indices, pool: Pool) -> Floats:
    amounts = checked_numbers(pool, str(rule.of))[members]
    if (wrong := ~(np.abs(amounts) <= 1e9)).any():
        raise InputError(
            f"item {pool.items[members[wrong.argmax()]]!r} has no usable {rule.of}. "
            f'Fill it in, or leave such items out with the condition {rule.of} != "".'
        )
    return amounts


def _range_words(lower: float, upper: float) -> str:
    if lower == upper:
        return f"exactly {lower:g}"
    if math.isinf(lower):
        return f"at most {upper:g}"
    return f"at least {lower:g}" if math.isinf(upper) else f"{lower:g} to {upper:g}"


def _units(pool: Pool, settings: Delivery) -> tuple[Indices, Indices, list[_Row]]:
    """Each item's unit, the bounds on each unit's run, and the rows that tie items to units."""
    size = len(pool)
    if not settings.by_units:
        return np.full(size, -1, dtype=np.int64), np.zeros((2, 0), dtype=np.int64), []
    names = pd.Series(pool.texts("unit") if "unit" in pool.attributes else [""] * size)
    unit, labels = pd.factorize(names.where((names != "") & names.duplicated(keep=False)))
    if not len(labels):
        raise InputError("units: no two items share a value of the attribute 'unit'.")
    least, most = settings.unit_items or (1, size)
    rows, bounds = [], []
    for place, name in enumerate(labels):
        members = np.flatnonzero(unit == place)
        calibrated = int((members < pool.n_calibrated).sum())
        low, high = max(min(least, calibrated), 1), min(most, len(members))
        label = f"unit_items: none or {_range_words(low, high)} of unit {name}"
        columns, ones = np.append(members, size + place), np.ones(len(members))
        rows.append(_Row(label, columns, 0.0, math.inf, np.append(ones, -low)))
        rows.append(_Row(label, columns, -math.inf, 0.0, np.append(ones, -high)))
        bounds.append((low, high))
    if settings.units is not None:
        label = f"units: {_range_words(*settings.units)} per test"
        rows.append(_Row(label, size + np.arange(len(labels)), *settings.units))
    return unit.astype(np.int64), np.array(bounds, dtype=np.int64).T, rows
