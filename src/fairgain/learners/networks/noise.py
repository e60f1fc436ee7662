"""Gaussian noise for each model of a stack."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from fairgain.learners.networks.draws import Draws
from fairgain.learners.networks.gaussian import LANES, fill_normal
from fairgain.learners.networks.streams import Streams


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
    def __init__(self, streams: Sequence[Streams], device: torch.device) -> None:
        self.draws = Draws(streams, "noise", device)

    def fill(self, buffer: Tensor, deviation: float) -> None:
        torch.mul(self.draws.normal(buffer.shape[1]), deviation, out=buffer)


def noise_for(streams: Sequence[Streams], device: torch.device) -> Noise:
    return HostNoise(streams) if device.type == "cpu" else DeviceNoise(streams, device)
