"""A matrix product that skips the zeros of its left side, for the CPU.

One-hot rows, ReLU and max pooling leave most of a network's operands half to nine tenths zero.
The right side is cut into square panels that fit the first-level cache. A bit mask says which of
a panel's rows each row of the left side needs, and their sum stays in registers, so a nonzero
costs little more than it would in a dense product.
"""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from fairgain.compiling import kernel
from fairgain.learners.networks.fleet.vectors import (
    SIDE,
    copy_row,
    count_bits,
    nonzero_bits,
    scale_row,
    sum_rows,
)

Matrices = NDArray[np.floating]
Masks = NDArray[np.uint64]


@kernel()
def row_masks(left: Matrices) -> tuple[Masks, int]:
    """For contiguous matrices at least SIDE wide: masks of shape (matrices, panels, rows), and
    the number of nonzeros."""
    matrices, rows, inner = left.shape
    masks = np.empty((matrices, -(-inner // SIDE), rows), dtype=np.uint64)
    for matrix in range(matrices):
        for row in range(rows):
            for panel in range(masks.shape[1]):
                start = min(panel * SIDE, inner - SIDE)  # The last one must not read past the end.
                bits = nonzero_bits(left, _address(left[matrix, row, start:]))
                masks[matrix, panel, row] = bits >> np.uint64(panel * SIDE - start)
    return masks, _count(masks)


@kernel()
def column_masks(stored: Matrices) -> tuple[Masks, int]:
    """The same for a left side that is the transpose of contiguous matrices."""
    matrices, inner, rows = stored.shape
    masks = np.zeros((matrices, -(-inner // SIDE), rows), dtype=np.uint64)
    for matrix in range(matrices):
        for column in range(inner):
            panel, bit = column // SIDE, np.uint64(1) << np.uint64(column % SIDE)
            for row in range(rows):
                masks[matrix, panel, row] |= (
                    bit if stored[matrix, column, row] != 0 else np.uint64(0)
                )
    return masks, _count(masks)


@kernel()
def _count(masks: Masks) -> int:
    total = 0
    for mask in masks.ravel():
        total += count_bits(mask)
    return total


def multiply(
    left: Matrices,
    masks: Masks,
    right: Matrices,
    out: Matrices,
    onto: Matrices | None,
    scales: Matrices | None,
) -> None:
    """out = onto + left @ diag(scales) @ right. `onto` may be `out`; both have contiguous rows."""
    _compiled(out.dtype, onto is not None, scales is not None)(
        left, masks, right, out, onto, scales
    )


@cache
def _compiled(dtype: np.dtype[np.floating], adds: bool, scales: bool) -> Callable[..., None]:
    """Return the kernel for any strides. Left to itself, numba would take a second to compile it
    again for each mix of layouts, although it goes by addresses."""
    value = numba.from_dtype(dtype)
    matrices, masks = value[:, :, :], numba.uint64[:, :, ::1]
    optional = matrices if adds else numba.none, value[:, :] if scales else numba.none
    return _multiply.compile((matrices, masks, matrices, matrices, *optional))  # type: ignore[attr-defined]


@kernel()
def _multiply(
    left: Matrices,
    masks: Masks,
    right: Matrices,
    out: Matrices,
    onto: Matrices | None,
    scales: Matrices | None,
) -> None:
    # An address that is a multiple of 64 keeps each load within one cache line.
    memory = np.zeros((SIDE + left.shape[1] + 1, SIDE), dtype=out.dtype).ravel()
    aligned = memory[(-_address(memory) % 64) // memory.itemsize :]
    squares = aligned[: len(memory) - SIDE].reshape(-1, SIDE)
    panel, sums = squares[:SIDE], squares[SIDE:]
    _, down, across = left.strides
    for matrix in range(len(left)):
        for first in range(0, out.shape[2], SIDE):
            target = out[matrix, :, first : first + SIDE]
            direct = target.shape[1] == SIDE and (masks.shape[1] == 1 or out.shape[2] == SIDE)
            address = _address(target) if direct else _address(sums)
            stride = target.strides[0] if direct else sums.strides[0]
            base, base_stride = 0, 0  # Where each row's sum so far is; 0 for nowhere.
            if onto is not None:
                before = onto[matrix, :, first : first + SIDE]
                base, base_stride = _address(before), before.strides[0]
                if before.shape[1] < SIDE:
                    _copy(before, sums)
                    base, base_stride = address, stride
            for top in range(0, left.shape[2], SIDE):
                _copy(right[matrix, top : top + SIDE, first : first + SIDE], panel)
                if scales is not None:
                    for row, scale in enumerate(scales[matrix, top : top + SIDE]):
                        scale_row(panel, _address(panel) + row * panel.strides[0], scale)
                factors = _address(left[matrix, :, top:])
                for row, mask in enumerate(masks[matrix, top // SIDE]):
                    source, place = base + row * base_stride, address + row * stride
                    if mask or source != place:
                        sum_rows(panel, mask, factors + row * down, across, source, place)
                base, base_stride = address, stride
            if not direct:
                _copy(sums[:, : target.shape[1]], target)


@kernel()
def _copy(source: Matrices, target: Matrices) -> None:
    """Into the upper left corner of a target whose rows are contiguous."""
    rows, columns = source.shape
    if columns == SIDE and source.strides[1] == source.itemsize:
        start, end = _address(source), _address(target)
        for row in range(rows):
            copy_row(source, start + row * source.strides[0], end + row * target.strides[0])
    elif source.strides[0] == source.itemsize:
        for column in range(columns):
            for row in range(rows):
                target[row, column] = source[row, column]
    else:
        for row in range(rows):
            for column in range(columns):
                target[row, column] = source[row, column]


@kernel()
def _address(array: Matrices) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]
