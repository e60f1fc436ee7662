"""The optimiser that receives the noisy gradient, the same for both engines."""

from collections.abc import Iterable
from typing import Any

import torch

from fairgain.learners.networks.settings import DPSGD


def make_optimizer(parameters: Iterable[torch.Tensor], settings: DPSGD) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"lr": settings.learning_rate}
    if settings.weight_decay is not None:
        options["weight_decay"] = settings.weight_decay
    if settings.optimizer == "sgd":
        return torch.optim.SGD(parameters, **options)
    kind = torch.optim.Adam if settings.optimizer == "adam" else torch.optim.AdamW
    return kind(parameters, fused=True, **options)
