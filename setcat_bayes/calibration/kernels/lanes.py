"""Sums of table rows, eight single-precision numbers at a time.

A row of grid nodes is too short for the compiler to vectorise of its own accord, so these two
loops name the vector instructions. Neither checks bounds.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Operands:
    """``table[row, node : node + 8]`` for each of ``rows``; ``lanes[node : node + 8, lane]``."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.builder = builder
        self.table, self.rows, self.lanes = (
            context.make_array(signature.args[n])(context, builder, values[n]) for n in range(3)
        )
        self.begin, self.end, self.node, self.lane = values[3:]

    def lane_pointers(self) -> Iterator[tuple[Any, Any]]:
        build = self.builder
        stride = build.extract_value(self.lanes.shape, 1)
        for n in range(WIDTH):
            row = build.mul(build.add(self.node, self.node.type(n)), stride)
            yield ir.IntType(32)(n), build.gep(self.lanes.data, [build.add(row, self.lane)])

    @contextmanager
    def each_row(self) -> Iterator[Any]:
        build = self.builder
        stride = build.extract_value(self.table.shape, 1)
        with cgutils.for_range(build, self.end, start=self.begin) as loop:
            row = build.zext(build.load(build.gep(self.rows.data, [loop.index])), stride.type)
            start = build.gep(self.table.data, [build.add(build.mul(row, stride), self.node)])
            yield build.bitcast(start, _VECTOR.as_pointer())


_MATRIX = types.Array(types.float32, 2, "C")
_SIGNATURE = types.void(_MATRIX, types.Array(types.uint32, 1, "C"), _MATRIX, *[types.intp] * 4)


@intrinsic
def sum_rows(
    typing: Any, table: Any, rows: Any, lanes: Any, begin: Any, end: Any, node: Any, lane: Any
) -> tuple[Any, Callable[..., None]]:
    """``lanes[node : node + 8, lane] = table[rows[begin:end], node : node + 8].sum(axis=0)``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        operands = _Operands(context, builder, signature, values)
        total = cgutils.alloca_once(builder, _VECTOR)
        builder.store(_VECTOR([0.0] * WIDTH), total)
        with operands.each_row() as row:
            builder.store(builder.fadd(builder.load(total), builder.load(row, align=4)), total)
        for n, pointer in operands.lane_pointers():
            builder.store(builder.extract_element(builder.load(total), n), pointer)

    return _SIGNATURE, generate


@intrinsic
def add_to_rows(
    typing: Any, table: Any, rows: Any, lanes: Any, begin: Any, end: Any, node: Any, lane: Any
) -> tuple[Any, Callable[..., None]]:
    """``table[rows[begin:end], node : node + 8] += lanes[node : node + 8, lane]``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        operands = _Operands(context, builder, signature, values)
        share = _VECTOR([0.0] * WIDTH)
        for n, pointer in operands.lane_pointers():
            share = builder.insert_element(share, builder.load(pointer), n)
        with operands.each_row() as row:
            builder.store(builder.fadd(builder.load(row, align=4), share), row, align=4)

    return _SIGNATURE, generate
