"""What the test and rating models share: a `pm.Model`, and a record of what to keep from it.

The graph holds only elementwise arithmetic and kernels over flat vectors, and all data enter as
shared variables. One compiled function therefore serves every file of the same kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from setcat_bayes.bank import Parameters
from setcat_bayes.calibration.centring import PartlyCentred
from setcat_bayes.calibration.ops import FusedLikelihood, SparseProduct
from setcat_bayes.calibration.priors import DEFAULTS, FEW_ITEMS, FOR_FEW_ITEMS, Prior

type Tensor = Any
type Floats = NDArray[np.float64]
type Draws = Mapping[str, Floats]  # each (draws, size)
type Labelled = dict[str, tuple[tuple[str, ...], Floats]]

_DISTRIBUTIONS = {
    "normal": "Normal",
    "lognormal": "LogNormal",
    "halfnormal": "HalfNormal",
    "gamma": "Gamma",
    "beta": "Beta",
}


def shared(values: ArrayLike, dtype: type = np.float64) -> Tensor:
    """Data for the graph, kept out of its constants."""
    return pytensor.shared(np.array(values, dtype=dtype, order="C"), borrow=True)


def linear(matrix: Any, vector: Tensor) -> Tensor:
    """A fixed sparse ``matrix`` times a vector of the graph."""
    matrix = sparse.coo_array(matrix)
    places = [shared(axis, np.uint32) for axis in matrix.coords]
    return SparseProduct()(vector, *places, shared(matrix.data), shared(np.zeros(matrix.shape[0])))


def picker(index: ArrayLike, size: int) -> Any:
    """The matrix that gives ``vector[index]`` for a vector of ``size``, and 0 where index is -1."""
    index = np.ravel(index)
    rows = np.flatnonzero(index >= 0)
    return sparse.coo_array((np.ones(len(rows)), (rows, index[rows])), shape=(len(index), size))


class Declaration(ABC):
    """A declared model. If ``marginal``, its crowd (people or raters) is integrated out."""

    def __init__(self, priors: Mapping[str, Prior], *, marginal: bool) -> None:
        self.model = pm.Model()
        self.marginal = marginal
        self.kept: dict[str, Tensor] = {}  # stored for every draw
        self.crowd: dict[str, Tensor] = {}  # too many to store: summed into moments
        self.crowd_moments: dict[str, Tensor] = {}  # integrated out: three moments given a draw
        self.starts: dict[Tensor, Floats] = {}  # of the sampler's own, unconstrained variables
        self.centred: dict[Tensor, tuple[PartlyCentred, Tensor]] = {}  # each with its scale
        self.priors: dict[str, str] = {}
        self.constraints: list[str] = []
        self.active = shared([1], np.int64)  # 0 switches the likelihood off
        self.well_centred = False  # whether the guesses are already close to the posterior
        self._overrides = priors
        self._own_names: set[str] = set()

    @abstractmethod
    def parameters(self, draws: Draws) -> Parameters:
        """The bank's numbers."""

    @abstractmethod
    def bank_description(self) -> dict[str, Any]:
        """The keywords of `Bank.from_draws` that depend on the model."""

    @abstractmethod
    def set_resolution(self, level: int, *, remainder: bool = False) -> bool:
        """Integrate the crowd out more finely the higher ``level`` is; false past the finest.

        ``remainder`` adds an estimate of any error that finer quadrature cannot remove.
        """

    def labelled(self, draws: Draws) -> Labelled:
        """The kept draws under the model's names, shaped by their dimensions."""
        result: Labelled = {}
        for name, values in draws.items():
            if name in self.model.named_vars:
                dims = tuple(self.model.named_vars_to_dims.get(name, ()))
                shape = [self.model.dim_lengths[dim].get_value() for dim in dims]
                if not dims and values.shape[1] > 1:
                    dims, shape = (f"{name}_dim_0",), [values.shape[1]]
                result[name] = dims, values.reshape(len(values), *shape)
        return result

    def additions(self) -> list[Tensor]:
        """The variables that a user has added to the model."""
        named = [*self.model.free_RVs, *self.model.deterministics]
        return [variable for variable in named if variable.name not in self._own_names]

    @property
    def is_extended(self) -> bool:
        return set(self.model.named_vars) != self._own_names

    def finish(self) -> None:
        self._own_names = set(self.model.named_vars)

    def dimension(self, name: str, labels: Sequence[Any] | Any) -> str:
        if name not in self.model.coords:
            self.model.add_coord(name, list(labels))
        return name

    def prior(self, name: str, members: int = FEW_ITEMS) -> Prior:
        """The prior of that name, for a hierarchy over so many ``members``."""
        defaults = DEFAULTS | FOR_FEW_ITEMS if members < FEW_ITEMS else DEFAULTS
        prior = self._overrides.get(name, defaults[name])
        self.priors[name] = str(prior)
        return prior

    def declare(
        self,
        name: str,
        dim: str | None = None,
        *,
        prior: Prior | None = None,
        keep: bool = True,
        start: ArrayLike = 0.0,
    ) -> Tensor:
        """A variable under ``prior``, by default the prior of its own name."""
        prior = prior or self.prior(name)
        shape = () if dim is None else (len(self.model.coords[dim]),)
        if prior.value is not None:
            variable = pytensor.shared(np.full(shape, prior.value))
        else:
            distribution = getattr(pm, _DISTRIBUTIONS[prior.distribution])
            variable = self.free(
                distribution(name, **prior.arguments, dims=dim), np.full(shape, start)
            )
        if keep:
            self.kept[name] = variable
        return variable

    def free(self, variable: Tensor, start: ArrayLike) -> Tensor:
        self.starts[self.model.rvs_to_values[variable]] = np.asarray(start, dtype=float)
        return variable

    def effects(
        self,
        name: str,
        dim: str,
        mu: Tensor,
        sigma: Tensor,
        guess: Floats,
        information: Floats,
        *,
        heavy_tails: bool = False,
        unseen_mean: bool = False,
    ) -> Tensor:
        """Effects from a normal population, or from Student's t so that an odd item stands out."""
        centring = PartlyCentred(guess, information, unseen_mean=unseen_mean)
        keys = {"mu": centring.attach(mu), "sigma": sigma, "dims": dim}
        if heavy_tails:
            tails = self.prior("item_tails").value
            variable = pm.StudentT(name, nu=tails, default_transform=centring, **keys)
        else:
            variable = pm.Normal(name, default_transform=centring, **keys)
        self.centred[self.model.rvs_to_values[variable]] = centring, centring.scale(sigma)
        return self.free(variable, np.zeros(len(guess)))

    def item_effects(
        self,
        name: str,
        dim: str,
        guess: Floats,
        information: Floats,
        *,
        shift: Tensor = 0.0,
        unit: Tensor = 1.0,
    ) -> Tensor:
        """One effect an item, around the learnt ``<name>_mean`` with the scale ``<name>_sd``."""
        mean, sd = (
            self.declare(key, prior=prior, keep=prior.value is None)
            for key in (f"{name}_mean", f"{name}_sd")
            for prior in [self.prior(key, len(guess))]
        )
        centre, scale, label = mean * unit + shift, sd * unit, f"free_{name}"
        return self.effects(label, dim, centre, scale, guess, information, heavy_tails=True)

    def publish(self, name: str, flat: Tensor, *dims: str, keep: bool = True) -> None:
        """Give a flat vector a name and labels in the model."""
        shape = [self.model.dim_lengths[dim] for dim in dims]
        pm.Deterministic(name, flat if len(dims) < 2 else flat.reshape(shape), dims=dims or None)
        if keep:
            self.kept[name] = flat

    def observe(
        self,
        kernel: Callable[..., Any],
        parameters: Sequence[Tensor],
        data: Sequence[Tensor],
        n_extras: int = 0,
    ) -> list[Tensor]:
        """Add the fused likelihood to the model; return the kernel's extra outputs."""
        vectors = [pt.atleast_1d(parameter) for parameter in parameters]
        outputs = FusedLikelihood(kernel, len(vectors), n_extras)(*vectors, *data, self.active)
        pm.Potential("likelihood", outputs[0].sum())
        return list(outputs[1 + len(vectors) :])
