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
from torch.nn.grad import conv2d_input

from fairgain.learners.networks.fleet.gradients import Factored, Gradients, Whole, of_product
from fairgain.learners.networks.fleet.products import product
from fairgain.learners.networks.fleet.taps import Taps, taps_pay


@dataclass(frozen=True)
class Stacked:
    """One parameter of every model, as views of shape (models, ...) into the flat buffers."""

    value: Tensor
    gradient: Tensor


class Layer(nn.Module):
    def __init__(self, original: Any, weight: Stacked, bias: Stacked | None) -> None:
        super().__init__()
        self._weight, self._bias, self._models = weight, bias, len(weight.value)
        # Makes autograd come back to a first layer, whose input needs no gradient.
        self._anchor = weight.value.new_empty(0, requires_grad=True)
        self.noted: list[Gradients] = []
        """After a backward pass: the examples' gradients of this layer's parameters."""

    def forward(self, inputs: Tensor) -> Tensor:
        return _Noted.apply(self, self._anchor, inputs)

    @abstractmethod
    def outputs(self, inputs: Tensor) -> Tensor:
        """A new tensor, not a view: the next operation may work in place."""

    @abstractmethod
    def backward(self, inputs: Tensor, gradient: Tensor, needed: bool) -> Tensor | None:
        """Add to `noted`, and return the gradient at the input if it is needed."""

    def _by_model(self, tensor: Tensor) -> Tensor:
        return tensor.unflatten(0, (self._models, -1))

    def _note_bias(self, gradient: Tensor) -> None:
        """From the gradient at the output, of shape (models, batch, positions, outputs)."""
        if self._bias:
            summed = gradient[:, :, 0] if gradient.shape[2] == 1 else gradient.sum(dim=2)
            self.noted.append(Whole(summed, self._bias.gradient))


class _Noted(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, layer: Layer, anchor: Tensor, inputs: Tensor) -> Tensor:
        context.layer = layer
        context.save_for_backward(inputs)
        return layer.outputs(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor | None]:
        needed = context.needs_input_grad[2]
        return None, None, context.layer.backward(*context.saved_tensors, gradient, needed)


class Linear(Layer):
    def outputs(self, inputs: Tensor) -> Tensor:
        weight = self._weight.value
        outputs = inputs.new_empty(*inputs.shape[:-1], weight.shape[1])
        bias = self._bias.value if self._bias else None
        product(self._rows(inputs), weight.mT, self._rows(outputs), bias)
        return outputs

    def backward(self, inputs: Tensor, gradient: Tensor, needed: bool) -> Tensor | None:
        rows = self._rows(gradient)
        if inputs.ndim == 2:
            bias = self._bias.gradient if self._bias else None
            self.noted.append(Factored(self._rows(inputs), rows, self._weight.gradient, bias))
        else:
            patches, back = (self._by_model(each.flatten(1, -2)) for each in (inputs, gradient))
            self.noted.append(of_product(patches, back, self._weight.gradient))
            self._note_bias(back)
        return product(rows, self._weight.value).view(inputs.shape) if needed else None

    def _rows(self, tensor: Tensor) -> Tensor:
        return tensor.reshape(self._models, -1, tensor.shape[-1])


