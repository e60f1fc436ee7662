"""Fitting a user's network to the engines, without changing what it computes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.fx.node import map_aggregate

_INNER = "inner."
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


def users_name(name: str) -> str:
    """Return the name of a layer or a parameter as it is without `OneOutput`."""
    return f"{name}.".removeprefix(_INNER)[:-1]


def layer_title(name: str, module: nn.Module) -> str:
    return f"layer {users_name(name) or 'at the top'!r} ({type(module).__name__})"


def leaves(nested: Any) -> list[Any]:
    """Return what lies inside tuples, lists and dictionaries, at any depth."""
    found: list[Any] = []
    map_aggregate(nested, found.append)
    return found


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
