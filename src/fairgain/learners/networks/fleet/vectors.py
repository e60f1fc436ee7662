"""Operations on whole rows of a panel, for numba kernels.

They are written with LLVM's portable vectors, because numba would not keep a row in registers.
Rows are given by their addresses; the array that comes first gives the type of their values.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

SIDE = 64
"""Values in a row: the bits of a mask, and eight 256-bit registers."""

_LANE, _WORD = ir.IntType(32), ir.IntType(64)
_INT = types.int64


def _row_type(context: Any, array: Any) -> Any:
    return ir.VectorType(context.get_value_type(array.dtype), SIDE)


def _load(builder: Any, kind: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=4)


def _store(builder: Any, row: Any, address: Any) -> None:
    builder.store(row, builder.inttoptr(address, row.type.as_pointer()), align=4)


def spread(builder: Any, value: Any) -> Any:
    zeros = ir.Constant(ir.VectorType(value.type, SIDE), None)
    first = builder.insert_element(zeros, value, _LANE(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(ir.VectorType(_LANE, SIDE), None))


@intrinsic
def count_bits(typing: Any, mask: Any) -> Any:
    return _INT(types.uint64), lambda context, builder, signature, given: builder.ctpop(given[0])


@intrinsic
def nonzero_bits(typing: Any, array: Any, address: Any) -> Any:
    """A bit for each value of a row, set unless the value is zero."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        row = _load(builder, _row_type(context, array), given[1])
        return builder.bitcast(
            builder.fcmp_unordered("!=", row, ir.Constant(row.type, None)), _WORD
        )

    return types.uint64(array, _INT), generate


@intrinsic
def copy_row(typing: Any, array: Any, source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        _store(builder, _load(builder, _row_type(context, array), given[1]), given[2])

    return types.void(array, _INT, _INT), generate


@intrinsic
def scale_row(typing: Any, array: Any, address: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        row = _load(builder, _row_type(context, array), given[1])
        _store(builder, builder.fmul(row, spread(builder, given[2])), given[1])

    return types.void(array, _INT, array.dtype), generate


@intrinsic
def sum_rows(
    typing: Any, panel: Any, mask: Any, factors: Any, stride: Any, base: Any, target: Any
) -> Any:
    """For each set bit i, take the panel's row i times the value at `factors + i·stride`. Write
    the sum to `target`, plus the row at `base` unless that address is 0."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        array, mask, factors, stride, base, target = given
        kind = _row_type(context, panel)
        zeros = ir.Constant(kind, None)
        rows = context.make_array(panel)(context, builder, array).data
        rows = builder.bitcast(rows, kind.as_pointer())
        total, left = (cgutils.alloca_once_value(builder, each) for each in (zeros, mask))
        with cgutils.for_range(builder, builder.ctpop(mask)):
            bits = builder.load(left)
            index = builder.cttz(bits, cgutils.true_bit)
            builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), left)
            factor = _load(builder, kind.element, builder.add(factors, builder.mul(index, stride)))
            row = builder.load(builder.gep(rows, [index]), align=4)
            term = builder.fmul(spread(builder, factor), row, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        with builder.if_then(builder.icmp_signed("!=", base, _WORD(0))):
            builder.store(builder.fadd(builder.load(total), _load(builder, kind, base)), total)
        _store(builder, builder.load(total), target)

    return types.void(panel, types.uint64, _INT, _INT, _INT, _INT), generate
