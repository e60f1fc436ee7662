"""Factories for the models that a caller in Python gives as objects."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fairgain.errors import InputError


@dataclass(frozen=True)
class Blank:
    """Makes untrained copies of a model."""

    model: Any

    def __call__(self) -> Any:
        if hasattr(self.model, "__sklearn_clone__"):
            return self.model.__sklearn_clone__()
        fresh = copy.deepcopy(self.model)
        if _is_network(fresh):
            # Children first, so that a layer's own way of initialising them has the last word.
            fresh.cpu().train().apply(_initialise).zero_grad()
        return fresh


def as_factory(model: Any) -> Callable[..., Any]:
    """The result does not depend on the weights that the model's layers happen to hold."""
    if _is_network(model):
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return Blank(Blank(model)())
    if hasattr(model, "fit") and not isinstance(model, type):
        return Blank(Blank(model)())
    if callable(model):
        return model
    raise InputError(
        "a learner is a name, a torch.nn.Module, a classifier or a function that makes one, "
        f"but is a {type(model).__name__}"
    )


def _is_network(model: Any) -> bool:
    return hasattr(model, "named_parameters") and not isinstance(model, type)


def _initialise(layer: Any) -> None:
    # torch's attention layers have no public way to initialise themselves.
    reset = getattr(layer, "reset_parameters", None) or getattr(layer, "_reset_parameters", None)
    if reset and all(parameter.requires_grad for parameter in layer.parameters()):
        reset()
