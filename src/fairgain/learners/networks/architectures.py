"""The networks, as plain torch modules that both engines start from."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}
_NORM_GROUPS = 32  # As Opacus's ModuleValidator replaces BatchNorm.


class Standardise(nn.Module):
    """From stored pixels to channels with mean 0 and deviation 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(-1, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.deviation


def fully_connected(widths: Sequence[int], activation: str) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), _ACTIVATIONS[activation]()]
    return nn.Sequential(*layers[:-1])


def convnet(
    inputs: int, kernel: int, channels: int, widths: Sequence[int], activation: str
) -> nn.Sequential:
    """The paper's table 4. Pooling before a monotone activation is the same function, and
    leaves a quarter of the values to activate."""
    layers: list[nn.Module] = []
    for before in (inputs, channels):
        layers += [nn.Conv2d(before, channels, kernel), nn.MaxPool2d(2), _ACTIVATIONS[activation]()]
    return nn.Sequential(*layers, *fully_connected(widths, activation))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.branch = nn.Sequential(
            *_normed(inputs, outputs, 3, stride), nn.ReLU(), *_normed(outputs, outputs, 3, 1)
        )
        self.shortcut = nn.Sequential(*(_normed(inputs, outputs, 1, 2) if stride > 1 else ()))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.relu(self.branch(inputs) + self.shortcut(inputs))


def resnet18(inputs: int, classes: int) -> nn.Sequential:
    """He et al. 2016, with GroupNorm: BatchNorm would mix the examples of a batch."""
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    return nn.Sequential(
        *_normed(inputs, 64, 7, 2),
        nn.MaxPool2d(3, stride=2, padding=1),
        nn.ReLU(),
        *(Residual(before, after) for before, after in pairwise(widths)),
        nn.AdaptiveAvgPool2d(1),
        *fully_connected([512, classes], "relu"),
    )


def _normed(inputs: int, outputs: int, kernel: int, stride: int) -> tuple[nn.Module, nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return convolution, nn.GroupNorm(_NORM_GROUPS, outputs)
