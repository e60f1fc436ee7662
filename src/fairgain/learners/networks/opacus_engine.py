"""The reference engine: Opacus's DP-SGD around one network."""

from collections.abc import Iterator

import numpy as np
import pytorch_lightning as pl
import torch
from numpy.typing import NDArray
from opacus.grad_sample import GradSampleModuleFastGradientClipping
from opacus.optimizers import DPOptimizerFastGradientClipping
from opacus.utils.fast_gradient_clipping_utils import DPLossFastGradientClipping
from torch import Tensor, nn

from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams
from fairgain.privacy.dpsgd import Schedule


class Weighted(GradSampleModuleFastGradientClipping):  # type: ignore[misc]
    """The weights come after clipping. On the loss, clipping would undo them."""

    weights: Tensor | float = 1.0

    def get_clipping_coef(self) -> Tensor:
        return super().get_clipping_coef() * self.weights


def with_norms(network: nn.Module, clip: float, *, ghost: bool) -> Weighted:
    """The network under Opacus's hooks, which work out each example's gradient norm.

    Ghost clipping is faster for linear layers, but cannot follow one that is used twice.
    """
    return Weighted(network, max_grad_norm=clip, use_ghost_clipping=ghost)


class OpacusModule(pl.LightningModule):
    """Opacus's parts are put together by hand: `make_private` would take the sampling rate and
    the divisor from a loader's length, and so from who is in."""

    def __init__(
        self,
        network: nn.Module,
        settings: DPSGD,
        schedule: Schedule,
        records: tuple[Tensor, Tensor],
        shares: NDArray[np.float32],
        streams: Streams,
        chunk: int,
        *,
        ghost: bool,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self._features, self._labels = records
        self._schedule, self._included, self._streams = schedule, shares > 0, streams
        self._chunk = chunk
        device = self._features.device
        self._shares = torch.as_tensor(shares, device=device)
        self.private = with_norms(network.to(device), settings.clip, ghost=ghost)
        self._optimizer = DPOptimizerFastGradientClipping(
            make_optimizer(network.parameters(), settings),
            noise_multiplier=settings.sigma,
            max_grad_norm=settings.clip,
            expected_batch_size=schedule.divisor,
            generator=streams.noise_generator(device),
        )
        # Gradients are clipped only if the loss comes from this criterion.
        self._criterion = DPLossFastGradientClipping(
            self.private, self._optimizer, nn.CrossEntropyLoss()
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._optimizer

    def train_dataloader(self) -> Iterator[Tensor]:
        for _ in range(self._schedule.epochs):
            step, row = self._streams.epoch(self._schedule, self._included)
            sizes = np.bincount(step, minlength=self._schedule.steps_per_epoch)
            yield from torch.from_numpy(row).split(sizes.tolist())

    def training_step(self, rows: Tensor) -> None:
        # Opacus's BatchMemoryManager would do this, but Lightning cuts its loader short.
        parts = rows.split(self._chunk)
        for part in parts:
            self._optimizer.signal_skip_step(do_skip=part is not parts[-1])
            self._optimizer.zero_grad()
            self.private.weights = self._shares[part]
            self._criterion(self.private(self._features[part]), self._labels[part]).backward()
            self._optimizer.step()

    def networks(self) -> list[nn.Module]:
        self.private.remove_hooks()
        return [self.private._module]
