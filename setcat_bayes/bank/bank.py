"""The item bank: all that scoring and adaptive testing need from a calibration."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.bank.parameters import Parameters
from setcat_bayes.bank.population import Regression
from setcat_bayes.data.scale import Scale


@dataclass(frozen=True)
class Timing:
    """Log-normal answer times: ``log(seconds) = log_seconds[item] - pace + residual``."""

    log_seconds: tuple[float, ...]
    pace_sd: float
    residual_sd: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Bank:
    """Calibrated items with their population. `Parameters` states the model."""

    items: tuple[str, ...]
    item_models: tuple[str, ...]  # "1pl", "2pl", "3pl", "gpcm"; for ratings "rsm" or "pcm"
    scales: tuple[Scale, ...]
    attributes: pd.DataFrame  # indexed by item: dimension, unit, text, content attributes
    dimensions: tuple[str, ...]
    values: Parameters  # posterior means, or fixed values
    draws: Parameters | None = None  # thinned joint draws; None in a bank of fixed values
    item_summary: pd.DataFrame  # `item`, then each parameter with its `_sd`, as in items.csv
    population_summary: pd.DataFrame  # parameter, mean, sd, as in population.csv
    testlets: tuple[str, ...] = ()  # the values of the attribute `unit` that have an effect
    position_centre: float = 0.0
    regression: Regression | None = None
    facets: dict[str, tuple[str, ...]] = field(default_factory=dict)  # name to levels
    timing: Timing | None = None
    provenance: dict[str, Any] = field(default_factory=dict)  # convergence, priors, constraints

    @property
    def is_rating(self) -> bool:
        return self.values.rater_sd is not None

    @cached_property
    def n_categories(self) -> NDArray[np.int64]:
        return np.array([scale.n_categories for scale in self.scales], dtype=np.int64)

    @cached_property
    def item_testlet(self) -> NDArray[np.int64]:
        """Each item's place in ``testlets``, or -1."""
        if not self.testlets:
            return np.full(len(self.items), -1, dtype=np.int64)
        return pd.Index(self.testlets).get_indexer(self.attributes["unit"]).astype(np.int64)