class Conv2d(Layer):
    """Weights and images are channels-last in memory, so patches copy in long runs."""

    def __init__(self, original: nn.Conv2d, weight: Stacked, bias: Stacked | None) -> None:
        super().__init__(original, weight, bias)
        self._kernel, self._stride = original.kernel_size, original.stride
        self._padding = [int(side) for side in original.padding]

    @property
    def _grouped(self) -> bool:
        """Whether the models are the groups of one convolution. A CPU is faster one by one."""
        return self._models > 1 and not self._weight.value.is_cpu

    def outputs(self, inputs: Tensor) -> Tensor:
        if self._grouped:
            weight = self._weight.value.flatten(0, 1)
            bias = self._bias.value.flatten() if self._bias else None
            images = self._side_by_side(inputs)
            return self._apart(
                functional.conv2d(
                    images, weight, bias, self._stride, self._padding, 1, self._models
                )
            )
        biases = self._bias.value if self._bias else [None] * self._models
        models = zip(self._by_model(inputs), self._weight.value, biases, strict=True)
        return _joined(
            [
                functional.conv2d(_channels_last(own), weight, bias, self._stride, self._padding)
                for own, weight, bias in models
            ]
        )

    def backward(self, inputs: Tensor, gradient: Tensor, needed: bool) -> Tensor | None:
        back = self._by_model(gradient.flatten(2).mT)
        target = self._weight.gradient.permute(0, 1, 3, 4, 2)
        self._note_bias(back)
        if self._models == 1 and self._stride == (1, 1) and taps_pay(inputs, gradient):
            taps = Taps(gradient, self._kernel, self._padding)
            by_tap = target.flatten(2, 3).transpose(1, 2)
            self.noted.append(Whole(taps.weight_gradients(inputs)[None], by_tap))
            return taps.input_gradient(self._weight.value[0]) if needed else None
        self.noted.append(
            of_product(self._by_model(self._patches(inputs)), back, target.flatten(2))
        )
        return self._input_gradient(inputs, gradient) if needed else None

    def _side_by_side(self, images: Tensor) -> Tensor:
        """From (models · batch, channels, ...) to (batch, models · channels, ...)."""
        return self._by_model(images).transpose(0, 1).flatten(1, 2)

    def _apart(self, images: Tensor) -> Tensor:
        joined = images.unflatten(1, (self._models, -1)).transpose(0, 1).flatten(0, 1)
        return joined.clone(memory_format=torch.channels_last)

    def _patches(self, inputs: Tensor) -> Tensor:
        images = inputs.permute(0, 2, 3, 1)
        if any(self._padding):
            down, across = self._padding
            images = functional.pad(images, (0, 0, across, across, down, down))
        for axis in (0, 1):
            images = images.unfold(1 + axis, self._kernel[axis], self._stride[axis])
        if inputs.shape[1] * self._kernel[1] < images.shape[2]:  # Image rows are the longer runs.
            return images.permute(0, 4, 5, 3, 1, 2).flatten(4).flatten(1, 3).mT
        return images.permute(0, 1, 2, 4, 5, 3).flatten(3).flatten(1, 2)

    def _input_gradient(self, inputs: Tensor, gradient: Tensor) -> Tensor:
        if self._grouped:
            shape = (len(inputs) // self._models, self._models * inputs.shape[1], *inputs.shape[2:])
            weight, back = self._weight.value.flatten(0, 1), self._side_by_side(gradient)
            return self._apart(
                conv2d_input(shape, weight, back, self._stride, self._padding, 1, self._models)
            )
        geometry = (self._stride, self._padding, (1, 1), False, (0, 0), 1)
        models = zip(
            self._by_model(gradient), self._by_model(inputs), self._weight.value, strict=True
        )
        return _joined(
            [
                torch.ops.aten.convolution_backward(
                    _channels_last(back), own, weight, None, *geometry, (True, False, False)
                )[0]
                for back, own, weight in models
            ]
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

    def backward(self, inputs: Tensor, gradient: Tensor, needed: bool) -> Tensor | None:
        scaled, back = (
            self._by_model(each.reshape(*each.shape[:2], -1).mT)
            for each in (inputs * gradient, gradient)
        )
        self.noted.append(Whole(scaled.sum(dim=2), self._weight.gradient))
        self._note_bias(back)
        return gradient * self._spread(self._weight.value, inputs) if needed else None

    def _spread(self, values: Tensor, like: Tensor) -> Tensor:
        """From (models, channels) to a shape that broadcasts over `like`."""
        rows = values.repeat_interleave(len(like) // self._models, dim=0)
        return rows.view(*rows.shape, *[1] * (like.ndim - 2))


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def _joined(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
