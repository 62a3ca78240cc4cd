"""Groups that the answers do not link: between them, comparisons rest on the prior alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.data.responses import Factor, Responses
from setcat_bayes.data.wording import counted, listed

_GROUPS_NAMED = 10


@dataclass(frozen=True, eq=False)
class Components:
    """Each id's group: 0 for the one with the most answers, -1 for an id with no answers."""

    count: int
    description: str
    ratee: NDArray[np.int64] | None = None
    rater: NDArray[np.int64] | None = None
    person: NDArray[np.int64] | None = None
    item: NDArray[np.int64] | None = None


def components(responses: Responses) -> Components:
    """Link ratees through the raters they share, or items through the people who answered them."""
    roles = ("ratee", "rater") if responses.is_rating else ("item", "person")
    left, right = (getattr(responses, role) for role in roles)
    root = lowest_linked(left.index, len(left) + right.index, len(left) + len(right))
    answers = np.bincount(root[left.index], minlength=len(root))
    count = int(np.count_nonzero(answers))
    number = np.full(len(root), -1)
    number[np.argsort(-answers, kind="stable")[:count]] = np.arange(count)
    groups = dict(zip(roles, np.split(number[root], [len(left)]), strict=True))
    return Components(count, _describe(responses, count, groups), **groups)


def lowest_linked(
    first: NDArray[np.int64], second: NDArray[np.int64], size: int
) -> NDArray[np.int64]:
    """The lowest node that each node is linked to. SciPy's would take longer to import."""
    root = np.arange(size)
    while len(first):
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(above := root[root], root):
            root = above
        first, second = root[first], root[second]
        apart = first != second
        first, second = first[apart], second[apart]
    return root


def _describe(responses: Responses, count: int, groups: dict[str, NDArray[np.int64]]) -> str:
    measured, linking = groups
    if count <= 1:
        return f"All {measured}s are linked through shared {linking}s."
    if responses.anonymous is not None and responses.anonymous.all():
        return (
            "Anonymous raters link nobody, so the ratees are disconnected. Comparing them rests "
            "on the prior alone: it assumes that each has raters from the same population."
        )
    lines = [
        f"The {measured}s fall into {count:,} disconnected groups that share no {linking}. "
        "Comparisons between groups rest on the prior alone."
    ]
    for group in range(min(count, _GROUPS_NAMED)):
        members = (
            _members(getattr(responses, role), role, of == group) for role, of in groups.items()
        )
        lines.append(f"Group {group + 1}: {'; '.join(members)}.")
    if count > _GROUPS_NAMED:
        rest = _members(getattr(responses, measured), measured, groups[measured] >= _GROUPS_NAMED)
        lines.append(f"The smaller groups: {rest}.")
    return "\n".join(lines)


def _members(factor: Factor, role: str, chosen: NDArray[np.bool_]) -> str:
    return f"{counted(int(chosen.sum()), role)} ({listed(factor.ids[chosen], 10)})"
