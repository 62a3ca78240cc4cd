"""Banks of made-up items, whose values are the truth that a simulation tries to recover."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from setcat_bayes.bank import Bank, Parameters
from setcat_bayes.bank.timing import Timing
from setcat_bayes.cat.respondents import Seed
from setcat_bayes.data import Scale
from setcat_bayes.data.limits import MAX_CATEGORIES, MAX_DIMENSIONS, MAX_ITEMS
from setcat_bayes.irt.response import Floats
from setcat_bayes.settings import Settings

type ItemModel = Literal["1pl", "2pl", "3pl", "gpcm"]
type Spread = Annotated[float, Field(ge=0, le=10)]
type Levels = Annotated[tuple[str, ...], Field(min_length=1)]


def numbered(prefix: str, n: int) -> list[str]:
    """Ids that sort in their numeric order: ``i01`` to ``i30``."""
    return [f"{prefix}{number:0{len(str(n))}d}" for number in range(1, n + 1)]


class _Pool(Settings):
    items: int = Field(30, ge=1, le=MAX_ITEMS)
    difficulty_sd: Spread = 1.0
    first_code: int = 0
    attributes: dict[str, Levels] = Field(default_factory=dict)

    def _attributes(self, items: list[str]) -> pd.DataFrame:
        """Levels go to the items in turn; each attribute turns once per round of the last."""
        table, stride = pd.DataFrame(index=pd.Index(items, name="item")), 1
        for name, levels in self.attributes.items():
            table[name] = [levels[j // stride % len(levels)] for j in range(self.items)]
            stride *= len(levels)
        return table


class ItemPool(_Pool):
    """How to make up a bank of test items. `generate_bank` explains the keys."""

    model: ItemModel | Annotated[tuple[ItemModel, ...], Field(min_length=1)] = "2pl"
    categories: int = Field(4, ge=3, le=MAX_CATEGORIES)
    dimensions: Annotated[int, Field(ge=1, le=MAX_DIMENSIONS)] | Levels = 1
    correlation: float = Field(0.7, gt=-1, lt=1)
    slope_sd: Spread = 0.25
    cross_loadings: int = Field(0, ge=0)
    units: int = Field(0, ge=0)
    unit_size: int = Field(5, ge=2)
    testlet_sd: Spread = 0.0
    position_effect: float = 0.0
    seconds: float | None = Field(None, gt=0)
    seconds_sd: Spread = 0.4

    @property
    def dimension_names(self) -> tuple[str, ...]:
        if not isinstance(self.dimensions, int):
            return self.dimensions
        return ("theta",) if self.dimensions == 1 else tuple(numbered("dim", self.dimensions))

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        n = len(self.dimension_names)
        if len(set(self.dimension_names)) < n or n > min(self.items, MAX_DIMENSIONS):
            raise ValueError("each dimension needs its own name and at least one item")
        if self.correlation * (n - 1) <= -1:
            raise ValueError(f"{n} dimensions cannot all correlate {self.correlation}")
        if self.cross_loadings > (self.items if n > 1 else 0):
            raise ValueError("cross_loadings needs two dimensions, and that many items")
        if self.units * self.unit_size > self.items:
            raise ValueError(f"{self.units} units of {self.unit_size} need more items")
        return self

    def generate(self, seed: Seed = 0) -> Bank:
        rng = np.random.default_rng(seed)
        items, names = numbered("i", self.items), self.dimension_names
        models = np.resize(self.model, self.items)
        n_categories = np.where(models == "gpcm", self.categories, 2)
        slopes = self._slopes(models, rng)
        spacing = np.linspace(-1, 1, n_categories.max() - 1) * (models == "gpcm")[:, None]
        steps = rng.normal(0, self.difficulty_sd, (self.items, 1)) + spacing
        attributes = self._attributes(items)
        if names != ("theta",):
            attributes["dimension"] = ["+".join(np.compress(row, names)) for row in slopes != 0]
        units = numbered("u", self.units)
        if units:
            in_units = np.repeat(units, self.unit_size)
            attributes["unit"] = pd.Series(in_units, index=items[: len(in_units)])
        testlets = tuple(units) if self.testlet_sd else ()
        values = Parameters(
            slopes=slopes,
            intercepts=_intercepts(slopes.sum(axis=1)[:, None] * steps, n_categories),
            guessing=rng.uniform(0.1, 0.25, self.items) * (models == "3pl"),
            mean=np.zeros(len(names)),
            covariance=self.correlation + (1 - self.correlation) * np.eye(len(names)),
            testlet_sd=np.full(len(testlets), self.testlet_sd) if testlets else None,
            position_effect=np.array(self.position_effect) if self.position_effect else None,
        )
        return Bank.from_values(
            values,
            items=items,
            attributes=attributes,
            item_models=tuple(models.tolist()),
            scales=tuple(Scale.run(k, self.first_code) for k in n_categories.tolist()),
            dimensions=names,
            testlets=testlets,
            position_centre=1.0 if self.position_effect else 0.0,
            timing=self._timing(rng),
        )

    def _timing(self, rng: np.random.Generator) -> Timing | None:
        if self.seconds is None:
            return None
        log_seconds = rng.normal(np.log(self.seconds), self.seconds_sd, self.items)
        return Timing(tuple(log_seconds.tolist()), pace_sd=0.3, residual_sd=0.4)

    def _slopes(self, models: np.ndarray, rng: np.random.Generator) -> Floats:
        n, rows = len(self.dimension_names), np.arange(self.items)
        main = rows * n // self.items
        slopes = np.zeros((self.items, n))
        slopes[rows, main] = rng.lognormal(0, self.slope_sd, self.items)
        crossed = rng.choice(self.items, self.cross_loadings, replace=False)
        slopes[crossed, (main[crossed] + 1) % n] = rng.lognormal(-0.5, self.slope_sd, len(crossed))
        return np.where((models == "1pl")[:, None], slopes != 0, slopes)


class RatingPool(_Pool):
    """How to make up a bank of rating items. `generate_rating_bank` explains the keys."""

    items: int = Field(20, ge=1, le=MAX_ITEMS)
    thresholds: tuple[float, ...] = Field(
        (-2.0, -1.07, 3.07), min_length=1, max_length=MAX_CATEGORIES - 1
    )
    threshold_sd: Spread = 0.0
    rater_sd: float = Field(1.0, gt=0, le=10)
    ratee_sd: float = Field(1.0, gt=0, le=10)
    interaction_sd: Spread = 0.0

    @model_validator(mode="after")
    def _thresholds_are_centred(self) -> Self:
        if abs(sum(self.thresholds)) > 1e-6:
            raise ValueError(f"thresholds must sum to zero, not {sum(self.thresholds):g}")
        return self

    def generate(self, seed: Seed = 0) -> Bank:
        rng = np.random.default_rng(seed)
        delta = rng.normal(0, self.difficulty_sd, (self.items, 1))
        own = rng.normal(0, self.threshold_sd, (self.items, len(self.thresholds)))
        steps = delta + self.thresholds + own - own.mean(axis=1, keepdims=True)
        n_categories = len(self.thresholds) + 1
        values = Parameters(
            slopes=np.ones((self.items, 1)),
            intercepts=_intercepts(steps, np.full(self.items, n_categories)),
            guessing=np.zeros(self.items),
            mean=np.zeros(1),
            covariance=np.array([[self.ratee_sd**2]]),
            rater_sd=np.array(self.rater_sd),
            interaction_sd=np.array(self.interaction_sd) if self.interaction_sd else None,
        )
        items = numbered("q", self.items)
        return Bank.from_values(
            values,
            items=items,
            attributes=self._attributes(items),
            item_models=("pcm" if self.threshold_sd else "rsm",) * self.items,
            scales=(Scale.run(n_categories, self.first_code),) * self.items,
            dimensions=("theta",),
        )


def _intercepts(step_difficulties: Floats, n_categories: np.ndarray) -> Floats:
    intercepts = np.pad(-step_difficulties.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.where(np.arange(intercepts.shape[1]) < n_categories[:, None], intercepts, 0.0)


def generate_bank(items: int = 30, *, seed: Seed = 0, **settings: Any) -> Bank:
    """Make up a bank of test items with fixed values.

    Parameters
    ----------
    model : "1pl", "2pl" (default), "3pl", "gpcm", or a list that the items take in turn
    categories : of the GPCM items (4); their steps are spread over ``b`` ± 1
    dimensions : a number (1) or names; items are split among them in order
    correlation : between any two dimensions (0.7)
    slope_sd, difficulty_sd : SDs of the log slopes (0.25) and of the difficulties (1)
    cross_loadings : how many items also load on the next dimension (0)
    units, unit_size, testlet_sd : the first items form this many units (0) of this size (5),
        with a person-by-unit effect of this SD (0)
    position_effect : logits of difficulty added by each position after the first (0)
    seconds, seconds_sd : the median time of an answer (none), and the SD of the items' log times
        (0.4). Log times also vary with the person (SD 0.3) and by chance (SD 0.4).
    attributes : content attributes and their levels, such as ``{"theme": ["a", "b"]}``
    first_code : the code of the lowest category (0)
    """
    return ItemPool.checked({"items": items} | settings, "generate_bank").generate(seed)


def generate_rating_bank(items: int = 20, *, seed: Seed = 0, **settings: Any) -> Bank:
    """Make up a bank of rating items with fixed values.

    Parameters
    ----------
    thresholds : summing to zero, one fewer than the categories (-2, -1.07, 3.07)
    threshold_sd : above 0, each item gets its own thresholds, scattered this much (0)
    difficulty_sd, rater_sd, ratee_sd : SDs of item locations, harshness and proficiency (1 each)
    interaction_sd : SD of the rater-by-ratee effect (0)
    attributes, first_code : as in `generate_bank`
    """
    return RatingPool.checked({"items": items} | settings, "generate_rating_bank").generate(seed)
