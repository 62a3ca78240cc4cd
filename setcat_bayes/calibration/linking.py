"""Call a large kernel from other compiled code by name, as one calls a shared library.

numba would copy the kernel into each caller and optimise it anew, which takes seconds and changes
its rounding.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic
from pytensor.link.numba.cache import compile_numba_function_src


def array_type(dtype: str, axes: int) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C")


@cache
def linked(kernel: Any, arrays: tuple[tuple[str, int], ...]) -> Callable[..., Any]:
    """A compiled function that passes ``arrays``, each a (dtype, axes), on to ``kernel``."""
    types = tuple(array_type(*array) for array in arrays)
    kernel.compile(types)
    compiled = kernel.overloads[types]
    returned = compiled.signature.return_type
    symbol = f"{kernel.__name__}_{hashlib.sha256(f'{types} {returned}'.encode()).hexdigest()[:12]}"
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    binding.add_symbol(symbol, address)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(returned, types)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        arguments = cgutils.unpack_tuple(builder, values[0])
        status, result = convention.call_function(builder, function, returned, types, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    @intrinsic
    def call(typing: Any, arguments: Any) -> tuple[Any, Callable[..., Any]]:
        return returned(arguments), generate

    names = [f"x{n}" for n in range(len(types))]
    contiguous = "".join(f"np.ascontiguousarray({name}), " for name in names)
    source = f"def {symbol}({', '.join(names)}): return call(({contiguous}))"
    function = compile_numba_function_src(source, symbol, {"np": np, "call": call})
    return numba.njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True)
