"""The fleet as a LightningModule."""

from collections.abc import Iterator, Sequence

import numpy as np
import pytorch_lightning as pl
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairgain.learners.networks.fleet.noise import noise_for
from fairgain.learners.networks.fleet.stack import Stack
from fairgain.learners.networks.fleet.step import Step
from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.regulariser.forms import FORMS
from fairgain.learners.networks.rules import Groups, rule_for
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams
from fairgain.learners.networks.tracing import Tracer
from fairgain.privacy.dpsgd import Schedule

Epoch = tuple[Tensor, Tensor, list[int]]
"""Rows and their weights, of shape (steps, models, batch), and each step's longest batch."""


class FleetModule(pl.LightningModule):
    """A Lightning batch is a whole epoch here: Lightning's own work for a batch takes longer
    than a small model's step."""

    def __init__(
        self,
        networks: Sequence[nn.Module],
        settings: DPSGD,
        schedule: Schedule,
        records: tuple[Tensor, Tensor],
        shares: NDArray[np.float32],
        streams: Sequence[Streams],
        chunk: int,
        groups: Groups | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self._features, self._labels = records
        self._schedule, self._shares, self._streams = schedule, shares, streams
        self.observers, self._done = observers, 0
        device = self._features.device
        self._stack = Stack(networks, device)
        self.tracer = Tracer(groups, settings.clip, len(networks)) if groups else None
        groups = groups or Groups(torch.zeros_like(self._labels), 1)
        noise, rule = (
            noise_for(streams, device),
            rule_for(settings, schedule.divisor, streams, groups),
        )
        regulariser = None
        if form := FORMS.get(settings.method):
            weights = self._stack.unflatten(self._stack.weights)
            shared = (settings, schedule.divisor, records, groups, streams, chunk, self.tracer)
            regulariser = form(networks[0], weights, *shared)
        self._step = Step(
            self._stack, settings, schedule.divisor, noise, chunk, rule, self.tracer, regulariser
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._step.optimizer

    def train_dataloader(self) -> Iterator[Epoch]:
        for _ in range(self._schedule.epochs):
            yield self._padded_epoch()

    def on_train_start(self) -> None:
        self._observe()

    def training_step(self, epoch: Epoch) -> None:
        if self.tracer:
            self.tracer.start_epoch()
        for rows, weights, longest in zip(*epoch, strict=True):
            self._step(self._features, self._labels, rows[:, :longest], weights[:, :longest])
        self._done += 1
        self._observe()

    def networks(self) -> list[nn.Module]:
        return self._stack.networks()

    def _observe(self) -> None:
        for observer in self.observers:
            observer.after_epoch(self._done, self.networks())

    def _padded_epoch(self) -> Epoch:
        """Padding is row 0, of the base set, so a non-member's record is never even read."""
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
