"""The likelihood of ratings, given the raters or with them integrated out.

An evaluation at level ``z`` has log likelihood ``total score × z - sum of log normalisers(z)``
plus a term in the intercepts alone. The normalisers are smooth in ``z``, so they are tabulated
and read by cubic Hermite interpolation, good to about 1e-6 an answer. A much-used set of items
gets a row of its own, and then a whole questionnaire costs one look-up.
"""

import math

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.vectorised import FAST, fill_curves
from setcat_bayes.jit import kernel

type Floats = NDArray[np.float64]
type Places = NDArray[np.uint32]
type Indices = NDArray[np.int64]
type Axis = tuple[float, float, int]  # lowest node, spacing, nodes
type Reading = tuple[float, float, float]

_FARTHEST = 60.0  # logits
_WALL = 1e3  # off the table the density falls steeply, so that no false mode can hide there


@kernel()
def _levels(effects: Floats, members: Places) -> Floats:
    level = np.zeros(len(members))
    for e in range(len(members)):
        for f in range(members.shape[1]):
            level[e] += effects[members[e, f]]
    return level


@kernel()
def _axis(level: Floats, margin: float, width: int) -> Axis:
    low, high = _FARTHEST, -_FARTHEST
    for z in level:
        low, high = min(low, z - margin), max(high, z + margin)
    low, high = low if low > -_FARTHEST else -_FARTHEST, high if high < _FARTHEST else _FARTHEST
    spacing = min(0.2, 0.6 / (width - 1))
    first = math.floor(low / spacing)
    return first * spacing, spacing, max(int(high / spacing - first), 0) + 2


@kernel(fastmath=FAST)
def _tabulate(
    intercepts: Floats, n_categories: Indices, sets: Indices, axis: Axis
) -> tuple[Floats, Floats, Floats]:
    """Rows of (normaliser, spacing × its slope) at each node; and the curves behind them."""
    low, spacing, size = axis
    n_items = len(n_categories)
    width = len(intercepts) // n_items
    table = np.zeros((sets[-1, 0] + 1 if len(sets) else n_items, 2 * size))
    probability, expected = np.empty((n_items, width, size)), np.empty((n_items, size))
    nodes, normaliser = np.empty(size), np.empty(size)
    for q in range(size):
        nodes[q] = low + q * spacing
    for j in range(n_items):
        row = intercepts[j * width : j * width + n_categories[j]]
        fill_curves(nodes, row, probability[j], normaliser, expected[j])
        for q in range(size):
            table[j, 2 * q], table[j, 2 * q + 1] = normaliser[q], spacing * expected[j, q]
    for n in range(len(sets)):
        whole, part = table[sets[n, 0]], table[sets[n, 1]]
        for q in range(2 * size):
            whole[q] += part[q]
    return table, probability, expected


@kernel(fastmath=FAST)
def _intercept_terms(
    intercepts: Floats,
    counts: Floats,
    n_categories: Indices,
    sets: Indices,
    spacing: float,
    probability: Floats,
    expected: Floats,
    uses: Floats,
    gradient: Floats,
) -> float:
    """Write the intercepts' gradient from the ``uses`` of the table; return their own term."""
    for n in range(len(sets)):
        whole, part = uses[sets[n, 0]], uses[sets[n, 1]]
        for q in range(len(whole)):
            part[q] += whole[q]
    value, width = 0.0, probability.shape[1]
    for j in range(len(n_categories)):
        for k in range(1, n_categories[j]):
            foreseen = 0.0
            for q in range(probability.shape[2]):
                use = uses[j, 2 * q] + uses[j, 2 * q + 1] * spacing * (k - expected[j, q])
                foreseen += use * probability[j, k, q]
            gradient[j * width + k] = counts[j * width + k] - foreseen
            value += counts[j * width + k] * intercepts[j * width + k]
    return value


@kernel(fastmath=FAST)
def _locate(z: float, axis: Axis) -> tuple[np.uint64, float, float]:
    """The table's column for ``z``, the fraction of the interval, and any overshoot."""
    place = (z - axis[0]) * (1.0 / axis[1])
    inside = min(place, axis[2] - 1.000000001) if place > 0.0 else 0.0
    node = int(inside)
    return np.uint64(2 * node), inside - node, place - inside


