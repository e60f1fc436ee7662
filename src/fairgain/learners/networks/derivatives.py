"""Derivatives of a network's loss. A vector holds all the weights, one parameter after another."""

import copy
import warnings
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from fairgain.learners.tasks import Task

_MOST_FLOATS = 2**23
"""Of the per-example gradients that are held at once."""
_FEWEST_AT_ONCE = 8


class Derivatives:
    """Of a copy of the network, with dropout off. `chunk` records pass through it at once."""

    def __init__(self, network: nn.Module, task: Task, device: torch.device, chunk: int) -> None:
        self._network, self._chunk = copy.deepcopy(network).to(device).eval(), chunk
        self._task = task
        self._named = {n: p for n, p in self._network.named_parameters() if p.requires_grad}
        self.size = sum(each.numel() for each in self._named.values())

    def logits(self, features: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([self._network(part) for part in features.split(self._chunk)])

    def gradient(self, features: Tensor, labels: Tensor, factors: Tensor) -> Tensor:
        """Of Σ factor × loss."""
        total = factors.new_zeros(self.size)
        for loss in self._losses(features, labels, factors):
            total += self._differentiate(loss)
        return total

    def norms(self, features: Tensor, labels: Tensor) -> Tensor:
        """Of each record's gradient."""
        if (at_once := min(self._chunk, _MOST_FLOATS // self.size)) >= _FEWEST_AT_ONCE:
            parts = zip(features.split(at_once), labels.split(at_once), strict=True)
            try:
                return torch.cat([self._mapped_norms(*part) for part in parts])
            except RuntimeError:  # vmap cannot follow every operation.
                pass
        losses = (
            self._task.losses(self._network(record), label)[0]
            for record, label in zip(features.split(1), labels.split(1), strict=True)
        )
        return torch.stack([self._differentiate(loss).norm() for loss in losses])

    def curvatures(
        self, features: Tensor, labels: Tensor, factors: Tensor, pairs: list[tuple[Tensor, Tensor]]
    ) -> Tensor:
        """uᵀHv for each pair (u, v), where H is the Hessian of Σ factor × loss."""
        total = factors.new_zeros(len(pairs))
        for loss in self._losses(features, labels, factors):
            gradient = self._differentiate(loss, again=True)
            total += torch.stack([self._differentiate(gradient @ u) @ v for u, v in pairs])
        return total

    def _losses(self, features: Tensor, labels: Tensor, factors: Tensor) -> Iterator[Tensor]:
        parts = (each.split(self._chunk) for each in (features, labels, factors))
        for records, own_labels, own_factors in zip(*parts, strict=True):
            yield own_factors @ self._task.losses(self._network(records), own_labels)

    def _differentiate(self, value: Tensor, again: bool = False) -> Tensor:
        parts = torch.autograd.grad(
            value,
            list(self._named.values()),
            retain_graph=True,
            create_graph=again,
            materialize_grads=True,
        )
        return torch.cat([part.flatten() for part in parts])

    def _mapped_norms(self, features: Tensor, labels: Tensor) -> Tensor:
        def loss(weights: dict[str, Tensor], record: Tensor, label: Tensor) -> Tensor:
            logits = torch.func.functional_call(self._network, weights, record[None])
            return self._task.losses(logits, label[None])[0]

        weights = {name: each.detach() for name, each in self._named.items()}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "There is a performance drop")
            mapped = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0, 0))
            gradients = mapped(weights, features, labels).values()
        parts = [each.reshape(len(labels), -1).norm(dim=1) for each in gradients]
        return torch.stack(parts).norm(dim=0)
