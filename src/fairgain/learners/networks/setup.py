"""What all the models of one fit share, on the device that trains them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from fairgain.learners.networks.rules import Groups
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import TrainingSet
from fairgain.learners.tasks import Task
from fairgain.privacy.dpsgd import Schedule


@dataclass(frozen=True)
class Setup:
    settings: DPSGD
    schedule: Schedule
    task: Task
    features: Tensor
    labels: Tensor
    groups: Groups | None
    chunk: int
    """How many examples of each model go through the network at once."""
    after_step: Callable[[int], None] | None = None

    @classmethod
    def of(cls, settings: DPSGD, data: TrainingSet, device: torch.device, chunk: int) -> "Setup":
        features = torch.as_tensor(data.records.features, device=device)
        labels = torch.as_tensor(data.records.labels, device=device)
        groups = None
        if data.groups is not None:
            groups = Groups(torch.as_tensor(data.groups, device=device), data.group_count)
        schedule = settings.schedule(data.size)
        return cls(settings, schedule, data.task, features, labels, groups, chunk, data.after_step)

    @property
    def deviation(self) -> float:
        """Of the noise on a step's mean gradient."""
        settings = self.settings
        return (
            settings.sigma * settings.clip / self.schedule.divisor if settings.adds_noise else 0.0
        )

    @property
    def device(self) -> torch.device:
        return self.features.device
