"""The optimiser that receives the noisy gradient, the same for both engines."""

from collections.abc import Iterable
from typing import Any

import torch

from fairgain.learners.networks.settings import DPSGD


def weight_decay(settings: DPSGD) -> float:
    default = 0.01 if settings.optimizer == "adamw" else 0.0
    return default if settings.weight_decay is None else float(settings.weight_decay)


def make_optimizer(
    parameters: Iterable[torch.Tensor], settings: DPSGD, *, capturable: bool = False
) -> torch.optim.Optimizer:
    """`capturable` lets its step be a part of a CUDA graph."""
    options: dict[str, Any] = {"lr": settings.learning_rate, "weight_decay": weight_decay(settings)}
    if settings.optimizer == "sgd":
        return torch.optim.SGD(parameters, **options)
    kind = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.AdamW
    return kind(parameters, fused=True, capturable=capturable, **options)
