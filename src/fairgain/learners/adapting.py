"""Fitting a user's network to the engines, without changing what it computes."""

import torch
from torch import Tensor, nn

INNER = "inner."
"""What a wrapper puts before the names of the user's layers."""


class OneOutput(nn.Module):
    """One number for each record: a regression's, or the logit of the second of two classes."""

    def __init__(self, inner: nn.Module, outputs: int) -> None:
        super().__init__()
        self.inner, self._outputs = inner, outputs

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.pad(self.inner(inputs).reshape(-1, 1), (self._outputs - 1, 0))


def gives_one_number(network: nn.Module, shape: tuple[int, ...], outputs: int) -> bool:
    """Whether it needs `OneOutput`. It leaves the network in evaluation mode."""
    with torch.no_grad():
        found = network.eval()(torch.zeros(2, *shape)).shape
    return found != (2, outputs) and found.numel() == 2 and outputs <= 2


def is_frozen(module: nn.Module) -> bool:
    own = list(module.parameters())
    return bool(own) and not any(each.requires_grad for each in own)


def set_modes(module: nn.Module) -> None:
    """What trains is put in training mode. A frozen part keeps its mode, but for its BatchNorm,
    which would learn statistics from the records without noise."""
    if is_frozen(module):
        for each in module.modules():
            if getattr(each, "track_running_stats", False):
                each.eval()
        return
    module.training = True
    for child in module.children():
        set_modes(child)
