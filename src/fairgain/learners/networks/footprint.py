"""What a network costs for one example, from which the engines size their chunks."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

_CHUNK_VALUES = 2**27


@dataclass(frozen=True)
class Product:
    """A layer that multiplies `inputs` values into `outputs` values at each position."""

    positions: int
    inputs: int
    outputs: int

    @property
    def keeps_gradients(self) -> bool:
        """Whether per-example gradients are cheaper than Gram matrices as a way to their norms.

        Writing a gradient and reading it twice takes about as long as ten multiplications.
        """
        return self.positions**2 * (self.inputs + self.outputs) > 10 * self.inputs * self.outputs


@dataclass(frozen=True)
class Footprint:
    """Counts of float values."""

    weights: int
    activations: int
    products: tuple[Product, ...]

    @property
    def multiplications(self) -> int:
        return sum(each.positions * each.inputs * each.outputs for each in self.products)

    def fleet_chunk(self, models: int) -> int:
        """The fleet holds activations, their gradients, patches and per-example gradients."""
        example = 2 * self.activations + sum(
            each.inputs * (each.positions + each.keeps_gradients * each.outputs)
            for each in self.products
        )
        return max(_CHUNK_VALUES // (models * example), 1)

    def opacus_chunk(self) -> int:
        """Opacus builds the per-example gradients of one layer at a time, and copies them."""
        widest = max((p.inputs * (p.positions + p.outputs) for p in self.products), default=0)
        return max(_CHUNK_VALUES // (3 * (self.activations + widest)), 1)


def measure_footprint(build: Callable[[], nn.Module], shape: tuple[int, ...]) -> Footprint:
    activations, products = [], []

    def record(module: nn.Module, _: object, output: object) -> None:
        if isinstance(output, Tensor) and not list(module.children()):
            activations.append(output.numel())
            if isinstance(module, nn.Linear | nn.Conv2d):
                outputs, inputs = module.weight.flatten(1).shape
                products.append(Product(output.numel() // outputs, inputs, outputs))

    with torch.random.fork_rng(devices=[]), torch.no_grad():
        network = build().eval()
        for module in network.modules():
            module.register_forward_hook(record)
        network(torch.zeros(1, *shape))
    weights = sum(parameter.numel() for parameter in network.parameters())
    return Footprint(weights, sum(activations), tuple(products))
