"""The fleet as a LightningModule."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.fleet.noise import noise_for
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.regulariser.forms import FORMS
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams

Epoch = tuple[Tensor, Tensor, list[int]]
"""Rows and their weights, of shape (steps, models, batch), and each step's longest batch."""


class FleetModule(Engine):
    """A Lightning batch is a whole epoch here: Lightning's own work for a batch takes longer
    than a small model's step."""

    def __init__(
        self,
        networks: Sequence[nn.Module],
        setup: Setup,
        shares: NDArray[np.float32],
        streams: Sequence[Streams],
        observers: Sequence[Observer] = (),
    ) -> None:
        super().__init__(setup, streams, observers)
        self._shares, self._streams, self._done = shares, streams, 0
        self._stack = Stack(networks, setup.device)
        regulariser = None
        if form := FORMS.get(setup.settings.method):
            weights = self._stack.unflatten(self._stack.weights)
            regulariser = form(networks[0], weights, setup, streams, self._tracer)
        noise = noise_for(streams, setup.device)
        self._step = Step(self._stack, setup, noise, self._rule, self._tracer, regulariser)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._step.optimizer

    def train_dataloader(self) -> Iterator[Epoch]:
        for _ in range(self._schedule.epochs):
            yield self._padded_epoch()

    def training_step(self, epoch: Epoch) -> None:
        if self._tracer:
            self._tracer.start_epoch()
        for rows, weights, longest in zip(*epoch, strict=True):
            self._step(rows[:, :longest], weights[:, :longest])
        self._done += 1
        self._observe(self._done)

    def networks(self) -> list[nn.Module]:
        return self._stack.networks()

    def _padded_epoch(self) -> Epoch:
        """Padding is row 0, at a weight of 0."""
        steps = self._schedule.steps_per_epoch
        draws = [
            streams.epoch(self._schedule, shares > 0)
            for streams, shares in zip(self._streams, self._shares, strict=True)
        ]
        sizes = np.stack([np.bincount(step, minlength=steps) for step, _ in draws], axis=1)
        present = np.arange(sizes.max()) < sizes[:, :, None]
        rows = np.zeros(present.shape, dtype=np.int64)
        for model, (_, row) in enumerate(draws):
            rows[:, model][present[:, model]] = row
        weights = present * self._shares[np.arange(len(draws))[:, None], rows]
        return torch.from_numpy(rows), torch.from_numpy(weights), sizes.max(axis=1).tolist()
