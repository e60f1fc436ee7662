"""Watching what each row does to a network while it trains."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fairgain.audit.census.insides import INSIDES, Insides
from fairgain.learners.networks.layer_gradients import (
    Gradients,
    Whitening,
    layer_gradients,
    watched_layers,
)
from fairgain.learners.networks.setup import Setup

_RIDGES = (0.1, 0.003)
"""Shares of a second moment's mean eigenvalue. The larger one stands for the noise."""
_EPOCHS_PER_CHECKPOINT, _MOST_CHECKPOINTS = 15, 5
"""A checkpoint costs as much as a few epochs, and a second one adds little."""
_MOST_KEPT = 2**25
"""Values. More gradients than these are computed twice, and not held."""


@dataclass(frozen=True)
class Looked:
    """What one pass shows of some rows."""

    leads: Tensor
    slopes: Tensor
    """The loss's gradient is this multiple of the lead's."""
    layers: list[Gradients]

    @cached_property
    def norms(self) -> Tensor:
        return torch.stack([each.squared_norms() for each in self.layers]).sum(0).sqrt() + 1e-12

    def factors(self, clip: float) -> Tensor:
        """Return the multiples of the leads' gradients that a step adds."""
        return torch.minimum(self.slopes, clip / self.norms)


def checkpoints(epochs: int) -> set[int]:
    """Return the epochs after which a network is looked at: the middles of equal stretches."""
    count = min(max(epochs // _EPOCHS_PER_CHECKPOINT, 1), _MOST_CHECKPOINTS)
    return {int((number + 0.5) / count * epochs) + 1 for number in range(count)}


def insides_of(
    first: Iterable[Looked], second: Iterable[Looked], weights: Tensor, clip: float
) -> NDArray[np.float32]:
    """Return one checkpoint's `Insides` as an array, from two equal passes over all rows.

    The first pass sums their second moments, in the Kronecker-factored form of Gupta et al. (2018).
    The second measures each row against them. Neither knows who is in, so the insides of a model
    that leaks nothing say nothing of that either.
    """
    moments: list[tuple[Tensor, Tensor]] = []
    for part, rows in _placed(first):
        factors = part.factors(clip) * weights[rows]
        own = [layer.moments(factors) for layer in part.layers]
        if moments:
            own = [(a + b, c + d) for (a, c), (b, d) in zip(moments, own, strict=True)]
        moments = own
    inverses = [[Whitening.of(side, _RIDGES) for side in each] for each in moments]
    traces = torch.stack([inputs.trace() for inputs, _ in moments]).clamp(min=1e-20)
    found = []
    for part, rows in _placed(second):
        layers = zip(part.layers, inverses, strict=True)
        leverage = torch.stack([layer.leverage(*inverse) for layer, inverse in layers])
        leverage /= traces[:, None, None]
        kinds = torch.cat([leverage.sum(dim=0), leverage[0], leverage[-1]], dim=1)
        norms, factors = part.norms, part.factors(clip) * weights[rows]
        figures = part.leads, norms.log(), factors * norms, factors[:, None] * kinds.sqrt()
        found.append(Insides(*(each.cpu().numpy() for each in figures)).as_array())
    return np.concatenate(found)


def _placed(parts: Iterable[Looked]) -> Iterator[tuple[Looked, slice]]:
    start = 0
    for part in parts:
        yield part, slice(start, start := start + len(part.leads))


class InsidesObserver:
    """`insides`: (models, rows, figures). Only their running mean is held."""

    def __init__(self, setup: Setup, weights: NDArray[np.float32], chunk: int) -> None:
        self._setup, self._chunk = setup, chunk
        self._weights = torch.as_tensor(weights, device=setup.device)
        self._checkpoints = checkpoints(setup.schedule.epochs)
        self._means: dict[int, NDArray[Any]] = {}

    def looks_after(self, done: int) -> bool:
        return done in self._checkpoints

    def after_epoch(self, done: int, networks: list[nn.Module]) -> None:
        settings = self._setup.settings
        clip = settings.clip if settings.by.clips else torch.inf
        device = self._setup.device
        # A network may draw at random even when it is evaluated.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            for number, network in enumerate(networks):
                if not (passes := self._two_passes(network.to(device).eval())):
                    return
                found = insides_of(*passes, self._weights, clip) / len(self._checkpoints)
                self._means[number] = self._means.get(number, 0) + found

    def observed(self) -> dict[str, NDArray[Any]]:
        return {INSIDES: np.stack(list(self._means.values()))} if self._means else {}

    def _two_passes(self, network: nn.Module) -> tuple[Iterable[Looked], Iterable[Looked]] | None:
        """Return None if the network has no layer that can be watched."""
        setup = self._setup
        if not (layers := watched_layers(network, setup.features)):
            return None
        count = -(-len(setup.labels) // self._chunk)
        parts = zip(
            setup.features.tensor_split(count), setup.labels.tensor_split(count), strict=True
        )
        first, *rest = parts
        looked = self._look(network, layers, *first)

        def one_pass() -> Iterator[Looked]:
            yield looked
            yield from (self._look(network, layers, *part) for part in rest)

        if count * sum(layer.values for layer in looked.layers) > _MOST_KEPT:
            return one_pass(), one_pass()
        kept = list(one_pass())
        return kept, kept

    def _look(
        self, network: nn.Module, layers: list[nn.Module], features: Tensor, labels: Tensor
    ) -> Looked:
        task = self._setup.task
        leads, gradients = layer_gradients(layers, lambda: task.leads(network(features), labels))
        return Looked(leads, task.slopes(leads), gradients)
