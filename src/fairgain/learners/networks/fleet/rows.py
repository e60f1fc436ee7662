"""A row of 64 floats as a value of numba kernels, which keeps it in vector registers.

Arrays are contiguous float32, of shape (rows, SIDE). Nothing checks an index.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from fairgain.learners.networks.fleet.vectors import SIDE, spread

_VECTOR = ir.VectorType(ir.FloatType(), SIDE)
_ZEROS, _FUSED = ir.Constant(_VECTOR, None), ["contract"]


class _RowType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Row")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_ROW = _RowType()


def _from_values(signature: Any, build: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, given: build(builder, *given)


def _place(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, array, *given), align=4)

    return _ROW(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _place(context, builder, array, *given[:2]), align=4)

    return types.void(array, types.int64, _ROW), generate


@intrinsic
def zeros(typing: Any) -> Any:
    return _from_values(_ROW(), lambda builder: _ZEROS)


@intrinsic
def add_times(typing: Any, total: Any, factor: Any, row: Any) -> Any:
    """total + factor · row."""

    def build(builder: Any, total: Any, factor: Any, row: Any) -> Any:
        term = builder.fmul(spread(builder, factor), row, flags=_FUSED)
        return builder.fadd(total, term, flags=_FUSED)

    return _from_values(_ROW(_ROW, types.float32, _ROW), build)


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    def build(builder: Any, left: Any, right: Any) -> Any:
        single = _VECTOR.element
        kind = ir.FunctionType(single, [single, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{SIDE}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [single(-0.0), builder.fmul(left, right)], fastmath=["reassoc"])

    return _from_values(types.float32(_ROW, _ROW), build)


@intrinsic
def where_positive(typing: Any, gate: Any, row: Any) -> Any:
    """`row`, with 0 where `gate` is at most 0. A NaN passes, so that divergence shows."""

    def build(builder: Any, gate: Any, row: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", gate, _ZEROS), row, _ZEROS)

    return _from_values(_ROW(_ROW, _ROW), build)


@intrinsic
def nonzeros(typing: Any, row: Any) -> Any:
    """A bit for each value that is not 0."""

    def build(builder: Any, row: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", row, _ZEROS), ir.IntType(SIDE))

    return _from_values(types.int64(_ROW), build)


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return _from_values(
        types.int64(types.int64), lambda builder, bits: builder.cttz(bits, cgutils.true_bit)
    )
