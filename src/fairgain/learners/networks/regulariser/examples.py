"""A chunk of examples' gradients, for any network. Axes start (models, batch).

A vector holds all trained parameters, flattened in the network's order.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from fairgain.errors import InputError
from fairgain.learners.networks.regulariser.objective import Objective
from fairgain.learners.tasks import Task


class Gradients(Protocol):
    def squared_norms(self) -> Tensor: ...

    def inner(self, vectors: Tensor) -> Tensor:
        """From (models, vectors, weights) to (models, batch, vectors)."""

    def sums(self, factors: Tensor) -> Tensor:
        """From (models, sums, batch) to (models, sums, weights)."""


class Examples(Protocol):
    probabilities: Tensor

    def gradients(self) -> Gradients:
        """Of the plain loss."""

    def gradients_of(self, objective: Objective, own: Tensor) -> Gradients:
        """`own` holds each example's coefficients."""


def as_parameters(vectors: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    """Views of the last axis, shaped like the parameters less their axis of models."""
    parts = vectors.split([each[0].numel() for each in parameters], dim=-1)
    return [
        part.unflatten(-1, like.shape[1:]) for part, like in zip(parts, parameters, strict=True)
    ]


@dataclass
class Vectors:
    each: Tensor

    def squared_norms(self) -> Tensor:
        return self.each.square().sum(dim=2)

    def inner(self, vectors: Tensor) -> Tensor:
        return self.each @ vectors.mT

    def sums(self, factors: Tensor) -> Tensor:
        return factors @ self.each


class AnyExamples:
    """Each example goes through the network alone, and its gradient is held whole."""

    def __init__(
        self,
        network: nn.Module,
        parameters: Sequence[Tensor],
        task: Task,
        features: Tensor,
        labels: Tensor,
    ) -> None:
        self._network, self._parameters, self._records = network, parameters, (features, labels)
        self._task = task
        self._names = [name for name, each in network.named_parameters() if each.requires_grad]
        self.probabilities = self._mapped(self._logits, [], [features]).softmax(dim=2)

    def gradients(self) -> Vectors:
        return Vectors(self._mapped(self._flat(self._loss), [], self._records))

    def gradients_of(self, objective: Objective, own: Tensor) -> Vectors:
        def value(weights: list[Tensor], *given: Tensor) -> Tensor:
            *directions, record, label, own = given
            logits = self._logits(weights, record)
            total = objective.of_outputs(own, self._task.losses(logits, label), logits)
            if not directions:
                return total
            plain = self._flat(self._loss)(weights, record, label)
            return total + objective.of_gradients(own, plain.square().sum(), directions[0] @ plain)

        shared = [] if objective.directions is None else [objective.directions]
        return Vectors(self._mapped(self._flat(value), shared, [*self._records, own]))

    def _logits(self, weights: list[Tensor], record: Tensor) -> Tensor:
        named = dict(zip(self._names, weights, strict=True))
        return functional_call(self._network, named, record[None])[0]

    def _loss(self, weights: list[Tensor], record: Tensor, label: Tensor) -> Tensor:
        return self._task.losses(self._logits(weights, record), label)

    @staticmethod
    def _flat(value: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda *given: torch.cat([each.flatten() for each in grad(value)(*given)])

    def _mapped(
        self, function: Callable[..., Tensor], shared: Sequence[Tensor], own: Sequence[Tensor]
    ) -> Tensor:
        axes = (None,) * (1 + len(shared)) + (0,) * len(own)
        mapped, results = vmap(function, axes, randomness="different"), []
        for model in range(len(own[0])):
            weights = [each[model].contiguous() for each in self._parameters]
            try:
                with warnings.catch_warnings(), torch.no_grad():
                    warnings.filterwarnings("ignore", "There is a performance drop")
                    results.append(mapped(weights, *(each[model] for each in (*shared, *own))))
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:  # The network may be the user's code.
                reason = str(error).partition("\n")[0]
                raise InputError(
                    f"the regulariser needs a network that torch.func can follow: {reason}"
                ) from error
        return torch.stack(results)
