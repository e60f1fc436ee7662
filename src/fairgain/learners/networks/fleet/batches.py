"""Poisson batches for a stack of models, padded to one length with rows of weight 0."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fairgain.learners.networks.draws import Draws
from fairgain.learners.networks.streams import Streams
from fairgain.privacy.dpsgd import Schedule

Batch = tuple[Tensor, Tensor]
"""Rows and their weights, of shape (models, batch)."""
_STEPS_AT_ONCE, _DEVIATIONS = 32, 5


class HostBatches:
    def __init__(
        self, schedule: Schedule, shares: NDArray[np.float32], streams: Sequence[Streams]
    ) -> None:
        self._schedule, self._shares, self._streams = schedule, shares, streams

    def epoch(self) -> Iterator[Batch]:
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
        for own, weight, longest in zip(rows, weights, sizes.max(axis=1), strict=True):
            yield torch.from_numpy(own[:, :longest]), torch.from_numpy(weight[:, :longest])


class DeviceBatches:
    """Drawn on the device, by geometric gaps between the rows. The host waits for it only once
    in many steps, to learn the longest batch: no batch is ever cut short."""

    def __init__(
        self,
        schedule: Schedule,
        shares: NDArray[np.float32],
        streams: Sequence[Streams],
        device: torch.device,
    ) -> None:
        self._schedule, self._draws = schedule, Draws(streams, "batches", device)
        # The last column stands for all that lies beyond the rows.
        self._shares = torch.as_tensor(np.pad(shares, ((0, 0), (0, 1))), device=device)

    def epoch(self) -> Iterator[Batch]:
        steps = self._schedule.steps_per_epoch
        for start in range(0, steps, _STEPS_AT_ONCE):
            rows, weights = self._draw(min(_STEPS_AT_ONCE, steps - start))
            yield from zip(rows.unbind(1), weights.unbind(1), strict=True)

    def _draw(self, steps: int) -> Batch:
        end, rate = self._shares.shape[1] - 1, self._schedule.rate
        width = math.ceil(rate * end + _DEVIATIONS * (rate * end) ** 0.5) + 1
        hits = self._gaps(steps, width).cumsum(dim=2) - 1
        while hits[:, :, -1].min() < end:
            hits = torch.cat([hits, hits[:, :, -1:] + self._gaps(steps, width).cumsum(dim=2)], 2)
        hits = hits.clamp(max=end)
        weights = self._shares.gather(1, hits.flatten(1)).view(hits.shape)
        order = (weights == 0).byte().argsort(dim=2, stable=True)
        order = order[:, :, : int((weights > 0).sum(dim=2).max())]
        rows, weights = hits.gather(2, order), weights.gather(2, order)
        return rows * (weights > 0), weights

    def _gaps(self, steps: int, count: int) -> Tensor:
        rate = self._schedule.rate
        scale = 1 / math.log1p(-rate) if rate < 1 else 0
        return ((-self._draws.uniform(steps, count)).log1p() * scale).clamp(max=2**40).long() + 1
