"""Running an engine under Lightning, and scoring with the networks that it trained."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from numpy.typing import NDArray
from torch import nn

from fairgain.data.dataset import Features
from fairgain.learners.networks.fleet.module import FleetModule
from fairgain.learners.networks.footprint import Footprint
from fairgain.learners.networks.opacus_engine import OpacusModule
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.networks.streams import Streams
from fairgain.learners.protocol import TrainingSet

_HARMLESS_WARNINGS = (
    "Full backward hook is firing",  # Opacus hooks the first layer, whose input has no gradient.
    ".*LeafSpec",
    "GPU available but not used",
)


class TrainedNetworks:
    def __init__(self, networks: list[nn.Module], device: torch.device, chunk: int) -> None:
        self.networks = [network.to(device).eval() for network in networks]
        self._device, self._chunk = device, chunk

    def scores(self, features: Features) -> NDArray[np.float32]:
        logits = []
        with torch.no_grad(), _one_thread():
            for start in range(0, max(len(features), 1), self._chunk):
                batch = torch.tensor(features[start : start + self._chunk], device=self._device)
                logits.append(torch.stack([network(batch) for network in self.networks]))
        return torch.cat(logits, dim=1).cpu().numpy()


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
    place = torch.device(device)
    streams = [Streams.from_seed(seed) for seed in seeds]
    networks = [each.initial_network(build) for each in streams]
    features, labels = (
        torch.as_tensor(array, device=place)
        for array in (data.records.features, data.records.labels)
    )
    shared = (settings, settings.schedule(data.base_size), (features, labels))
    included = data.included(members)
    modules: list[FleetModule] | list[OpacusModule]
    if engine == "fleet":
        modules = [
            FleetModule(networks, *shared, included, streams, footprint.fleet_chunk(len(seeds)))
        ]
    else:
        modules = [
            OpacusModule(network, *shared, rows, own, footprint.opacus_chunk())
            for network, rows, own in zip(networks, included, streams, strict=True)
        ]
    with _one_thread(), _quiet():
        for module in modules:
            _trainer(place).fit(module)
    return TrainedNetworks(
        [net for module in modules for net in module.networks()], place, footprint.fleet_chunk(1)
    )


def _trainer(device: torch.device) -> pl.Trainer:
    return pl.Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        # Otherwise Lightning takes a SLURM or MPI job around us for distributed training.
        plugins=[LightningEnvironment()],
        max_epochs=1,  # The modules' loaders run through all epochs.
        barebones=True,
    )


@contextmanager
def _one_thread() -> Iterator[None]:
    """A process for each core beats threads, and sums then add up in one order everywhere."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # Confident predictions give denormal gradients, which are many times slower to multiply.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@contextmanager
def _quiet() -> Iterator[None]:
    """Lightning would introduce itself once for every shadow model."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.INFO))
    try:
        with warnings.catch_warnings():
            for message in _HARMLESS_WARNINGS:
                warnings.filterwarnings("ignore", message)
            yield
    except SystemExit as stop:
        # Lightning turns Ctrl-C into exit code 1.
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    finally:
        logging.disable(disabled)
