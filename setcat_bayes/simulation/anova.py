"""Analysis of variance for a fully crossed, balanced study."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from setcat_bayes.errors import InputError


def anova(table: pd.DataFrame, outcome: str, factors: list[str]) -> pd.DataFrame:
    """All main effects and interactions of ``factors``, each taken as categorical.

    Every combination of levels must have the same number of rows, two or more.
    """
    codes = [pd.factorize(table[factor], use_na_sentinel=False)[0] for factor in factors]
    shape = tuple(code.max() + 1 for code in codes)
    cell = np.ravel_multi_index(codes, shape)
    counts = np.bincount(cell, minlength=math.prod(shape))
    if counts.min() < max(2, int(counts.max())):
        raise InputError("An ANOVA needs equally many replications, two or more, in every cell.")
    values = table[outcome].to_numpy(float)
    means = np.bincount(cell, values) / counts
    residual = float(((values - means[cell]) ** 2).sum())
    residual_df = len(values) - len(means)
    varied = [axis for axis, n_levels in enumerate(shape) if n_levels > 1]
    rows: list[tuple[str, int, float]] = []
    for axes in (axes for order in range(len(varied)) for axes in combinations(varied, order + 1)):
        others = tuple(axis for axis in range(len(shape)) if axis not in axes)
        effect = means.reshape(shape).mean(axis=others, keepdims=True)
        for axis in axes:
            effect = effect - effect.mean(axis=axis, keepdims=True)
        name = " × ".join(factors[axis] for axis in axes)
        df = math.prod(shape[axis] - 1 for axis in axes)
        rows.append((name, df, len(values) * np.mean(effect**2)))
    rows.append(("residual", residual_df, residual))
    result = pd.DataFrame(rows, columns=["effect", "df", "sum_of_squares"])
    result["mean_square"] = result["sum_of_squares"] / result["df"]
    result["F"] = result["mean_square"].iloc[:-1] / (residual / residual_df)
    result["p"] = fdtrc(result["df"], residual_df, result["F"])
    result["share"] = result["sum_of_squares"] / result["sum_of_squares"].sum()
    return result
