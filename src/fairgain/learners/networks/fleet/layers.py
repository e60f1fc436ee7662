"""Layers with parameters, for a stack of models.

The models' batches lie one after another on the first axis, so every operation without
parameters runs as it is, under autograd. Autograd never computes a parameter's gradient here. A
layer notes its input and its output's gradient on the way back, which is enough for both the
per-example norms and the clipped sum, so that one backward pass serves both.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairgain.learners.networks.footprint import Product


@dataclass(frozen=True)
class Stacked:
    """One parameter of every model, as views of shape (models, ...) into the flat buffers."""

    value: Tensor
    gradient: Tensor


class Layer(nn.Module):
    squared_norms: Tensor
    """After a backward pass: each example's squared gradient norm, of shape (models, batch)."""

    def __init__(self, original: Any, weight: Stacked, bias: Stacked | None) -> None:
        super().__init__()
        self._weight, self._bias, self._models = weight, bias, len(weight.value)
        # Makes autograd come back to a first layer, whose input needs no gradient.
        self._anchor = weight.value.new_empty(0, requires_grad=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return _Noted.apply(self, self._anchor, inputs)

    @abstractmethod
    def outputs(self, inputs: Tensor) -> Tensor:
        """A new tensor, not a view: the next operation may work in place."""

    @abstractmethod
    def input_gradient(self, inputs: Tensor, gradient: Tensor) -> Tensor: ...

    @abstractmethod
    def note(self, inputs: Tensor, gradient: Tensor) -> None:
        """Set `squared_norms`, and keep what `accumulate` needs."""

    @abstractmethod
    def accumulate(self, factors: Tensor) -> None:
        """Add the examples' gradients, each times its factor, to the gradient buffer."""

    def _by_model(self, tensor: Tensor) -> Tensor:
        return tensor.unflatten(0, (self._models, -1))


class _Noted(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: Layer, anchor: Tensor, inputs: Tensor) -> Tensor:
        context.layer = layer
        context.save_for_backward(inputs)
        return layer.outputs(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor | None]:
        layer, (inputs,) = context.layer, context.saved_tensors
        layer.note(inputs, gradient)
        needed = context.needs_input_grad[2]
        return None, None, layer.input_gradient(inputs, gradient) if needed else None


class _Affine(Layer):
    """A layer that applies one matrix at each position. An example's weight gradient is Dᵀ·A,
    from its patches A (positions, inputs) and its output gradient D (positions, outputs)."""

    def _note_product(self, patches: Tensor, gradient: Tensor, target: Tensor) -> None:
        """Shapes: (models, batch, positions, inputs), the same with outputs, and the part of
        the gradient buffer to add to, (models, outputs, inputs)."""
        product = Product(patches.shape[2], patches.shape[3], gradient.shape[3])
        has_bias = self._bias is not None
        self._target, self._kept = target, (patches, gradient)
        if product.positions == 1:  # An outer product (Goodfellow 2015).
            self._per_example = False
            self.squared_norms = _squares(patches).add_(has_bias).mul_(_squares(gradient))
        elif product.keeps_gradients:
            self._per_example, self._kept = True, (gradient.mT @ patches, gradient.sum(dim=2))
            self.squared_norms = _squares(self._kept[0]) + has_bias * _squares(self._kept[1])
        else:  # ‖Dᵀ·A‖² is the inner product of the two Gram matrices (Li et al. 2022).
            self._per_example = False
            grams = (patches @ patches.mT).add_(has_bias).mul_(gradient @ gradient.mT)
            self.squared_norms = grams.sum(dim=(2, 3)).clamp_(min=0)

    def accumulate(self, factors: Tensor) -> None:
        first, second = self._kept
        del self._kept
        if self._per_example:
            _add_weighted(self._target, factors, first)
            if self._bias:
                _add_weighted(self._bias.gradient, factors, second)
        else:
            scaled = (second * factors[:, :, None, None]).flatten(1, 2)
            self._target.baddbmm_(scaled.mT, first.flatten(1, 2))
            if self._bias:
                self._bias.gradient.add_(scaled.sum(dim=1))


class Linear(_Affine):
    def outputs(self, inputs: Tensor) -> Tensor:
        weight = self._weight.value
        outputs = inputs.new_empty(*inputs.shape[:-1], weight.shape[1])
        rows = torch.bmm(self._rows(inputs), weight.mT, out=self._rows(outputs))
        if self._bias:
            rows.add_(self._bias.value.unsqueeze(1))
        return outputs

    def input_gradient(self, inputs: Tensor, gradient: Tensor) -> Tensor:
        return torch.bmm(self._rows(gradient), self._weight.value).view(inputs.shape)

    def note(self, inputs: Tensor, gradient: Tensor) -> None:
        patches, gradient = (
            each.reshape(self._models, len(each) // self._models, -1, each.shape[-1])
            for each in (inputs, gradient)
        )
        self._note_product(patches, gradient, self._weight.gradient)

    def _rows(self, tensor: Tensor) -> Tensor:
        return tensor.reshape(self._models, -1, tensor.shape[-1])


class Conv2d(_Affine):
    """Weights and images are channels-last in memory, so patches copy in long runs."""

    def __init__(self, original: nn.Conv2d, weight: Stacked, bias: Stacked | None) -> None:
        super().__init__(original, weight, bias)
        self._kernel, self._stride = original.kernel_size, original.stride
        self._padding = [int(side) for side in original.padding]

    def outputs(self, inputs: Tensor) -> Tensor:
        biases = self._bias.value if self._bias else [None] * self._models
        return _joined(
            [
                functional.conv2d(_channels_last(own), weight, bias, self._stride, self._padding)
                for own, weight, bias in zip(
                    self._by_model(inputs), self._weight.value, biases, strict=True
                )
            ]
        )

    def input_gradient(self, inputs: Tensor, gradient: Tensor) -> Tensor:
        geometry = (self._stride, self._padding, (1, 1), False, (0, 0), 1)
        return _joined(
            [
                torch.ops.aten.convolution_backward(
                    _channels_last(back), own, weight, None, *geometry, (True, False, False)
                )[0]
                for back, own, weight in zip(
                    self._by_model(gradient),
                    self._by_model(inputs),
                    self._weight.value,
                    strict=True,
                )
            ]
        )

    def note(self, inputs: Tensor, gradient: Tensor) -> None:
        images = inputs.permute(0, 2, 3, 1)
        if any(self._padding):
            down, across = self._padding
            images = functional.pad(images, (0, 0, across, across, down, down))
        for axis in (0, 1):
            images = images.unfold(1 + axis, self._kernel[axis], self._stride[axis])
        patches = images.permute(0, 1, 2, 4, 5, 3).flatten(3).flatten(1, 2)
        self._note_product(
            self._by_model(patches),
            self._by_model(gradient.flatten(2).mT),
            self._weight.gradient.permute(0, 1, 3, 4, 2).flatten(2),
        )


class GroupNorm(Layer):
    """The normalisation runs under autograd; this layer's own part is the scale and shift."""

    def __init__(self, original: nn.GroupNorm, weight: Stacked, bias: Stacked | None) -> None:
        super().__init__(original, weight, bias)
        self._groups, self._eps = original.num_groups, original.eps

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(functional.group_norm(inputs, self._groups, eps=self._eps))

    def outputs(self, inputs: Tensor) -> Tensor:
        outputs = inputs * self._spread(self._weight.value, inputs)
        return outputs.add_(self._spread(self._bias.value, inputs)) if self._bias else outputs

    def input_gradient(self, inputs: Tensor, gradient: Tensor) -> Tensor:
        return gradient * self._spread(self._weight.value, inputs)

    def note(self, inputs: Tensor, gradient: Tensor) -> None:
        self._kept = [
            self._by_model(each.reshape(*each.shape[:2], -1).sum(dim=2))
            for each in ([inputs * gradient, gradient] if self._bias else [inputs * gradient])
        ]
        self.squared_norms = _squares(torch.cat(self._kept, dim=2))

    def accumulate(self, factors: Tensor) -> None:
        for parameter, gradients in zip(
            filter(None, (self._weight, self._bias)), self._kept, strict=True
        ):
            _add_weighted(parameter.gradient, factors, gradients)

    def _spread(self, values: Tensor, like: Tensor) -> Tensor:
        """From (models, channels) to a shape that broadcasts over `like`."""
        rows = values.repeat_interleave(len(like) // self._models, dim=0)
        return rows.view(*rows.shape, *[1] * (like.ndim - 2))


def _squares(tensor: Tensor) -> Tensor:
    return torch.linalg.vector_norm(tensor.flatten(2), dim=2).square_()


def _add_weighted(target: Tensor, factors: Tensor, gradients: Tensor) -> None:
    target.view(len(target), 1, -1).baddbmm_(factors.unsqueeze(1), gradients.flatten(2))


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
