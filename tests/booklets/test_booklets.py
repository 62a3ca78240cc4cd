from collections import Counter
from itertools import combinations, groupby

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from setcat_bayes.booklets import balanced_booklets, linked_forms
from setcat_bayes.errors import InputError


def pool(*dimensions):
    """Each dimension is a number of single items, or a list of unit sizes."""
    rows = [
        (f"d{d}-u{u}-{n}", f"d{d}", f"d{d}-u{u}" if size > 1 else None)
        for d, sizes in enumerate(dimensions)
        for u, size in enumerate([1] * sizes if isinstance(sizes, int) else sizes)
        for n in range(size)
    ]
    return pd.DataFrame(rows, columns=["item", "dimension", "unit"])


def booklets_of(design):
    return design.table.groupby("booklet")["item"].agg(list).tolist()


def runs(booklet, parts):
    """The booklet's successive dimensions (1 part of the id) or units (2 parts)."""
    return tuple(key for key, _ in groupby("-".join(item.split("-")[:parts]) for item in booklet))


def pair_counts(booklets, items):
    met = Counter(pair for booklet in booklets for pair in combinations(sorted(booklet), 2))
    return {met[pair] for pair in combinations(sorted(items), 2)}


def assert_units_whole(booklets, items):
    members = items.groupby(items["item"].str.rsplit("-", n=1).str[0])["item"].agg(list)
    for booklet in booklets:
        assert len(set(booklet)) == len(booklet)
        assert booklet == [item for unit in runs(booklet, 2) for item in members[unit]]
    assert {item for booklet in booklets for item in booklet} == set(items["item"])


@pytest.mark.slow
def test_survey_of_150_items_is_balanced_exactly():
    items = pool(50, 50, 50)
    design = balanced_booklets(items, 30)
    booklets = booklets_of(design)
    assert (pd.crosstab(design.table["item"], design.table["position"]) == 1).all(axis=None)
    assert list(Counter(runs(booklet, 1) for booklet in booklets).values()) == [25] * 6
    for _, own in items.groupby("dimension"):
        assert pair_counts(booklets, own["item"]) == {5, 6}  # the mean is 5.51
    assert (design.sample_size(100), design.sample_size(500)) == (500, 2500)
    assert "within a dimension: 5 to 6" in design.summary()


@pytest.mark.slow
@pytest.mark.parametrize(("size", "length", "meetings"), [(7, 3, 1), (11, 5, 2), (21, 5, 1)])
def test_youden_square_is_found_where_there_is_one(size, length, meetings):
    items = pool(size)
    booklets = booklets_of(balanced_booklets(items, length))
    assert len(booklets) == size
    assert pair_counts(booklets, items["item"]) == {meetings}


@pytest.mark.slow
def test_pools_of_different_sizes():
    design = balanced_booklets(pool(4, 6), 4)
    counts = pd.crosstab(design.table["item"], design.table["position"])
    assert counts.to_numpy().tolist() == [[3] * 4] * 4 + [[2] * 4] * 6


@pytest.mark.slow
def test_units_of_mixed_sizes_are_used_equally():
    items = pool([3, 3, 2, 2, 1, 1, 1, 1], [2] * 7)
    design = balanced_booklets(items, 12, booklets=14)
    assert_units_whole(booklets_of(design), items)
    assert set(design.table["item"].value_counts()) == {6}


@pytest.mark.slow
@given(
    st.lists(
        st.integers(2, 9) | st.lists(st.integers(1, 3), min_size=3, max_size=8),
        min_size=1,
        max_size=3,
    ),
    st.integers(2, 12),
    st.integers(1, 24),
)
def test_any_design_keeps_its_promises(dimensions, length, count):
    items = pool(*dimensions)
    try:
        design = balanced_booklets(items, length, booklets=count)
    except InputError as error:
        assert "length" in str(error) or "more booklets" in str(error)
        return
    booklets = booklets_of(design)
    assert [len(booklet) for booklet in booklets] == [length] * count
    assert_units_whole(booklets, items)
    orders = Counter(runs(booklet, 1) for booklet in booklets)
    assert {len(order) for order in orders} == {len(dimensions)}
    assert max(orders.values()) - min(orders.values()) <= 1
    for d, sizes in enumerate(dimensions):
        if isinstance(sizes, int):
            own = design.item_counts[items["dimension"] == f"d{d}"]
            assert own.max() - own.min() <= 1
    assert design.summary()


def test_ten_linked_forms():
    design = linked_forms(pool(50, 50, 50), 30)
    forms = booklets_of(design)
    assert len(forms) == 10 and design.sample_size(100) == 500
    for form, following in zip(forms, forms[1:] + forms[:1], strict=True):
        shared = set(form) & set(following)
        assert Counter(item[:2] for item in shared) == {"d0": 5, "d1": 5, "d2": 5}
    assert set(design.table.groupby("item")["position"].mean()) == {15.5}


def test_linked_forms_keep_units_and_respect_the_length():
    items = pool([4, 3, 3, 2, 1, 1], [5, 2, 2, 1, 1, 1])
    design = linked_forms(items, 11)
    assert_units_whole(booklets_of(design), items)
    assert design.table["position"].max() <= 11 and set(design.item_counts) == {2}


def test_impossible_designs_say_what_would_work():
    with pytest.raises(InputError, match="nearest lengths that work are 8, 12"):
        balanced_booklets(pool([4] * 5), 10)
    with pytest.raises(InputError, match="from 1 to 5"):
        balanced_booklets(pool(5), 6)


@pytest.mark.slow
def test_booklets_that_share_no_item_get_a_warning():
    assert "no item in common" in balanced_booklets(pool([2] * 3), 2).summary()


@pytest.mark.slow
def test_command(tmp_path, setcat):
    pool(4, 4).to_csv(items := tmp_path / "items.csv", index=False)
    arguments = ["design", items, "--length", 4, "--out", out := tmp_path / "design.csv"]
    status, printed = setcat(*arguments)
    assert status == 0 and "8 booklets of 4 items" in printed
    first = out.read_text()
    assert first.startswith("booklet,position,item\n1,1,d")
    assert setcat(*arguments)[0] == 2
    assert setcat(*arguments, "--overwrite")[0] == 0 and out.read_text() == first
    assert "4 booklets" in setcat(*arguments, "--overwrite", "--linked")[1]
