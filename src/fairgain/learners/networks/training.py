"""Running an engine under Lightning, and scoring with the networks that it trained."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from fairgain.data.dataset import Features
from fairgain.errors import InputError, RunError
from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.fleet.fused import FusedFleet, can_fuse
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.insides import InsidesObserver
from fairgain.learners.networks.observers import Observer, observers_for
from fairgain.learners.networks.process import exact_arithmetic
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
    if settings.by.regularises and data.groups is None:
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

        def watch() -> list[Observer]:
            if not data.wants_insides:
                return observers_for(settings, data, scorer)
            return [InsidesObserver(setup, data.record_weights, scorer.chunk)]

        modules: list[Engine]
        if engine == "fleet":
            modules = [fleet_for(networks, setup, shares, streams, watch())]
        else:
            from fairgain.learners.networks.opacus_engine import OpacusModule

            ghost = not footprint.reuses_layers
            modules = [
                OpacusModule(network, setup, rows, own, watch(), ghost=ghost)
                for network, rows, own in zip(networks, shares, streams, strict=True)
            ]
        for module, own in zip(modules, streams, strict=False):
            with own.layer_randomness(place):
                module.run()
        trained = [network for module in modules for network in module.networks()]
        seen = [module.observed() for module in modules]
        observed = {name: np.concatenate([each[name] for each in seen]) for name in seen[0]}
        return TrainedNetworks(trained, scorer, observed)

    with exact_arithmetic(settings.precision):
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


def fleet_for(
    networks: Sequence[nn.Module],
    setup: Setup,
    shares: NDArray[np.float32],
    streams: Sequence[Streams],
    observers: Sequence[Observer] = (),
) -> Engine:
    if can_fuse(networks[0], setup):
        return FusedFleet(networks, setup, shares, streams, observers)
    from fairgain.learners.networks.fleet.module import FleetModule

    return FleetModule(networks, setup, shares, streams, observers)
