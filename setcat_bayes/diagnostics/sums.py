"""Sums and means within the values of an index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.irt.response import Floats, Indices


def totals(index: Indices, values: NDArray[Any], size: int) -> Floats:
    """Sum ``values`` along their first axis within each value of ``index``."""
    if values.ndim == 1:
        return np.bincount(index, values, size).astype(float, copy=False)
    columns = values.reshape(len(values), -1).T
    summed = np.column_stack([totals(index, column, size) for column in columns])
    return summed.reshape(size, *values.shape[1:])


def ratio(numerator: Floats | Indices, denominator: Floats | Indices) -> Floats:
    """The quotient, missing where the denominator is zero."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def means(index: Indices, values: Floats, size: int) -> Floats:
    """The mean of ``values`` within each value of ``index``; missing where there is none."""
    return ratio(totals(index, values, size), np.bincount(index, minlength=size))


def crossed(first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
    """Number the pairs that occur: each entry's pair, then each pair's two members."""
    width = second.max(initial=0) + 1
    pairs, index = np.unique(first * width + second, return_inverse=True)
    return index, pairs // width, pairs % width
