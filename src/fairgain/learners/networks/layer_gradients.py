"""Each record's gradient in each layer of a plain network, made small by random projections."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

_WIDEST_INPUT, _WIDEST_OUTPUT = 128, 16
"""A wider side of a layer is projected to this."""
_WIDEST_SHARED = 64
"""The same for an input with several positions, whose gradients are held whole."""


@dataclass(frozen=True)
class Outer:
    """Gradients that are outer products, of shapes (records, inputs) and (records, outputs)."""

    inputs: Tensor
    outputs: Tensor

    @property
    def values(self) -> int:
        return self.inputs.numel() + self.outputs.numel()

    def squared_norms(self) -> Tensor:
        return self.inputs.square().sum(dim=1) * self.outputs.square().sum(dim=1)

    def moments(self, factors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the sums of GᵀG and GGᵀ, where each gradient G is first times its factor."""
        inputs = self.inputs * (factors * self.outputs.norm(dim=1))[:, None]
        outputs = self.outputs * (factors * self.inputs.norm(dim=1))[:, None]
        return inputs.T @ inputs, outputs.T @ outputs

    def leverage(self, of_inputs: "Whitening", of_outputs: "Whitening") -> Tensor:
        """Return the squared norms after whitening, of shape (records, ridges)."""
        return of_inputs.squared(self.inputs) * of_outputs.squared(self.outputs)


@dataclass(frozen=True)
class Whole:
    """Gradients of shape (records, outputs, inputs)."""

    gradients: Tensor

    @property
    def values(self) -> int:
        return self.gradients.numel()

    def squared_norms(self) -> Tensor:
        return self.gradients.square().sum(dim=(1, 2))

    def moments(self, factors: Tensor) -> tuple[Tensor, Tensor]:
        scaled = self.gradients * factors[:, None, None]
        inputs, outputs = scaled.flatten(0, 1), scaled.mT.flatten(0, 1)
        return inputs.T @ inputs, outputs.T @ outputs

    def leverage(self, of_inputs: "Whitening", of_outputs: "Whitening") -> Tensor:
        turned = (of_outputs.axes.T @ self.gradients @ of_inputs.axes).square()
        return ((turned @ of_inputs.scales) * of_outputs.scales).sum(dim=1)


Gradients = Outer | Whole


@dataclass(frozen=True)
class Whitening:
    """The inverse of a second moment, under several ridges."""

    axes: Tensor
    scales: Tensor
    """Of shape (axes, ridges)."""

    @classmethod
    def of(cls, moment: Tensor, ridges: tuple[float, ...]) -> "Whitening":
        """`ridges` are shares of the mean eigenvalue. The moment is scaled to a trace of 1."""
        moment = moment.double() / moment.trace().clamp(min=1e-30)
        sizes, axes = torch.linalg.eigh(moment)
        scales = 1 / (sizes[:, None].clamp(min=0) + sizes.new_tensor(ridges) / len(sizes))
        return cls(axes.float(), scales.float())

    def squared(self, vectors: Tensor) -> Tensor:
        return (vectors @ self.axes).square_() @ self.scales


def watched_layers(network: nn.Module, records: Tensor) -> list[nn.Module]:
    """Return the layers of a known kind that train, and take each record in a row of its own.

    A trial on one of the records and on two tells those from layers that all records share.
    """
    layers = [each for each in network.modules() if _is_watched(each)]
    for count in (1, 2):
        with _noting(layers) as calls:
            network(records[:count])
        others = {layer for layer, inputs, _ in calls if inputs.shape[:1] != (count,)}
        layers = [layer for layer, *_ in calls if layer not in others]
    return list(dict.fromkeys(layers))


@contextmanager
def _noting(layers: list[nn.Module]) -> Iterator[list[tuple[nn.Module, Tensor, Tensor]]]:
    """Yield a list that fills with the layer, the input and the output of each call."""
    calls: list[tuple[nn.Module, Tensor, Tensor]] = []

    def note(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        if output.requires_grad and inputs:
            calls.append((layer, inputs[0].detach(), output))
        return output.clone()  # The next layer may work in place.

    with ExitStack() as hooks, torch.enable_grad():
        for layer in dict.fromkeys(layers):
            hooks.enter_context(layer.register_forward_hook(note))
        yield calls


def layer_gradients(
    layers: list[nn.Module], run: Callable[[], Tensor]
) -> tuple[Tensor, list[Gradients]]:
    """Return the number that `run` gives for each record, and its gradients in those layers.

    Their norms are about the real ones.
    """
    with _noting(layers) as calls:
        values = run()
        total = values.sum()
    back = torch.autograd.grad(total, [output for *_, output in calls], materialize_grads=True)
    return values.detach(), [
        _gradients(layer, inputs, own) for (layer, inputs, _), own in zip(calls, back, strict=True)
    ]


def _is_watched(module: nn.Module) -> bool:
    """LoRA's adapters are linear layers."""
    if isinstance(module, nn.Conv2d) and (module.groups > 1 or isinstance(module.padding, str)):
        return False
    return isinstance(module, nn.Linear | nn.Conv2d | nn.Embedding) and module.weight.requires_grad


def _gradients(layer: nn.Module, inputs: Tensor, back: Tensor) -> Gradients:
    """Both sides are first brought to the shape (records, positions, width)."""
    records = len(inputs)
    if isinstance(layer, nn.Conv2d):
        back = _narrowed(back.flatten(2).mT, _WIDEST_OUTPUT)
        assert not isinstance(layer.padding, str)
        patches = functional.unfold(
            inputs, layer.kernel_size, layer.dilation, layer.padding, layer.stride
        )
        gradients = _narrowed(back.mT @ patches.mT, _WIDEST_SHARED)
        if layer.bias is not None:
            gradients = torch.cat([gradients, back.sum(dim=1)[:, :, None]], dim=2)
        return Whole(gradients)
    back = _narrowed(back.reshape(records, -1, back.shape[-1]), _WIDEST_OUTPUT)
    widest = _WIDEST_INPUT if back.shape[1] == 1 else _WIDEST_SHARED
    if isinstance(layer, nn.Embedding):
        inputs = _projection(layer.num_embeddings, widest, back.device)[inputs.reshape(records, -1)]
    else:
        inputs = _narrowed(inputs.reshape(records, -1, inputs.shape[-1]), widest)
        if layer.bias is not None:
            inputs = functional.pad(inputs, (0, 1), value=1)
    return Outer(inputs[:, 0], back[:, 0]) if back.shape[1] == 1 else Whole(back.mT @ inputs)


def _narrowed(vectors: Tensor, widest: int) -> Tensor:
    width = vectors.shape[-1]
    return vectors if width <= widest else vectors @ _projection(width, widest, vectors.device)


@lru_cache(maxsize=32)
def _projection(width: int, widest: int, device: torch.device) -> Tensor:
    """Return a matrix of shape (width, at most widest) that keeps norms on average."""
    if width <= widest:
        return torch.eye(width, device=device)
    drawn = torch.randn(width, widest, generator=torch.Generator().manual_seed(width))
    return (torch.linalg.qr(drawn).Q * math.sqrt(width / widest)).to(device)
