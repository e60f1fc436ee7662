"""Layers that run a stack of models, on tensors of shape (models, batch, ...).

There is no autograd. A layer keeps what it saw on the way forward and back, which is enough for
both the per-example norms and the clipped sum, so that one backward pass serves both.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor


@dataclass(frozen=True)
class Stacked:
    """One parameter of every model, as views of shape (models, ...) into the flat buffers."""

    value: Tensor
    gradient: Tensor


class Layer(Protocol):
    def forward(self, inputs: Tensor) -> Tensor: ...

    def backward(self, gradient: Tensor) -> Tensor:
        """From the loss gradient at the output to that at the input. May overwrite the first."""


@runtime_checkable
class Trainable(Protocol):
    def squared_norms(self) -> Tensor:
        """Each example's squared gradient norm in this layer, of shape (models, batch)."""

    def accumulate(self, factors: Tensor) -> None:
        """Add the examples' gradients, each times its factor, to the gradient buffer."""


class Linear:
    def __init__(self, weight: Stacked, bias: Stacked, *, first: bool) -> None:
        self._weight, self._bias, self._first = weight, bias, first

    def forward(self, inputs: Tensor) -> Tensor:
        self._inputs = inputs
        return torch.bmm(inputs, self._weight.value.mT).add_(self._bias.value.unsqueeze(1))

    def backward(self, gradient: Tensor) -> Tensor:
        self._gradient = gradient
        return gradient if self._first else torch.bmm(gradient, self._weight.value)

    def squared_norms(self) -> Tensor:
        # An example's weight gradient is an outer product (Goodfellow 2015); the 1 is the bias.
        inputs = torch.linalg.vector_norm(self._inputs, dim=2).square_().add_(1)
        return inputs.mul_(torch.linalg.vector_norm(self._gradient, dim=2).square_())

    def accumulate(self, factors: Tensor) -> None:
        scaled = self._gradient.mul_(factors.unsqueeze(2))
        self._weight.gradient.baddbmm_(scaled.mT, self._inputs)
        self._bias.gradient.add_(scaled.sum(dim=1))


class ReLU:
    def forward(self, inputs: Tensor) -> Tensor:
        self._outputs = inputs.relu_()
        return self._outputs

    def backward(self, gradient: Tensor) -> Tensor:
        return torch.ops.aten.threshold_backward(gradient, self._outputs, 0, grad_input=gradient)


class Tanh:
    def forward(self, inputs: Tensor) -> Tensor:
        self._outputs = inputs.tanh_()
        return self._outputs

    def backward(self, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(gradient, self._outputs, grad_input=gradient)
