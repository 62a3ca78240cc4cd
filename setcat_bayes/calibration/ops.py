"""PyTensor Ops around the numba kernels. They have first derivatives only."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from setcat_bayes.calibration.kernels.algebra import sparse_product, vine_correlation, vine_pullback
from setcat_bayes.calibration.linking import linked
from setcat_bayes.jit import source_fingerprint

type Tensor = Any


class KernelOp(Op):
    """A kernel that returns one vector, differentiable in its first ``n_parameters`` arguments."""

    __props__ = ("kernel", "n_parameters")

    def __init__(self, kernel: Callable[..., Any], n_parameters: int = 1) -> None:
        self.kernel, self.n_parameters = kernel, n_parameters

    def __str__(self) -> str:
        return self.kernel.__name__

    def _outputs(self) -> list[Tensor]:
        return [pt.dvector()]

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, [pt.as_tensor(value) for value in inputs], self._outputs())

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: Sequence[list[Any]]) -> None:
        results = self.kernel(*(value.copy() for value in inputs))  # writable and contiguous
        for cell, result in zip(outputs, results if len(outputs) > 1 else [results], strict=True):
            cell[0] = result

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [
            [n < self.n_parameters and m == 0 for m in range(len(node.outputs))]
            for n in range(len(node.inputs))
        ]

    def _gradients(self, inputs: list[Tensor], outputs: list[Tensor], cotangent: Tensor) -> list:
        raise NotImplementedError(f"{self} has no derivative.")

    def pullback(self, inputs: list[Tensor], outputs: list[Tensor], cotangents: list) -> list:
        gradients = self._gradients(inputs, outputs, cotangents[0])
        shaped = [
            pt.specify_broadcastable(gradient, 0) if value.type.shape == (1,) else gradient
            for gradient, value in zip(gradients, inputs, strict=False)
        ]
        return shaped + [disconnected_type() for _ in inputs[self.n_parameters :]]


class SparseProduct(KernelOp):
    def __init__(self) -> None:
        super().__init__(sparse_product)

    def _gradients(self, inputs: list[Tensor], outputs: list[Tensor], cotangent: Tensor) -> list:
        vector, rows, columns, weights, _ = inputs
        return [self(cotangent, columns, rows, weights, vector)]


class VineCorrelation(KernelOp):
    def __init__(self) -> None:
        super().__init__(vine_correlation)

    def _gradients(self, inputs: list[Tensor], outputs: list[Tensor], cotangent: Tensor) -> list:
        return [KernelOp(vine_pullback)(inputs[0], cotangent)]


class FusedLikelihood(KernelOp):
    """A kernel that returns the log likelihood, then its gradients, then ``n_extras`` vectors."""

    __props__ = ("kernel", "n_parameters", "n_extras")  # type: ignore[assignment]
    __str__ = KernelOp.__str__  # PyTensor would make one with the kernel's address in it

    def __init__(self, kernel: Callable[..., Any], n_parameters: int, n_extras: int = 0) -> None:
        super().__init__(kernel, n_parameters)
        self.n_extras = n_extras

    def _outputs(self) -> list[Tensor]:
        vectors = [pt.dvector() for _ in range(self.n_parameters + self.n_extras)]
        return [pt.tensor(dtype="float64", shape=(1,)), *vectors]

    def _gradients(self, inputs: list[Tensor], outputs: list[Tensor], cotangent: Tensor) -> list:
        return [cotangent * gradient for gradient in outputs[1 : 1 + self.n_parameters]]

    def link(self, node: Apply) -> Callable[..., Any]:
        """Load the kernel, which compiled graphs call by name and cannot be loaded without."""
        return linked(self.kernel, tuple((value.dtype, value.ndim) for value in node.inputs))


@register_funcify_and_cache_key(KernelOp)
def _funcify(op: KernelOp, node: Apply, **_: Any) -> tuple[Callable[..., Any], str]:
    # PyTensor's cache does not notice changes of source, so the key has to.
    key = f"{op.kernel.__name__} {source_fingerprint(op.kernel)}"
    return op.kernel, hashlib.sha256(key.encode()).hexdigest()


@register_funcify_and_cache_key(FusedLikelihood)
def _funcify_likelihood(op: FusedLikelihood, node: Apply, **_: Any) -> tuple[Any, str]:
    call = op.link(node)
    return call, hashlib.sha256(call.__name__.encode()).hexdigest()
