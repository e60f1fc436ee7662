"""The optimiser that receives the noisy gradient, the same for both engines."""

from collections.abc import Iterable

import torch

from fairgain.learners.networks.settings import DPSGD


def make_optimizer(parameters: Iterable[torch.Tensor], settings: DPSGD) -> torch.optim.Optimizer:
    if settings.optimizer == "adam":
        return torch.optim.Adam(parameters, lr=settings.learning_rate, fused=True)
    return torch.optim.SGD(parameters, lr=settings.learning_rate)
