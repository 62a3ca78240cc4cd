"""Scales that nobody declared, worked out from the codes in use."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise

from setcat_bayes.data.limits import MAX_CATEGORIES
from setcat_bayes.data.scale import Code

type Tally = Mapping[int, int]  # how often each code was given

_FEW = 5  # so few answers in a category that its neighbour may well have none
_MANY = 20  # so many that two or more empty neighbours are no accident
_HIGHEST_START = 10


def highest_credible(tally: Tally, *, pooled: bool = True) -> int:
    """The last code before a gap that marks the codes beyond it as something else, such as 99.

    One item among others (not ``pooled``) may skip codes by chance, so it needs more evidence.
    """
    codes = sorted(code for code in tally if code >= 0)
    if not codes or codes[0] > _HIGHEST_START:
        return -1
    last = codes[-1]
    for below, above in pairwise(codes):
        unused, crowded = above - below - 1, tally[below] > _MANY
        if pooled:
            is_odd = unused == 2 or (unused == 1 and (above == 9 or tally[above] <= 2))
            is_gap = unused >= 3 or (crowded and is_odd)
        else:
            is_gap = unused >= 3 and crowded
        if is_gap:
            last = below
            break
    return min(last, MAX_CATEGORIES - 1 + (codes[0] > 0))


def shared_run(codes: Iterable[int]) -> range:
    """One run from 0 or 1 that holds all the codes."""
    used = set(codes)
    top = max(used | {1})
    return range(0 if 0 in used or top == 1 else 1, top + 1)


def misfits(tallies: Mapping[str, Tally]) -> list[str]:
    """The items that plainly do not use the scale that the others use."""
    yes_no = [i for i, t in tallies.items() if set(t) == {0, 1} and min(t.values()) > _MANY]
    others = {code for item, tally in tallies.items() if item not in yes_no for code in tally}
    if yes_no and others and 0 not in others and max(others) > 2:
        return yes_no
    tops = sorted(max(tally) for tally in tallies.values())
    if len(tops) < 3:
        return []
    usual = tops[len(tops) * 2 // 3 - 1]
    beyond = [item for item, tally in tallies.items() if max(tally) > usual]
    at_usual = sum(tally.get(usual, 0) for item, tally in tallies.items() if item not in beyond)
    is_ceiling = at_usual > _MANY * (len(tops) - len(beyond))
    return [item for item in beyond if is_ceiling and max(tallies[item]) >= usual + 2]


def item_runs(tallies: Mapping[str, Tally], known: Iterable[range] = ()) -> dict[str, range]:
    """A run of codes for each item of a test, which may mix scales.

    Items with the same highest code share a run. One that falls short of a commoner run is given
    that run if chance could explain it. Items scored 0 and 1 are always dichotomous. ``known``
    are the runs of other items, as in a bank.
    """
    known = list(known)
    tops = {item: max(tally) for item, tally in tallies.items()}
    support = Counter([*tops.values(), *(run[-1] for run in known)])
    from_zero = {tops[item] for item, tally in tallies.items() if 0 in tally}
    from_zero.update(run[-1] for run in known if run[0] == 0)
    ones: Counter[int] = Counter()
    for item, tally in tallies.items():
        ones[tops[item]] += tally.get(1, 0)
    runs = {top: range(0 if top in from_zero else 1, top + 1) for top in support if top > 1}
    dichotomous = 1 in from_zero or not runs

    def run_of(item: str) -> range:
        tally, top = tallies[item], tops[item]
        if top <= 1 and dichotomous:
            return range(2)
        wider = [
            run
            for higher, run in runs.items()
            if higher > top
            and min(tally) in run
            and (
                top <= 1
                or (support[higher] > support[top] and tally[top] <= _FEW)
                # Questionnaires share one scale; tests mix items of different maximum scores.
                or (
                    higher == top + 1
                    and support[higher] >= 2 * support[top]
                    and (run[0] == 1 or not dichotomous)
                )
            )
        ]
        if wider:
            return max(wider, key=lambda run: (support[run[-1]], -run[-1]))
        if top <= 1:
            return range(2)
        # A short item with no zero, where other items have zeros, is one that nobody failed.
        if from_zero and top <= 3 and (ones[top] <= _FEW or support[top] == 1):
            return range(top + 1)
        return runs[top]

    return {item: run_of(item) for item in tallies}


def credible_options(tally: Mapping[Code, int]) -> list[Code]:
    """The options of a multiple-choice item, without what are probably codes for no answer."""
    numbers = sorted(code for code in tally if isinstance(code, int))
    letters = sorted(c for c in tally if isinstance(c, str) and len(c) == 1 and c.isalpha())
    words = sorted(c for c in tally if isinstance(c, str) and any(map(str.isalnum, c)))
    total = sum(tally.values())
    if sum(tally[code] for code in letters) > 0.8 * total:
        return list(letters)
    if sum(tally[code] for code in numbers) <= 0.8 * total:
        return [*numbers, *words]
    numbers = [code for code in numbers if code >= 0 and set(str(code)[:-1]) != {"9"}]
    for place, (below, above) in enumerate(pairwise(numbers)):
        if place >= 2 and below - numbers[0] == place and above - below > 2:
            return list(numbers[: place + 1])  # 1, 2, 3, 4 and then 9; but 1, 3, 5, 9 are options
    return list(numbers)
