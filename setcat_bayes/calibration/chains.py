"""The draws of a run, and what is kept of the crowd."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setcat_bayes.calibration.declaration import Labelled
from setcat_bayes.calibration.density import Density
from setcat_bayes.diagnostics.convergence import ess_and_rhat
from setcat_bayes.scoring.threads import CORES

type Floats = NDArray[np.float64]

_THINNING = 25  # of the draws that are kept whole, to check the quadrature and show the crowd
_MOST_WHOLE = 8  # a chain


@dataclass
class Chain:
    """One chain's record. Of the crowd only sums of powers are kept, so memory stays flat."""

    density: Density
    kept: list[dict[str, Floats]] = field(default_factory=list)
    powers: dict[str, Floats] = field(default_factory=dict)
    points: list[Floats] = field(default_factory=list)
    total: Any = 0.0

    def __len__(self) -> int:
        return len(self.kept)

    def add(self, point: Floats) -> None:
        quantities = self.density.quantities(point)
        wanted = self.density.declaration.marginal or len(self.points) < _MOST_WHOLE
        if wanted and len(self) % (5 if self.density.declaration.marginal else _THINNING) == 0:
            self.points.append(point)
        self.kept.append(quantities["kept"])
        self.total += point
        for name, values in quantities["crowd"].items():
            sums = self.powers.setdefault(name, np.zeros((3, len(values))))
            square = values * values
            sums[0] += values
            sums[1] += square
            sums[2] += square * values


@dataclass
class Run:
    """Chains of equal length, with the sampler's statistics by (chain, draw)."""

    chains: list[Chain]
    statistics: dict[str, NDArray[Any]] = field(default_factory=dict)
    ess: dict[str, Floats] = field(default_factory=dict)
    rhat: dict[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.density = self.chains[0].density
        records = [record for chain in self.chains for record in chain.kept]
        self.draws = {name: np.array([record[name] for record in records]) for name in records[0]}
        self.labelled: Labelled = self.density.declaration.labelled(self.draws)
        self.points = np.array([point for chain in self.chains for point in chain.points])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.chains), len(self.chains[0])

    @property
    def divergences(self) -> int:
        return int(np.sum(self.statistics.get("diverging", 0)))

    def measure(self) -> None:
        """Find every parameter's ESS and R-hat."""
        flat = [values.reshape(*self.shape, -1) for _, values in self.labelled.values()]
        cuts = np.cumsum([values.shape[2] for values in flat])[:-1]
        self.ess, self.rhat = (
            dict(zip(self.labelled, np.split(measures, cuts), strict=True))
            for measures in ess_and_rhat(np.concatenate(flat, axis=2), CORES)
        )

    @property
    def worst(self) -> tuple[float, float]:
        """The least ESS and the greatest R-hat."""
        ess, rhat = (np.concatenate(list(part.values())) for part in (self.ess, self.rhat))
        if np.isnan(ess).all():  # no chain ever moved
            return 0.0, float("inf")
        return float(np.nanmin(ess)), float(np.nanmax(rhat))

    def slowest(self) -> str:
        """The variable with the least ESS."""
        least = {name: np.nan_to_num(ess, nan=np.inf).min() for name, ess in self.ess.items()}
        return str(pd.Series(least).idxmin())
