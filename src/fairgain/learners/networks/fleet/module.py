"""The fleet as a LightningModule."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.learners.networks.fleet.batches import DeviceBatches, HostBatches
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.lightning import LightningEngine
from fairgain.learners.networks.noise import noise_for
from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.regulariser.forms import FORMS
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams


class FleetModule(LightningEngine):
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
        self.batches = (
            HostBatches(setup.schedule, shares, streams)
            if setup.device.type == "cpu"
            else DeviceBatches(setup.schedule, shares, streams, setup.device)
        )
        self._stack = Stack(networks, setup.device)
        regulariser = None
        if form := FORMS.get(setup.settings.method):
            weights = self._stack.unflatten(self._stack.weights)
            regulariser = form(networks[0], weights, setup, streams, self._tracer)
        self.noise = noise_for(streams, setup.device)
        self.step = Step(self._stack, setup, self.noise, self._rule, self._tracer, regulariser)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.step.optimizer

    def train_dataloader(self) -> Iterator[int]:
        yield from range(self._schedule.epochs)

    def training_step(self, epoch: int) -> None:
        if self._tracer:
            self._tracer.start_epoch()
        for rows, weights in self.batches.epoch():
            self.step(rows, weights)
        self._observe(epoch + 1)

    def networks(self) -> list[nn.Module]:
        return self._stack.networks()
