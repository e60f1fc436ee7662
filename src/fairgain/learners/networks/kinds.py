"""The built-in networks and their settings."""

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairgain.learners.networks.learner import Network

if TYPE_CHECKING:
    from torch import nn

_NEEDS_IMAGES = "it needs images, and this is a table"


class FullyConnected(Network):
    layers: int = Field(5, ge=1)
    """The output layer counts, so 1 is a linear model."""
    units: int = Field(500, ge=1)
    activation: Literal["relu", "tanh"] = "relu"

    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from fairgain.learners.networks.architectures import fully_connected

        widths = [math.prod(shape), *[self.units] * (self.layers - 1), classes]
        return fully_connected(widths, self.activation)


class ConvNet(Network):
    kernel: int = Field(5, ge=1)
    channels: int = Field(64, ge=1)
    units: int = Field(512, ge=1)
    activation: Literal["relu", "tanh"] = "relu"

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        if len(shape) != 3:
            return _NEEDS_IMAGES
        if self._pooled(min(shape[1:])) < 1:
            return f"it needs images of at least {3 * self.kernel + 1} pixels a side"
        return None

    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from fairgain.learners.networks.architectures import convnet

        widths = [self.channels * math.prod(map(self._pooled, shape[1:])), self.units, classes]
        return convnet(shape[0], self.kernel, self.channels, widths, self.activation)

    def _pooled(self, side: int) -> int:
        return ((side - self.kernel + 1) // 2 - self.kernel + 1) // 2


class ResNet18(Network):
    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        return None if len(shape) == 3 else _NEEDS_IMAGES

    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from fairgain.learners.networks.architectures import resnet18

        return resnet18(shape[0], classes)
