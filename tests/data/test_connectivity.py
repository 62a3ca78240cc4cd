import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from setcat_bayes.data import components, describe, read_responses


def rated(pairs):
    return read_responses(pd.DataFrame(list(pairs), columns=["rater", "ratee"]).assign(score=1))


def test_separate_panels_are_found_and_named():
    responses = rated(
        (f"{panel}-judge{j}", f"{panel}{c}")
        for panel, size in (("a", 2), ("b", 4), ("c", 3))
        for j in range(2)
        for c in range(size)
    )
    found = components(responses)
    assert found.count == 3
    assert found.ratee.tolist() == [2, 2, 0, 0, 0, 0, 1, 1, 1]
    assert found.rater.tolist() == [2, 2, 0, 0, 1, 1]
    assert "Group 3: 2 ratees ('a0', 'a1'); 2 raters ('a-judge0', 'a-judge1')" in describe(
        responses
    )
    assert "prior alone" in found.description


def test_unlinked_booklets_and_a_person_with_no_answers():
    found = components(
        read_responses(
            pd.DataFrame(
                {"a": [1, 0, None, None], "b": [None, None, 1, None], "person": list("pqrs")}
            )
        )
    )
    assert (found.item.tolist(), found.person.tolist()) == ([0, 1], [0, 0, 1, -1])


@given(st.sets(st.tuples(st.integers(0, 25), st.integers(0, 25)), min_size=1, max_size=60))
def test_groups_are_scipys(pairs):
    responses = rated(pairs)
    n_ratees, size = len(responses.ratee), len(responses.ratee) + len(responses.rater)
    edges = (responses.ratee.index, n_ratees + responses.rater.index)
    count, labels = connected_components(coo_array((np.ones(len(pairs)), edges), (size, size)))
    found = components(responses)
    assert found.count == count == len(set(zip(labels, [*found.ratee, *found.rater], strict=True)))
