"""The priors of item intercepts, for tests and for ratings."""

import numpy as np
import pandas as pd

from setcat_bayes.calibration.declaration import Declaration, Floats, Tensor, linear, picker
from setcat_bayes.calibration.steps import Steps


def declare_contrasts(
    declaration: Declaration,
    steps: Steps,
    items: pd.Index,
    guess: Floats,
    *,
    per_item: bool,
) -> Tensor:
    """The steps' share of the flat intercepts: a common pattern, and perhaps each item's own."""
    part = steps.contrasts
    dim = declaration.dimension("pattern", steps.pattern_labels)
    usual = np.bincount(steps.pattern, guess) / np.bincount(steps.pattern)
    pattern = declaration.declare("step_pattern", dim, keep=per_item, start=usual)
    to_contrasts = picker(steps.pattern, len(steps.pattern_labels))
    if not per_item:
        return linear(part.matrix @ to_contrasts, pattern)
    # Items differ far more in how widely their steps are spaced than in the finer shape.
    kind = np.minimum(part.order, 2) - 1
    dim = declaration.dimension("contrast_kind", ["spacing", "shape"][: kind.max() + 1])
    prior = declaration.prior("step_sd", len(set(part.item)))
    sd = declaration.declare("step_sd", dim, prior=prior, keep=prior.value is None)
    labels = [f"{items[j]} {order}" for j, order in zip(part.item, part.order, strict=True)]
    contrasts = declaration.effects(
        "free_contrast",
        declaration.dimension("contrast", labels),
        linear(to_contrasts, pattern),
        linear(picker(kind, kind.max() + 1), sd),
        guess,
        part.information,
        heavy_tails=True,
    )
    return linear(part.matrix, contrasts)
