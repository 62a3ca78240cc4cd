"""The settings of a rating campaign."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from setcat_bayes.cat.delivery import Delivery
from setcat_bayes.scoring.rating_priors import RatingPriors

_COLUMNS = (
    "evaluation",
    "rater",
    "ratee",
    "item",
    "score",
    "position",
    "seconds",
    "status",
    "text",
)


class CampaignSettings(Delivery):
    """See docs/campaigns.md."""

    method: Literal["joint", "gi", "mm", "iom", "hybrid"] = "joint"
    estimator: Literal["map", "ml", "eap"] = "map"
    criterion: Literal["fisher", "kl", "mutual-information", "random"] = "fisher"
    rater_variance: float | None = Field(None, gt=0, le=100)
    marginalise: Literal["evaluation", "response"] = "evaluation"
    hybrid_cut: float = Field(0.3, gt=0)
    priors: RatingPriors | None = None
    facets: tuple[str, ...] = ()

    @field_validator("priors", mode="before")
    @classmethod
    def _read_priors(cls, value: Any) -> Any:
        if isinstance(value, dict) and not set(value) <= {"ratees", "raters"}:
            raise ValueError('a dictionary of priors is {"ratees": {id: (mean, sd)}, "raters": …}')
        return value if value is None or isinstance(value, dict) else RatingPriors.read(value)

    @model_validator(mode="after")
    def _suit_the_method(self) -> Self:
        if self.method == "joint" and self.estimator == "ml":
            raise ValueError("the joint method is Bayesian: leave out estimator, or change method")
        if taken := [name for name in self.facets if name in _COLUMNS]:
            raise ValueError(f"facets: {taken[0]!r} is a column of the export. Choose another name")
        return self
