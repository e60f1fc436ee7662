"""Products of stacks of matrices, by whichever kernel is faster for their content."""

from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from fairgain.compiling import kernel
from fairgain.learners.networks.fleet.sparse import Matrices, column_masks, multiply, row_masks
from fairgain.learners.networks.fleet.vectors import SIDE

_MOST_NONZERO = 0.2 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 0.55
"""Above this share, torch's dense product is faster. It gains more from AVX-512."""
FEWEST_COLUMNS = 16
_CPU = get_host_cpu_features()
_ONEDNN_IS_FASTER = bool(_CPU.get("sse4a") and _CPU.get("avx512f"))
"""Only AMD has SSE4a. There torch's usual product, which is MKL's, leaves AVX-512 unused."""
_HAS_BFLOAT16 = bool(_CPU.get("avx512bf16"))
_LARGE = 2**23
"""Multiplications in one product, from which it pays to repack its matrices."""


def product(
    left: Tensor, right: Tensor, out: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    """left @ right, plus a bias of shape (matrices, columns). Zeros are skipped in `left`."""
    if out is None:
        out = left.new_empty(*left.shape[:2], right.shape[2])
    onto = None if bias is None else bias.unsqueeze(1).expand_as(out)
    if not _sparse(left, right, out, onto, None):
        if (found := _large(left, right)) is None:
            torch.bmm(left, right, out=out)
        else:
            out.copy_(found)
        if onto is not None:
            out.add_(onto)
    return out


def add_product(first: Tensor, second: Tensor, factors: Tensor, out: Tensor) -> None:
    """out += firstᵀ @ diag(factors) @ second. Zeros are skipped in `first`, or in `second` if
    `out` is stored transposed."""
    if out.stride(2) != 1:
        first, second, out = second, first, out.mT
    if _sparse(first.mT, second, out, out, factors):
        return
    if first.shape[2] <= second.shape[2]:
        first = first * factors.unsqueeze(2)
    else:
        second = second * factors.unsqueeze(2)
    if (found := _large(first.mT, second)) is None:
        out.baddbmm_(first.mT, second)
    else:
        out.add_(found)


def squares(rows: Tensor) -> Tensor:
    """The squared norms along the last of three axes."""
    if rows.is_cpu and rows.is_contiguous():
        return torch.from_numpy(_squares(rows.numpy(force=True)))
    return torch.linalg.vector_norm(rows, dim=2).square_()


@kernel(fastmath={"reassoc", "contract"})
def _squares(rows: Matrices) -> Matrices:
    sums = np.empty(rows.shape[:2], dtype=rows.dtype)
    for matrix in range(rows.shape[0]):
        for row in range(rows.shape[1]):
            total = 0.0  # A long sum in float32 would come out short, and so clip too little.
            for start in range(0, rows.shape[2], 1024):
                part, values = rows.dtype.type(0), rows[matrix, row, start : start + 1024]
                for column in range(len(values)):
                    part += values[column] * values[column]
                total += float(part)
            sums[matrix, row] = total
    return sums


def _large(left: Tensor, right: Tensor) -> Tensor | None:
    """left @ right by oneDNN, if that pays. Like the sparse kernel, it is for the CPU alone."""
    if not left.is_cpu or left.dtype != torch.float32 or left[0].numel() * right.shape[2] < _LARGE:
        return None
    backend: Any = torch.backends.mkldnn
    if _HAS_BFLOAT16 and backend.matmul.fp32_precision == "bf16":
        return left.bfloat16() @ right.bfloat16()
    if not _ONEDNN_IS_FASTER:
        return None
    found = [
        torch.ops.mkldnn._linear_pointwise(first, second.T, None, "none", [], "")
        for first, second in zip(left, right, strict=True)
    ]
    return found[0][None] if len(found) == 1 else torch.stack(found)


def _sparse(
    left: Tensor, right: Tensor, out: Tensor, onto: Tensor | None, scales: Tensor | None
) -> bool:
    """Do the product with the sparse kernel, if that pays."""
    columns = out.shape[2]
    if not left.is_cpu or left.shape[2] < SIDE or columns < FEWEST_COLUMNS:
        return False
    values = left.numpy(force=True)
    if values.flags.c_contiguous:
        masks, nonzero = row_masks(values)
    elif values.mT.flags.c_contiguous:
        masks, nonzero = column_masks(values.mT)
    else:
        return False
    if nonzero * -(-columns // SIDE) * SIDE > _MOST_NONZERO * values.size * columns:
        return False
    optional = [None if each is None else each.detach().numpy() for each in (onto, scales)]
    multiply(values, masks, right.detach().numpy(), out.detach().numpy(), *optional)
    return True
