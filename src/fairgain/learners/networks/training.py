"""Running an engine under Lightning, and scoring with the networks that it trained."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from numpy.typing import NDArray
from torch import nn

from fairgain.data.dataset import Features
from fairgain.errors import InputError, RunError
from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.fleet.fused import FusedModule, can_fuse
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.observers import observers_for
from fairgain.learners.networks.opacus_engine import OpacusModule
from fairgain.learners.networks.process import exact_arithmetic, quiet_lightning
from fairgain.learners.networks.scoring import Scorer
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.protocol import TrainingSet

_COLLECTED_WEIGHTS = 500_000


class TrainedNetworks:
    def __init__(
        self, networks: list[nn.Module], scorer: Scorer, observed: dict[str, NDArray[Any]]
    ) -> None:
        self.networks = [network.to(scorer.device).eval() for network in networks]
        self.observed, self._scorer = observed, scorer

    @property
    def learned(self) -> list[nn.Module]:
        """The parts of the networks that the engine was given."""
        return self.networks

    def scores(self, features: Features) -> NDArray[np.float32]:
        return self._scorer(self.networks, features)


def train(
    build: Callable[[], nn.Module],
    settings: DPSGD,
    engine: str,
    footprint: Footprint,
    data: TrainingSet,
    members: NDArray[np.bool_],
    seeds: Sequence[int],
    device: str,
) -> TrainedNetworks:
    """When a GPU runs out of memory, training starts again from the seeds with smaller chunks."""
    if settings.regularises and data.groups is None:
        raise InputError(
            f"method {settings.method} needs each row's group; use it with `fairgain groups`"
        )
    place = torch.device(device)
    shares, scorer = data.shares(members), Scorer(place, footprint.chunk("fleet", 1, "cpu"))
    chunk = min(footprint.chunk(engine, len(seeds), place.type), 2 * settings.batch_size + 16)
    setup = Setup.of(settings, data, place, chunk)

    def fit(setup: Setup) -> TrainedNetworks:
        streams = [Streams.from_seed(seed) for seed in seeds]
        networks = [each.initial_network(build) for each in streams]
        watch = partial(observers_for, settings, data, scorer)
        modules: list[Engine]
        if engine == "fleet":
            kind = FusedModule if can_fuse(networks[0], setup) else FleetModule
            modules = [kind(networks, setup, shares, streams, watch())]
        else:
            ghost = not footprint.reuses_layers
            modules = [
                OpacusModule(network, setup, rows, own, watch(), ghost=ghost)
                for network, rows, own in zip(networks, shares, streams, strict=True)
            ]
        for module, own in zip(modules, streams, strict=False):
            with own.layer_randomness(place):
                _trainer(place).fit(module)
        trained = [network for module in modules for network in module.networks()]
        seen = [module.observed() for module in modules]
        observed = {name: np.concatenate([each[name] for each in seen]) for name in seen[0]}
        return TrainedNetworks(trained, scorer, observed)

    with exact_arithmetic(), quiet_lightning():
        while setup.chunk:
            try:
                return fit(setup)
            except torch.OutOfMemoryError:
                setup = replace(setup, chunk=setup.chunk // 2)
            finally:
                # Lightning's objects refer to each other, and would pile up with their buffers.
                if place.type != "cpu" or footprint.weights * len(seeds) > _COLLECTED_WEIGHTS:
                    gc.collect()
    raise RunError(f"{device} runs out of memory, even with one example at a time")


def _trainer(device: torch.device) -> pl.Trainer:
    return pl.Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        # Otherwise Lightning takes a SLURM or MPI job around us for distributed training.
        plugins=[LightningEnvironment()],
        max_epochs=1,  # The modules' loaders run through all epochs.
        barebones=True,
    )
