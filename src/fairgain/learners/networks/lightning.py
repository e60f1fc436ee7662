"""Engines that train under Lightning, which takes seconds to import."""

import pytorch_lightning as pl
from lightning_fabric.plugins.environments.lightning import LightningEnvironment

from fairgain.learners.networks.engine import Engine
from fairgain.learners.networks.process import quiet_lightning


class LightningEngine(Engine, pl.LightningModule):
    @property  # type: ignore[misc]
    def automatic_optimization(self) -> bool:
        return False

    def on_train_start(self) -> None:
        self._observe(0)

    def run(self) -> None:
        device = self._setup.device
        with quiet_lightning():
            pl.Trainer(
                accelerator=device.type,
                devices=1 if device.index is None else [device.index],
                # Otherwise Lightning takes a SLURM or MPI job around us for distributed training.
                plugins=[LightningEnvironment()],
                max_epochs=1,  # The modules' loaders run through all epochs.
                barebones=True,
            ).fit(self)
