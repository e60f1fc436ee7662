"""Several networks of one architecture, as two flat buffers and one network of stacked layers."""

import copy
from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from fairgain.learners.networks.fleet.layers import Conv2d, GroupNorm, Layer, Linear, Stacked
from fairgain.learners.networks.fleet.products import FEWEST_COLUMNS

LAYERS: dict[type, type[Layer]] = {nn.Linear: Linear, nn.Conv2d: Conv2d, nn.GroupNorm: GroupNorm}
_ALIGNMENT = 16
"""Each parameter starts on a cache line. The gaps are never read."""


class Stack:
    def __init__(self, networks: Sequence[nn.Module], device: torch.device) -> None:
        self._networks = list(networks)
        parameters = list(networks[0].parameters())
        self._shapes = [parameter.shape for parameter in parameters]
        sizes = (-(-shape.numel() // _ALIGNMENT) * _ALIGNMENT for shape in self._shapes)
        self._starts = [0, *accumulate(sizes)]
        self.weights = parameters[0].new_zeros(len(networks), self._starts[-1], device=device)
        """A row for each model, like `gradients`."""
        self.gradients = torch.zeros_like(self.weights)
        values = self.unflatten(self.weights)
        for model, network in enumerate(networks):
            for value, parameter in zip(values, network.parameters(), strict=True):
                value[model] = parameter.detach()

        stacked = map(Stacked, values, self.unflatten(self.gradients))
        of = dict(zip(map(id, parameters), stacked, strict=True))
        layers = {
            id(module): LAYERS[type(module)](module, of[id(module.weight)], of.get(id(module.bias)))
            for module in networks[0].modules()
            if type(module) in LAYERS and module.weight is not None
        }
        self._layers = list(layers.values())
        # The copy takes whatever its memo holds for an object in that object's place.
        self.network = copy.deepcopy(networks[0], layers).to(device)
        for module in self.network.modules():
            if type(module) is nn.Sequential:  # Nothing else reads the output of such a layer.
                for index, (before, after) in enumerate(pairwise(list(module)), 1):
                    if isinstance(before, Layer) and type(after) is nn.ReLU:
                        module[index] = nn.ReLU(inplace=True)

    def norms(self) -> Tensor:
        """After a backward pass: each example's gradient norm, of shape (models, batch)."""
        parts = [each.squared_norms() for layer in self._layers for each in layer.noted]
        return torch.stack(parts).sum(dim=0).sqrt_()

    def accumulate(self, factors: Tensor) -> None:
        """Add the examples' gradients, each times its factor, to `gradients`, and forget them."""
        for layer in self._layers:
            while layer.noted:
                layer.noted.pop().accumulate(factors)

    def forget(self) -> None:
        for layer in self._layers:
            layer.noted.clear()

    def unflatten(self, buffer: Tensor) -> list[Tensor]:
        """Views of shape (models, ...), one for each parameter of the network."""
        views = []
        for start, shape in zip(self._starts, self._shapes, strict=False):
            flat = buffer[:, start : start + shape.numel()]
            if len(shape) == 4:  # Channels-last.
                stored = (shape[0], shape[2], shape[3], shape[1])
                views.append(flat.unflatten(1, stored).permute(0, 1, 4, 2, 3))
            elif len(shape) == 2 and shape[0] >= FEWEST_COLUMNS:
                # Transposed, so that products can skip the inputs' zeros.
                views.append(flat.unflatten(1, shape[::-1]).mT)
            else:
                views.append(flat.unflatten(1, shape))
        return views

    def networks(self) -> list[nn.Module]:
        """The networks that were stacked, now holding the current weights."""
        values = self.unflatten(self.weights)
        for model, network in enumerate(self._networks):
            for value, parameter in zip(values, network.parameters(), strict=True):
                parameter.detach().copy_(value[model])
        return self._networks
