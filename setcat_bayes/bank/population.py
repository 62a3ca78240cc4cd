"""The latent regression: what a person's covariates and group say before any answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """One column of the regression's design matrix.

    No ``column``: the constant 1. With a ``level``: 1 for people whose ``column`` has that text.
    Otherwise the number in ``column``, less ``centre``. A blank covariate takes the value
    ``if_blank``, which is the term's mean in the calibration.
    """

    column: str | None = None
    level: str | None = None
    centre: float = 0.0
    if_blank: float = 0.0

    @property
    def name(self) -> str:
        if self.column is None:
            return "intercept"
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Regression:
    """``theta ~ N(design @ coefficients, group_covariance[group])``.

    Without a ``group`` column there is one residual covariance. With one, ``groups`` names the
    rows of ``group_covariance``, and the groups' means are among the ``terms``.
    """

    terms: tuple[Term, ...]
    levels: dict[str, tuple[str, ...]]  # all levels of each text covariate, the reference first
    group: str | None = None
    groups: tuple[str, ...] = ()
