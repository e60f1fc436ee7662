"""Gaussian noise for each model of a stack, from that model's own stream."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from fairgain.learners.networks.fleet.gaussian import LANES, fill_normal
from fairgain.learners.networks.streams import Streams

_VALUES_AHEAD = 2**19


class Noise(Protocol):
    def fill(self, buffer: Tensor, deviation: float) -> None:
        """Overwrite a buffer of shape (models, an even number of values)."""


class HostNoise:
    """Vectorised from the bits on, and several times faster than torch's draws."""

    def __init__(self, streams: Sequence[Streams]) -> None:
        words = [stream.noise.generate_state(4 * LANES, np.uint64) for stream in streams]
        self.states = np.stack(words, dtype=np.uint64).reshape(len(streams), 4, LANES)

    def fill(self, buffer: Tensor, deviation: float) -> None:
        fill_normal(self.states, deviation, buffer.numpy())


class DeviceNoise:
    """Small models' noise is drawn for many steps at once: each draw is a kernel launch."""

    def __init__(self, streams: Sequence[Streams], device: torch.device) -> None:
        self._generators = [stream.noise_generator(device) for stream in streams]
        self._ahead: list[Tensor] = []

    def fill(self, buffer: Tensor, deviation: float) -> None:
        if not self._ahead:
            models, values = buffer.shape
            draws = buffer.new_empty(models, max(_VALUES_AHEAD // values, 1), values)
            for own, generator in zip(draws, self._generators, strict=True):
                own.normal_(generator=generator)
            self._ahead = list(draws.unbind(1))
        torch.mul(self._ahead.pop(), deviation, out=buffer)


def noise_for(streams: Sequence[Streams], device: torch.device) -> Noise:
    return HostNoise(streams) if device.type == "cpu" else DeviceNoise(streams, device)
