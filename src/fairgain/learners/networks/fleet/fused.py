"""The fleet for narrow ReLU networks on a CPU, where one kernel does the whole step.

No torch operation runs in it, so it has no need of Lightning.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.learners.networks.architectures import Standardise
from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.fleet.fused_kernel import CHUNK, Plan, Rows, Scratch, train_epoch
from fairgain.learners.networks.fleet.vectors import SIDE
from fairgain.learners.networks.noise import HostNoise
from fairgain.learners.networks.observers import Observer
from fairgain.learners.networks.optimizers import weight_decay
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams

_MOST_INPUTS = 1024
_MOST_COPIED = 2**28
"""Values. The kernel needs its own padded copy of the records."""


def can_fuse(network: nn.Module, setup: Setup) -> bool:
    layers = [each for each in _layers(network) if type(each) is not Standardise]
    flat = setup.features.ndim == 2 or type(layers[0]) is nn.Flatten
    layers = [each for each in layers if not _flattens_records(each)]
    linear, between = layers[::2], layers[1::2]
    return (
        setup.device.type == "cpu"
        and setup.settings.by.fuses
        and setup.groups is None
        and flat
        and math.prod(setup.features.shape[1:]) <= _MOST_INPUTS
        and setup.features.numel() <= _MOST_COPIED
        and len(linear) == len(between) + 1 > 1
        and all(type(each) is nn.ReLU for each in between)
        and all(type(each) is nn.Linear and each.bias is not None for each in linear)
        and all(each.out_features <= SIDE for each in _linear(network)[:-1])
        and not any(each._forward_hooks or each._forward_pre_hooks for each in network.modules())
    )


class FusedFleet(Engine):
    def __init__(
        self,
        networks: Sequence[nn.Module],
        setup: Setup,
        shares: NDArray[np.float32],
        streams: Sequence[Streams],
        observers: Sequence[Observer] = (),
    ) -> None:
        super().__init__(setup, streams, observers)
        self._networks, self._shares, self._streams = list(networks), shares, streams
        self._plan = plan = _plan(networks[0], setup)
        size = (plan.panels + plan.hidden - 1) * SIDE + plan.hidden + plan.outputs
        size += math.ceil(plan.outputs / SIDE)
        self._models, self._live = _aligned(len(networks), 3, size), _aligned(size)
        for network, model in zip(networks, self._models, strict=True):
            for parameter, view in zip(network.parameters(), self.views(model[0]), strict=True):
                view[...] = parameter.detach().numpy()
        for view in self.views(self._live):
            view[...] = 1
        self._scratch = Scratch(
            values=_aligned((plan.panels + plan.hidden) * CHUNK),
            back=_aligned(plan.hidden * CHUNK),
            transposed=_aligned((plan.hidden - 1) * SIDE),
            errors=np.zeros((CHUNK, plan.outputs), np.float32),
            leads=np.zeros(CHUNK, np.float32),
            gradient=_aligned(size),
        )
        first, features = _layers(networks[0])[0], setup.features
        features = (first(features) if type(first) is Standardise else features).flatten(1)
        records, inputs = features.shape
        self._records = _aligned(records * plan.panels)
        self._records.reshape(records, -1)[:, :inputs] = features.numpy()
        self._labels = setup.labels.numpy().astype(np.float32)
        self._noise = HostNoise(streams).states

    def views(self, rows: Rows) -> Iterator[Rows]:
        """Of each of a network's parameters, in an array with the kernel's layout."""
        plan, [*hidden, last] = self._plan, _linear(self._networks[0])
        biases = (plan.panels + plan.hidden - 1) * SIDE
        for number, layer in enumerate(hidden):
            start = number and (plan.panels + number - 1) * SIDE
            yield rows[start : start + layer.in_features, : layer.out_features].T
            yield rows[biases + number, : layer.out_features]
        rest = rows[biases + plan.hidden :]
        yield rest[: plan.outputs, : last.in_features]
        yield rest[plan.outputs :].reshape(-1)[: plan.outputs]

    def run(self) -> None:
        self._observe(0)
        for epoch in range(self._schedule.epochs):
            self.training_step(epoch)

    def training_step(self, epoch: int) -> None:
        steps = self._schedule.steps_per_epoch
        for model, noise, shares, streams in zip(
            self._models, self._noise, self._shares, self._streams, strict=True
        ):
            step, rows = streams.epoch(self._schedule, shares > 0)
            ends = np.searchsorted(step, np.arange(steps + 1))
            state = self._plan, self._scratch, model, self._live, noise[None], epoch * steps
            train_epoch(*state, self._records, self._labels, shares, rows, ends)
        self._observe(epoch + 1)

    def networks(self) -> list[nn.Module]:
        for network, model in zip(self._networks, self._models, strict=True):
            for parameter, view in zip(network.parameters(), self.views(model[0]), strict=True):
                parameter.detach().copy_(torch.from_numpy(view))
        return self._networks


def _layers(network: nn.Module) -> list[nn.Module]:
    if type(network) is not nn.Sequential:
        return [network]
    return [layer for each in network for layer in _layers(each)]


def _flattens_records(layer: nn.Module) -> bool:
    return type(layer) is nn.Flatten and (layer.start_dim, layer.end_dim) == (1, -1)


def _linear(network: nn.Module) -> list[nn.Linear]:
    return [each for each in _layers(network) if isinstance(each, nn.Linear)]


def _plan(network: nn.Module, setup: Setup) -> Plan:
    layers, settings = _linear(network), setup.settings
    decay, decoupled = weight_decay(settings), settings.optimizer == "adamw"
    return Plan(
        panels=math.ceil(layers[0].in_features / SIDE),
        hidden=len(layers) - 1,
        outputs=layers[-1].out_features,
        clip=float(settings.clip) if settings.by.clips else math.inf,
        divisor=float(setup.schedule.divisor),
        deviation=setup.deviation,
        adam=settings.optimizer != "sgd",
        learning_rate=float(settings.learning_rate),
        decay=0.0 if decoupled else decay,
        decoupled_decay=decay * decoupled,
        plain_steps=settings.plain_steps(setup.schedule),
        width=settings.boundary_band(setup.features.shape[1:]),
        floor=float(settings.damping.floor),
        right_side=settings.damping.right_side,
    )


def _aligned(*shape: int) -> Rows:
    """Rows of zeros. torch starts them on a cache line, which NumPy does not."""
    return torch.zeros(*shape, SIDE, dtype=torch.float32).numpy()
