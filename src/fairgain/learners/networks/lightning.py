"""Engines that train under Lightning, which takes seconds to import."""

import copy
from functools import cache

import torch

from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.process import hiding_unused_gpus, quiet_lightning
from fairgain.startup import without_nvml_check

with without_nvml_check():
    import pytorch_lightning as pl
    from lightning_fabric.plugins.environments.lightning import LightningEnvironment


class LightningEngine(Engine, pl.LightningModule):
    @property  # type: ignore[misc]
    def automatic_optimization(self) -> bool:
        return False

    def on_train_start(self) -> None:
        self._observe(0)

    def run(self) -> None:
        with quiet_lightning(), hiding_unused_gpus(self._setup.device):
            copy.deepcopy(_unused_trainer(self._setup.device)).fit(self)


@cache
def _unused_trainer(device: torch.device) -> pl.Trainer:
    """Each model gets a copy. A new trainer would search all installed packages for callbacks,
    which takes longer than a small model's training."""
    return pl.Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        # Otherwise Lightning takes a SLURM or MPI job around us for distributed training.
        plugins=[LightningEnvironment()],
        max_epochs=1,  # The modules' loaders run through all epochs.
        barebones=True,
    )
