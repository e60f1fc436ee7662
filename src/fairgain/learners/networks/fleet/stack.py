"""Several networks of one architecture, as two flat buffers and a list of layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from fairgain.learners.networks.fleet.layers import Layer, Linear, ReLU, Stacked, Tanh, Trainable

_ACTIVATIONS: dict[type, type[Layer]] = {nn.ReLU: ReLU, nn.Tanh: Tanh}


class Stack:
    def __init__(self, networks: Sequence[nn.Module], device: torch.device) -> None:
        self._networks = list(networks)
        with torch.no_grad():
            rows = [parameters_to_vector(network.parameters()) for network in networks]
        self.weights = torch.stack(rows).to(device)
        """Of shape (models, parameters), like `gradients`."""
        self.gradients = torch.zeros_like(self.weights)
        self._taken = 0
        self._layers = [self._layer(module) for module in networks[0].children()]
        self.trainable = [layer for layer in self._layers if isinstance(layer, Trainable)]

    def forward(self, inputs: Tensor) -> Tensor:
        for layer in self._layers:
            inputs = layer.forward(inputs)
        return inputs

    def backward(self, gradient: Tensor) -> None:
        for layer in reversed(self._layers):
            gradient = layer.backward(gradient)

    def networks(self) -> list[nn.Module]:
        """The networks that were stacked, now holding the current weights."""
        for network, weights in zip(self._networks, self.weights.detach(), strict=True):
            vector_to_parameters(weights, network.parameters())
        return self._networks

    def _layer(self, module: nn.Module) -> Layer:
        if type(module) is nn.Linear:
            first = self._taken == 0
            return Linear(self._take(module.weight), self._take(module.bias), first=first)
        return _ACTIVATIONS[type(module)]()

    def _take(self, parameter: Tensor) -> Stacked:
        span = slice(self._taken, self._taken + parameter.numel())
        self._taken = span.stop
        buffers = (self.weights, self.gradients)
        return Stacked(*(flat[:, span].unflatten(1, parameter.shape) for flat in buffers))
