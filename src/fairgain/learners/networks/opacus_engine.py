"""The reference engine: Opacus's DP-SGD around one network."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from opacus.optimizers import DPOptimizerFastGradientClipping
from opacus.utils.fast_gradient_clipping_utils import DPTensorFastGradientClipping
from torch import Tensor, nn

from fairgain.learners.networks.lightning import LightningEngine
from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.opacus_norms import with_norms
from fairgain.learners.networks.optimizers import make_optimizer
from fairgain.learners.networks.regulariser.forms import FORMS
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams


class OpacusModule(LightningEngine):
    """Opacus's parts are put together by hand: `make_private` would take the sampling rate and
    the divisor from a loader's length, and so from who is in."""

    def __init__(
        self,
        network: nn.Module,
        setup: Setup,
        shares: NDArray[np.float32],
        streams: Streams,
        observers: Sequence[Observer] = (),
        *,
        ghost: bool,
    ) -> None:
        super().__init__(setup, [streams], observers)
        settings, self._included, self._streams = setup.settings, shares > 0, streams
        self._sigma = settings.sigma if settings.adds_noise else 0.0
        self._shares = torch.as_tensor(shares, device=setup.device)
        # In a list, to keep it from Lightning. Observers need a network without Opacus's hooks.
        self._copies = [copy.deepcopy(network)] if observers else []
        self._network = network.to(setup.device)
        self._regulariser = None
        if form := FORMS.get(settings.method):
            weights = [each.detach()[None] for each in network.parameters() if each.requires_grad]
            self._regulariser = form(network, weights, setup, [streams], self._tracer)
        self.private = with_norms(network, settings.clip, ghost=ghost)
        self._optimizer = DPOptimizerFastGradientClipping(
            make_optimizer(network.parameters(), settings),
            noise_multiplier=self._sigma,
            max_grad_norm=settings.clip,
            expected_batch_size=setup.schedule.divisor,
            generator=streams.noise_generator(setup.device),
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._optimizer

    def train_dataloader(self) -> Iterator[Tensor]:
        for _ in range(self._schedule.epochs):
            step, row = self._streams.epoch(self._schedule, self._included)
            sizes = np.bincount(step, minlength=self._schedule.steps_per_epoch)
            yield from torch.from_numpy(row).split(sizes.tolist())

    def training_step(self, rows: Tensor, number: int) -> None:
        epoch, step = divmod(number, self._schedule.steps_per_epoch)
        if self._tracer and not step:
            self._tracer.start_epoch()
        if self._regulariser:
            self._optimizer.zero_grad()
            sums = self._regulariser(rows[None], self._shares[rows][None])
            for parameter, total in zip(self._optimizer.params, sums, strict=True):
                parameter.grad = torch.empty_like(parameter).copy_(total[0])
            self._optimizer.step()
        else:
            self._step_by_rule(rows)
        if self._setup.after_step:
            self._setup.after_step(number)
        if step + 1 == self._schedule.steps_per_epoch:
            self._observe(epoch + 1)

    def networks(self) -> list[nn.Module]:
        self.private.remove_hooks()
        return [self._network]

    def _shown(self) -> list[nn.Module]:
        self._copies[0].load_state_dict(self._network.state_dict())
        return self._copies

    def _step_by_rule(self, rows: Tensor) -> None:
        # Opacus's BatchMemoryManager would do this, but Lightning cuts its loader short.
        parts = rows.split(self._setup.chunk)
        if self._rule.looks_ahead and len(parts) > 1:
            self._look_ahead(torch.cat([self._norms(part) for part in parts]), rows)
        elif self._rule.looks_ahead and not len(rows):
            self._look_ahead(self._shares[rows], rows)
        for part in parts:
            self._optimizer.signal_skip_step(do_skip=part is not parts[-1])
            self._optimizer.zero_grad()
            self.private.factors = partial(self._factors, rows=part, whole=len(parts) == 1)
            if len(part):  # Many layers fail on an empty batch, whose step is noise alone.
                # Gradients are clipped only if the backward pass starts from this wrapper.
                losses = self._losses(part)
                DPTensorFastGradientClipping(self.private, self._optimizer, losses).backward()
            for parameter in self._optimizer.params:
                if parameter.grad is None:
                    parameter.grad = torch.zeros_like(parameter)
            self._optimizer.step()
        self._rule.end_step()

    def _losses(self, rows: Tensor) -> Tensor:
        outputs, labels = self.private(self._setup.features[rows]), self._setup.labels[rows]
        self._rule.see(outputs.detach(), labels)
        return self._setup.task.losses(outputs, labels)

    def _norms(self, rows: Tensor) -> Tensor:
        self._losses(rows).mean().backward()
        return self.private.get_norm_sample()

    def _look_ahead(self, norms: Tensor, rows: Tensor) -> None:
        multiple = self._rule.look_ahead(norms[None], rows[None], self._shares[rows][None] > 0)
        self._optimizer.noise_multiplier = self._sigma * multiple.item()

    def _factors(self, norms: Tensor, rows: Tensor, *, whole: bool) -> Tensor:
        """The weights come after clipping. On the loss, clipping would undo them."""
        if self._rule.looks_ahead and whole:
            self._look_ahead(norms, rows)
        weights = self._shares[rows]
        seen = (norms[None], rows[None], weights[None] > 0)
        if self._tracer:
            self._tracer.see(*seen)
        return self._rule.factors(*seen)[0] * weights
