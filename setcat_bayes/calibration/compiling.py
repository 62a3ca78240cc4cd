"""A graph as one native function, which later processes load without rewriting the graph again."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor
from pytensor.compile.mode import NUMBA, Mode
from pytensor.graph.basic import Constant
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.linker import NumbaLinker

from setcat_bayes.calibration.linking import array_type
from setcat_bayes.calibration.ops import FusedLikelihood, Tensor
from setcat_bayes.jit import on_first_compile

type Compiled = Callable[..., tuple[Any, ...]]

_loaded: dict[str, Compiled] = {}


class _BareLinker(NumbaLinker):
    """Gives the graph as a function for other compiled code to call."""

    def fgraph_convert(self, fgraph: Any, **options: Any) -> Any:
        from pytensor.link.numba.dispatch import numba_funcify

        return numba_funcify(fgraph, **options)

    def jit_compile(self, function: Any) -> Any:
        return function


def compile_graph(outputs: list[Tensor], values: list[Tensor], data: list[Tensor]) -> Compiled:
    """A function of ``values`` and ``data``: the first output, its gradients, then the others.

    It releases the GIL, so that chains can be threads.
    """
    shell = _shell(len(values) + len(data), key=None)
    shell.__globals__["graph"] = _rewritten(outputs, values, data)
    return numba.njit(shell, nogil=True)


def load_graph(outputs: list[Tensor], values: list[Tensor], data: list[Tensor]) -> Compiled:
    """As `compile_graph`, from the disk if it can. Only for graphs that this package declared."""
    key = _structure(outputs, [*values, *data])
    if key in _loaded:
        return _loaded[key]
    for node in toposort(outputs):
        if isinstance(node.op, FusedLikelihood):
            node.op.link(node)
    shell = _shell(len(values) + len(data), key)
    signature = tuple(array_type(source.dtype, source.ndim) for source in [*values, *data])
    with on_first_compile(
        lambda: shell.__globals__.update(graph=_rewritten(outputs, values, data))
    ):
        _loaded[key] = numba.njit([signature], cache=True, nogil=True)(shell)
    return _loaded[key]


def _shell(n_arguments: int, key: str | None) -> Any:
    """A function that is cached under ``key``, and needs its ``graph`` only to be compiled."""
    names = ", ".join(f"x{n}" for n in range(n_arguments))
    source = f"def density({names}): return graph({names})"
    return compile_numba_function_src(source, "density", {"__name__": __name__}, cache_key=key)


# With fast arithmetic, a graph just compiled would round otherwise than the same graph loaded.
@pytensor.config.change_flags(numba__fastmath=False)
def _rewritten(outputs: list[Tensor], values: list[Tensor], data: list[Tensor]) -> Any:
    arguments = [source.type() for source in data]
    logp, *others = graph_replace(outputs, dict(zip(data, arguments, strict=True)))
    # A wild proposal must get a density of zero, not stop the run.
    rewrites = NUMBA.provided_optimizer.including("local_check_parameter_to_ninf_switch")
    function = pytensor.function(
        [*values, *arguments],
        [logp, *pytensor.grad(logp, values), *others],
        mode=Mode(_BareLinker(), rewrites),
        on_unused_input="ignore",
    )
    return function.vm.jit_fn


def _structure(outputs: list[Tensor], inputs: list[Tensor]) -> str:
    """A digest that two of our graphs share only if they compute the same function."""
    names: dict[Tensor, Any] = {source: (n, source.type) for n, source in enumerate(inputs)}

    def name(variable: Tensor) -> Any:
        if isinstance(variable, Constant):
            return variable.type, np.asarray(variable.data).tolist()
        return names[variable]

    steps = []
    for n, node in enumerate(toposort(outputs)):
        kinds = [output.type for output in node.outputs]
        steps.append((str(node.op), [name(source) for source in node.inputs], kinds))
        names |= {output: f"{n}.{m}" for m, output in enumerate(node.outputs)}
    whole = _software(), [source.type for source in inputs], steps, list(map(name, outputs))
    return hashlib.sha256(repr(whole).encode()).hexdigest()


@cache
def _software() -> tuple[Any, ...]:
    """All that gives the names in a graph their meaning."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return digest.hexdigest(), version("pymc"), version("pytensor")