@kernel(fastmath=FAST, inline="always")
def _read(table: Floats, rows: Places, begin: int, end: int, z: float, axis: Axis) -> Reading:
    """The sum of the rows' log normalisers at ``z``, and its first two derivatives."""
    column, t, beyond = _locate(z, axis)
    left = left_slope = right = right_slope = 0.0
    for n in range(np.uint64(begin), np.uint64(end)):
        left += table[rows[n], column]
        left_slope += table[rows[n], column + np.uint64(1)]
        right += table[rows[n], column + np.uint64(2)]
        right_slope += table[rows[n], column + np.uint64(3)]
    cubic = left_slope + right_slope - 2.0 * (right - left)
    square = right - left - left_slope - cubic
    slope, scale = left_slope + t * (2.0 * square + 3.0 * t * cubic), 1.0 / axis[1]
    value = left + t * (left_slope + t * (square + t * cubic))
    bend = max(2.0 * square + 6.0 * t * cubic, 0.0)
    if beyond != 0.0:
        value += beyond * (slope + 0.5 * _WALL * beyond)
        slope, bend = slope + _WALL * beyond, _WALL
    return value, slope * scale, bend * scale * scale


@kernel(fastmath=FAST, inline="always")
def _use(
    uses: Floats, rows: Places, begin: int, end: int, z: float, axis: Axis, weight: float
) -> None:
    """Record a reading's weight on each table entry: the transpose of `_read`."""
    column, t, _ = _locate(z, axis)
    right = weight * t * t * (3.0 - 2.0 * t)
    left_slope, right_slope = weight * t * (1.0 - t) ** 2, weight * t * t * (t - 1.0)
    for n in range(np.uint64(begin), np.uint64(end)):
        row = rows[n]
        uses[row, column] += weight - right
        uses[row, column + np.uint64(1)] += left_slope
        uses[row, column + np.uint64(2)] += right
        uses[row, column + np.uint64(3)] += right_slope


