"""The item bank: all that scoring and adaptive testing need from a calibration."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from setcat_bayes.bank import display
from setcat_bayes.bank.parameters import Floats, Parameters
from setcat_bayes.bank.population import Regression, one_person
from setcat_bayes.bank.summary import exact_mean, summarise_items, summarise_population
from setcat_bayes.bank.timing import Timing
from setcat_bayes.data.scale import Code, Scale
from setcat_bayes.errors import InputError

if TYPE_CHECKING:
    from setcat_bayes.bank.exchange.exporting import Export

KEPT_DRAWS = 200


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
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

    @staticmethod
    def load(path: str | Path) -> "Bank":
        """Read a bank file, or the ``bank.json`` of a calibration folder."""
        from setcat_bayes.bank.storage import load_bank

        return load_bank(path)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the bank file. `load` gives back every number exactly."""
        from setcat_bayes.bank.storage import save_bank

        save_bank(self, path, overwrite=overwrite)

    @staticmethod
    def from_table(
        items: pd.DataFrame | str | Path,
        *,
        layout: str = "table",
        covariance: pd.DataFrame | ArrayLike | None = None,
        mean: Mapping[str, float] | ArrayLike | None = None,
        thresholds: Sequence[float] | None = None,
        rater_sd: float | None = None,
        ratee_sd: float | None = None,
        interaction_sd: float | None = None,
        testlet_sd: Mapping[str, float] | float | None = None,
        position_effect: float | None = None,
        position_centre: float | None = None,
        codes: Sequence[Code] | str | None = None,
        first_code: int | None = None,
        model: str | None = None,
        metric: float = 1.0,
        item_facet: str | None = None,
        attributes: pd.DataFrame | str | Path | None = None,
        population: pd.DataFrame | str | Path | None = None,
        encoding: str = "utf-8",
    ) -> "Bank":
        """A bank of fixed values from a table of item parameters.

        Parameters
        ----------
        items
            One row per item. Columns that are not parameters become attributes.
        layout
            ``"table"`` (the columns of items.csv), ``"mirt"``, ``"catr"``, ``"catsim"``,
            ``"testdesign"`` or ``"facets"``.
        covariance, mean
            The population; standard normal by default. The labels of a DataFrame name the
            dimensions and set their order.
        thresholds, rater_sd, ratee_sd, interaction_sd
            For a rating bank, whose table has the column ``delta``. Both spreads default to 1.
        testlet_sd
            One SD for all units, or one for each value of the column ``unit``.
        position_effect, position_centre
            Logits of difficulty per position, and the position at which the table holds.
        codes, first_code
            The answers that stand for the categories, from the lowest: a list for all items, or
            the first of a run of integers. The default is 0, 1, ...
        model
            The item model, where the columns of another program leave it open.
        metric
            The constant ``D`` that multiplies the table's logits, such as 1.7.
        item_facet
            Which facet of a Facets file holds the items, if its name does not say.
        attributes, population
            Further tables, with a row per item and per dimension. Those that `export` wrote
            beside a file are found without being named.
        """
        from setcat_bayes.bank.exchange.importing import import_bank
        from setcat_bayes.bank.exchange.options import TableOptions

        options = TableOptions(
            covariance=covariance,
            mean=mean,
            thresholds=thresholds,
            rater_sd=rater_sd,
            ratee_sd=ratee_sd,
            interaction_sd=interaction_sd,
            testlet_sd=testlet_sd,
            position_effect=position_effect,
            position_centre=position_centre,
            codes=codes,
            first_code=first_code,
            model=model,
            metric=metric,
            item_facet=item_facet,
            encoding=encoding,
        )
        return import_bank(items, layout, options, attributes=attributes, population=population)

    def export(self, path: str | Path, *, to: str, overwrite: bool = False) -> "Export":
        """Write the bank's values in a layout of `from_table`. The result says what is left out."""
        from setcat_bayes.bank.exchange.exporting import export_bank

        return export_bank(self, to, path, overwrite=overwrite)

    @classmethod
    def from_draws(
        cls,
        draws: Parameters,
        *,
        items: Iterable[str],
        item_models: Iterable[str],
        scales: Iterable[Scale],
        attributes: pd.DataFrame,
        dimensions: Iterable[str],
        testlets: Iterable[str] = (),
        position_centre: float = 0.0,
        regression: Regression | None = None,
        facets: Mapping[str, Iterable[str]] | None = None,
        timing: Timing | None = None,
        provenance: Mapping[str, Any] | None = None,
        extra_population: Mapping[str, Floats] | None = None,
        keep: int = KEPT_DRAWS,
    ) -> Self:
        """Summarise all posterior draws, and keep ``keep`` of them, evenly spaced.

        ``extra_population`` adds rows to the population table, each from its draws. A stack of
        one draw gives a bank of fixed values.
        """
        total = len(draws.mean)
        kept = np.linspace(0, total - 1, min(keep, total)).round().astype(int)
        thinned = draws.map(lambda part: np.array(part[kept], dtype=float, order="C"))
        bank = cls(
            items=tuple(items),
            item_models=tuple(item_models),
            scales=tuple(scales),
            attributes=attributes.rename_axis("item"),
            dimensions=tuple(dimensions),
            values=draws.map(lambda part: np.array(exact_mean(part), dtype=float, order="C")),
            draws=thinned if len(kept) > 1 else None,
            item_summary=pd.DataFrame(),
            population_summary=pd.DataFrame(),
            testlets=tuple(testlets),
            position_centre=float(position_centre),
            regression=regression,
            facets={name: tuple(levels) for name, levels in (facets or {}).items()},
            timing=timing,
            provenance=dict(provenance or {}),
        )
        return replace(
            bank,
            item_summary=summarise_items(bank, draws),
            population_summary=summarise_population(bank, draws, extra_population or {}),
        )

    @classmethod
    def from_values(cls, values: Parameters, **description: Any) -> Self:
        """A bank of fixed values. The keywords are those of `from_draws`."""
        return cls.from_draws(values.map(lambda part: np.asarray(part)[None]), **description)

    @property
    def is_rating(self) -> bool:
        return self.values.rater_sd is not None

    @property
    def n_draws(self) -> int:
        return 0 if self.draws is None else len(self.draws.mean)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 checksum of the bank's file, which tells one bank from another."""
        from setcat_bayes.bank.storage import checksum, encode

        return checksum(encode(self))

    @cached_property
    def n_categories(self) -> NDArray[np.int64]:
        return np.array([scale.n_categories for scale in self.scales], dtype=np.int64)

    @cached_property
    def item_testlet(self) -> NDArray[np.int64]:
        """Each item's place in ``testlets``, or -1."""
        if not self.testlets:
            return np.full(len(self.items), -1, dtype=np.int64)
        return pd.Index(self.testlets).get_indexer(self.attributes["unit"]).astype(np.int64)

    @cached_property
    def scale_of(self) -> dict[str, Scale]:
        return dict(zip(self.items, self.scales, strict=True))

    def draw(self, number: int) -> Parameters:
        """One joint draw; in a bank of fixed values, the values."""
        return self.values if self.draws is None else self.draws.map(lambda part: part[number])

    def index_of(self, items: Iterable[str]) -> NDArray[np.int64]:
        """The places of ``items`` in the bank. An unknown item is refused."""
        items = list(items)
        places = pd.Index(self.items).get_indexer(items).astype(np.int64)
        if unknown := [item for item, place in zip(items, places, strict=True) if place < 0]:
            raise InputError(f"The bank has no item {', '.join(map(repr, unknown[:10]))}.")
        return places

    def prior_for(self, covariates: Mapping[str, Any] | None = None) -> tuple[Floats, Floats]:
        """The mean and covariance of a person's abilities before any answer."""
        values, regression = self.values, self.regression
        person = None if regression is None else one_person(covariates)
        if regression is None or person is None or regression.is_blank(person)[0]:
            return values.mean, values.covariance
        assert values.coefficients is not None and values.group_covariance is not None
        group = regression.group_index(person)[0]
        covariance = values.group_covariance[group] if group >= 0 else values.covariance
        return regression.design(person)[0] @ values.coefficients, covariance

    def without(self, items: Iterable[str] | str) -> Self:
        """The same bank, on the same scale, less ``items``."""
        dropped = [items] if isinstance(items, str) else list(items)
        kept = np.delete(np.arange(len(self.items)), self.index_of(dropped))
        if len(kept) == 0:
            raise InputError("Dropping these items would leave the bank empty.")

        def pick[T](entries: tuple[T, ...]) -> tuple[T, ...]:
            return tuple(entries[j] for j in kept)

        def narrow(numbers: Parameters) -> Parameters:
            width = self.n_categories[kept].max()
            return replace(
                numbers,
                slopes=numbers.slopes.take(kept, axis=-2),
                intercepts=numbers.intercepts[..., :width].take(kept, axis=-2),
                guessing=numbers.guessing.take(kept, axis=-1),
            )

        population, timing = self.population_summary, self.timing
        owner = population["parameter"].str.extract(r"^tau\d+\[(.*)\]$", expand=False)
        record = {"dropped_items": [*self.provenance.get("dropped_items", []), *dropped]}
        if "item_responses" in self.provenance:
            record["item_responses"] = list(pick(self.provenance["item_responses"]))
        return replace(
            self,
            items=pick(self.items),
            item_models=pick(self.item_models),
            scales=pick(self.scales),
            attributes=self.attributes.iloc[kept],
            values=narrow(self.values),
            draws=self.draws and narrow(self.draws),
            item_summary=self.item_summary.iloc[kept].reset_index(drop=True),
            population_summary=population[~owner.isin(dropped)].reset_index(drop=True),
            timing=timing and replace(timing, log_seconds=pick(timing.log_seconds)),
            provenance=self.provenance | record,
        )

    def __repr__(self) -> str:
        return f"<{display.describe(self)}>"

    def _repr_html_(self) -> str:
        return display.as_html(self)
