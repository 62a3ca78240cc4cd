"""Name the rules that make a blueprint impossible."""

import numpy as np

from setcat_bayes.cat.constraints.linear import Constraints
from setcat_bayes.cat.constraints.solver import Relaxation, any_solution
from setcat_bayes.irt.response import Floats, Indices

MAX_NAMED = 20


def describe_conflict(constraints: Constraints, upper: Floats) -> str:
    """A set of rules that cannot all hold, from which none can be left out."""
    matrix, lower = constraints.matrix, np.zeros(len(upper))

    def impossible(groups: list[Indices], *, integer: bool) -> bool:
        kept = np.zeros(len(matrix.lower), dtype=np.bool_)
        kept[np.concatenate([*groups, [len(kept) - 1]])] = True
        part = matrix._replace(
            lower=np.where(kept, matrix.lower, -np.inf), upper=np.where(kept, matrix.upper, np.inf)
        )
        if Relaxation(part, lower, lower, upper).solve() is None:
            return True
        return integer and any_solution(part, lower, upper) is None

    groups = [np.flatnonzero(constraints.rule == rule) for rule in np.unique(constraints.rule)]
    # Most conflicts show without integer variables, which is far quicker to test.
    integer = not impossible(groups, integer=False)

    def essential(kept: list[Indices], rest: list[Indices], grown: bool) -> list[Indices]:
        """QuickXplain (Junker, 2004): halve the suspects until each is needed."""
        if grown and impossible(kept, integer=integer):
            return []
        if len(rest) <= 1:
            return rest
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        late = essential(kept + first, second, True)
        return essential(kept + late, first, bool(late)) + late

    rows = np.concatenate(essential([], groups, False))
    if len(rows) <= 10 * MAX_NAMED:
        rows = np.concatenate(essential([], list(rows[:, None]), False))
    stock = matrix.times(upper)
    named = list(
        dict.fromkeys(
            constraints.labels[row]
            + (f" (the bank has {stock[row]:g})" if constraints.is_count[row] else "")
            for row in rows
        )
    )
    more = [f"and {len(named) - MAX_NAMED} more"] if len(named) > MAX_NAMED else []
    return "\n  - ".join(
        [
            f"No test of {constraints.length} items can keep the blueprint. "
            "Change the length, add items, or loosen one of these rules:",
            *named[:MAX_NAMED],
            *more,
        ]
    )