@kernel(fastmath=FAST)
def evaluation_terms(
    intercepts: Floats,
    level: Floats,
    n_categories: Indices,
    counts: Floats,
    sets: Indices,
    row_start: Places,
    rows: Places,
    totals: Floats,
) -> tuple[float, Floats, Floats, Floats]:
    """The log likelihood, its gradients in intercepts and levels, and each level's information.

    ``counts`` tallies the answers like ``intercepts``. Evaluation ``e`` reads the table rows
    ``rows[row_start[e] : row_start[e + 1]]``; ``sets`` pairs each added row with its items.
    """
    axis = _axis(level, 0.0, len(intercepts) // len(n_categories))
    table, probability, expected = _tabulate(intercepts, n_categories, sets, axis)
    uses, gradient = np.zeros(table.shape), np.zeros(len(intercepts))
    residual, information = np.empty(len(level)), np.empty(len(level))
    value = 0.0
    for e in range(len(level)):
        begin, end = row_start[e], row_start[e + 1]
        normaliser, foreseen, information[e] = _read(table, rows, begin, end, level[e], axis)
        _use(uses, rows, begin, end, level[e], axis, 1.0)
        value += totals[e] * level[e] - normaliser
        residual[e] = totals[e] - foreseen
    value += _intercept_terms(
        intercepts, counts, n_categories, sets, axis[1], probability, expected, uses, gradient
    )
    return value, gradient, residual, information


@kernel()
def joint_rating_logp(
    intercepts: Floats,
    effects: Floats,
    members: Places,
    n_categories: Indices,
    counts: Floats,
    sets: Indices,
    row_start: Places,
    rows: Places,
    totals: Floats,
    active: Indices,
) -> tuple[Floats, Floats, Floats]:
    """The log likelihood and two gradients. A level is the sum of its ``members``' effects."""
    value, d_effects = np.zeros(1), np.zeros(len(effects))
    if not active[0]:
        return value, np.zeros(len(intercepts)), d_effects
    value[0], d_intercepts, residual, _ = evaluation_terms(
        intercepts, _levels(effects, members), n_categories, counts, sets, row_start, rows, totals
    )
    for e in range(len(members)):
        for f in range(members.shape[1]):
            d_effects[members[e, f]] += residual[e]
    return value, d_intercepts, d_effects


@kernel(fastmath=FAST)
def marginal_rating_logp(
    intercepts: Floats,
    effects: Floats,
    rater_sd: Floats,
    members: Places,
    n_categories: Indices,
    counts: Floats,
    sets: Indices,
    row_start: Places,
    rows: Places,
    totals: Floats,
    rater_start: Places,
    rater_guess: Floats,
    rule: Floats,
    active: Indices,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The log likelihood, three gradients, and each rater's first three moments, flat.

    Evaluations are sorted by rater. Each rater is integrated out by the Gauss–Hermite ``rule``
    (nodes, log weights against a flat measure), centred and scaled at their own mode.
    """
    n_raters, n_nodes = len(rater_guess), rule.shape[1]
    value, d_intercepts = np.zeros(1), np.zeros(len(intercepts))
    d_effects, d_sd, moments = np.zeros(len(effects)), np.zeros(1), np.zeros(3 * n_raters)
    if not active[0]:
        return value, d_intercepts, d_effects, d_sd, moments
    sd, level = rater_sd[0], _levels(effects, members)
    harshest = 0.0
    for guess in rater_guess:
        harshest = max(harshest, abs(guess))
    axis = _axis(level, max(6.0 * sd, harshest) + 3.0, len(intercepts) // len(n_categories))
    table, probability, expected = _tabulate(intercepts, n_categories, sets, axis)
    uses, weight, prior = np.zeros(table.shape), np.empty(n_nodes), 1.0 / (sd * sd)
    most = 0
    for i in range(n_raters):
        most = max(most, int(np.int64(rater_start[i + 1] - rater_start[i])))
    residual = np.empty((most, n_nodes))
    total = 0.0
    for i in range(n_raters):
        first, last = np.int64(rater_start[i]), np.int64(rater_start[i + 1])
        mode, below, above, scale = rater_guess[i], -np.inf, np.inf, sd
        for _ in range(50):
            slope, curvature = -mode * prior, prior
            for e in range(first, last):
                reading = _read(table, rows, row_start[e], row_start[e + 1], level[e] - mode, axis)
                slope += reading[1] - totals[e]
                curvature += reading[2]
            below, above = (mode, above) if slope > 0.0 else (below, mode)
            scale = 1.0 / math.sqrt(curvature)
            mode += min(max(slope / curvature, -2.0), 2.0)
            if not abs(slope) * scale > 0.5:
                break
            if not below < mode < above:
                mode = 0.5 * (below + above)

        for q in range(n_nodes):
            weight[q] = rule[1, q] - 0.5 * prior * (mode + scale * rule[0, q]) ** 2
        for e in range(first, last):
            begin, end = row_start[e], row_start[e + 1]
            for q in range(n_nodes):
                z = level[e] - mode - scale * rule[0, q]
                reading = _read(table, rows, begin, end, z, axis)
                weight[q] += totals[e] * z - reading[0]
                residual[e - first, q] = totals[e] - reading[1]
        top, mass = -np.inf, 0.0
        for q in range(n_nodes):
            top = max(top, weight[q])
        for q in range(n_nodes):
            weight[q] = math.exp(weight[q] - top)
            mass += weight[q]
        total += top + math.log(mass * scale / sd)
        for q in range(n_nodes):
            weight[q] /= mass
            gamma = mode + scale * rule[0, q]
            moments[i] += weight[q] * gamma
            moments[n_raters + i] += weight[q] * gamma * gamma
            moments[2 * n_raters + i] += weight[q] * gamma * gamma * gamma
        d_sd[0] += (moments[n_raters + i] * prior - 1.0) / sd
        for e in range(first, last):
            begin, end, slope = row_start[e], row_start[e + 1], 0.0
            for q in range(n_nodes):
                _use(uses, rows, begin, end, level[e] - mode - scale * rule[0, q], axis, weight[q])
                slope += weight[q] * residual[e - first, q]
            for f in range(members.shape[1]):
                d_effects[members[e, f]] += slope
    value[0] = total + _intercept_terms(
        intercepts, counts, n_categories, sets, axis[1], probability, expected, uses, d_intercepts
    )
    return value, d_intercepts, d_effects, d_sd, moments
