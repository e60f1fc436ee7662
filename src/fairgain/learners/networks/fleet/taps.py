"""A convolution's backward pass for a gradient that max pooling has left mostly zero, on the CPU.

With the gradient laid out on the padded input's own grid, each tap of the kernel is one sparse
matrix product with the rows shifted. No patches are built.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from fairgain.learners.networks.fleet.sparse import column_masks, multiply, row_masks
from fairgain.learners.networks.fleet.vectors import SIDE

_MOST_NONZERO = 0.3
_FEWEST_INPUTS = 32


def taps_pay(inputs: Tensor, gradient: Tensor) -> bool:
    wide = inputs.shape[1] >= _FEWEST_INPUTS and gradient.shape[1] >= SIDE
    if not (gradient.is_cpu and wide):
        return False
    return (
        int(np.count_nonzero(gradient.numpy(force=True) != 0)) <= _MOST_NONZERO * gradient.numel()
    )


class Taps:
    """For a convolution of stride 1, on one model's images of shape (batch, channels, h, w)."""

    def __init__(self, gradient: Tensor, kernel: Sequence[int], padding: Sequence[int]) -> None:
        self._padding = padding
        grid = functional.pad(
            gradient.permute(0, 2, 3, 1), (0, 0, 0, kernel[1] - 1, 0, kernel[0] - 1)
        )
        self._batch, self._height, self._width, _ = grid.shape
        self._gradient = grid.contiguous().flatten(1, 2).numpy(force=True)
        self._shifts = [y * self._width + x for y in range(kernel[0]) for x in range(kernel[1])]
        self._used = self._height * self._width - self._shifts[-1]

    def weight_gradients(self, inputs: Tensor) -> Tensor:
        """Each example's, of shape (batch, taps, outputs, inputs)."""
        down, across = self._padding
        images = functional.pad(inputs.permute(0, 2, 3, 1), (0, 0, across, across, down, down))
        rows = images.contiguous().flatten(1, 2).numpy(force=True)
        left = np.ascontiguousarray(self._gradient[:, : self._used])
        masks, _ = column_masks(left)
        each = inputs.new_empty(self._batch, len(self._shifts), left.shape[2], rows.shape[2])
        for tap, shift in enumerate(self._shifts):
            shifted = rows[:, shift : shift + self._used]
            multiply(left.mT, masks, shifted, each.numpy()[:, tap], None, None)
        return each

    def input_gradient(self, weight: Tensor) -> Tensor:
        left = self._gradient.reshape(1, -1, len(weight))[:, : -self._shifts[-1] or None]
        masks, _ = row_masks(left)
        images = weight.new_zeros(self._batch, self._height, self._width, weight.shape[1])
        rows = images.view(1, -1, weight.shape[1]).numpy()
        for matrix, shift in zip(weight.flatten(2).unbind(2), self._shifts, strict=True):
            shifted = rows[:, shift : shift + left.shape[1]]
            multiply(left, masks, matrix.numpy(force=True)[None], shifted, shifted, None)
        down, across = self._padding
        inside = images[:, down : self._height - down, across : self._width - across]
        return inside.permute(0, 3, 1, 2)
