"""Factories for the models that a caller in Python gives as objects."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from inspect import isfunction, signature
from typing import Any

from fairgain.errors import InputError
from fairgain.learners.boosters import library_of
from fairgain.learners.procedure import Procedure
from fairgain.learners.retraining import settled


@dataclass(frozen=True)
class Blank:
    """Makes untrained copies of a model."""

    model: Any

    def __call__(self) -> Any:
        if hasattr(self.model, "__sklearn_clone__"):
            return self.model.__sklearn_clone__()
        fresh = copy.deepcopy(self.model)
        if is_network(fresh):
            from fairgain.learners.adapting import set_modes

            # Children first, so that a layer's own way of initialising them has the last word.
            set_modes(fresh)
            fresh.cpu().apply(_initialise).zero_grad()
        return fresh


@dataclass(frozen=True)
class Named(Blank):
    """For a model that was fitted on named columns, which its copies forget."""

    columns: tuple[str, ...]


def fitted_columns(model: Any) -> tuple[str, ...]:
    """LightGBM makes up names for an array's columns."""
    names = tuple(map(str, library_of(model).columns(model)))
    return () if names == tuple(f"Column_{n}" for n in range(len(names))) else names


def as_factory(model: Any) -> Callable[..., Any]:
    """The result does not depend on the weights that the model's layers happen to hold."""
    if is_network(model):
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return Blank(Blank(model)())
    if hasattr(estimator := settled(model), "fit") and not isinstance(model, type):
        blank, columns = Blank(estimator)(), fitted_columns(model)
        return Named(blank, columns) if columns else Blank(blank)
    if _is_training(model):
        return Blank(Procedure(model))
    if callable(model):
        return model
    raise InputError(
        "a learner is a name, a torch.nn.Module, an estimator, a function that makes one or a "
        f"Procedure, but is a {type(model).__name__}"
    )


def _is_training(model: Any) -> bool:
    """A factory needs two arguments at most, and a training three."""
    given = signature(model).parameters.values() if isfunction(model) else ()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in given) == 3


def is_network(model: Any) -> bool:
    return hasattr(model, "named_parameters") and not isinstance(model, type)


def _initialise(layer: Any) -> None:
    # torch's attention layers have no public way to initialise themselves.
    reset = getattr(layer, "reset_parameters", None) or getattr(layer, "_reset_parameters", None)
    if (
        reset
        and layer.training
        and all(parameter.requires_grad for parameter in layer.parameters())
    ):
        reset()
