"""What a network costs for one example, from which the engines size their chunks."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

_COPIES = 5
"""Of each weight: the network's, the stack's, the gradient and Adam's two moments."""


@dataclass(frozen=True)
class _Budget:
    values: int
    """Floats for a chunk, and as many again for the weights."""
    cached: int
    """Floats that the processor's cache holds."""
    multiplications: int
    """For one example of every model: beyond this, more models in a stack gain nothing."""
    fleet_sizes: tuple[int, ...]


_BUDGETS = {
    "cpu": _Budget(2**26, 3 * 2**22, 500_000, (1, 4, 10, 20)),
    "cuda": _Budget(2**30, 2**30, 50_000_000, (1, 10, 50, 250)),
}


@dataclass(frozen=True)
class Product:
    """A layer that multiplies `inputs` values into `outputs` values at each position."""

    positions: int
    inputs: int
    outputs: int

    @property
    def multiplications(self) -> int:
        return self.positions * self.inputs * self.outputs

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
    reuses_layers: bool

    @property
    def multiplications(self) -> int:
        return sum(each.multiplications for each in self.products)

    def fleet_size(self, device_type: str) -> int:
        """How many models to stack. It is part of a shard's key, so it ignores the real memory."""
        budget = _BUDGETS[device_type]
        fitting = min(
            budget.multiplications // max(self.multiplications, 1),
            budget.values // (_COPIES * self.weights),
        )
        return max(size for size in budget.fleet_sizes if size <= max(fitting, 1))

    def large_stack_size(self) -> int:
        """How many to stack on a GPU of a network whose shards hold one model."""
        return 8 if 8 * _COPIES * self.weights <= _BUDGETS["cuda"].values else 1

    def chunk(self, engine: str, models: int, device_type: str) -> int:
        """How many examples of each model to take through the network at once."""
        budget = _BUDGETS[device_type]
        if engine == "opacus":  # It builds one layer's per-example gradients at a time, twice.
            widest = max((p.inputs * (p.positions + p.outputs) for p in self.products), default=0)
            return max(budget.values // (3 * (self.activations + widest)), 1)
        # The fleet holds activations, their gradients, patches and per-example gradients.
        example = 2 * self.activations + sum(
            each.inputs * (each.positions + each.keeps_gradients * each.outputs)
            for each in self.products
        )
        # A chunk should stay in cache, unless reading the weights for it would then dominate.
        values = min(max(budget.cached, _COPIES * models * self.weights), budget.values)
        return max(values // (models * example), 1)


def measure_footprint(build: Callable[[], nn.Module], shape: tuple[int, ...]) -> Footprint:
    activations: list[int] = []
    products: list[Product] = []
    used: list[int] = []

    def record(module: nn.Module, _: object, output: object) -> None:
        if isinstance(output, Tensor) and not list(module.children()):
            used.extend(map(id, module.parameters()))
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
    return Footprint(weights, sum(activations), tuple(products), len(set(used)) < len(used))
