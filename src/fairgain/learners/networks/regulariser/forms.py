"""The sum of clipped gradients under each form. The engine adds the noise and takes the step."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from fairgain.learners.methods import AS_PUBLISHED, REGULARISED
from fairgain.learners.networks.regulariser.dense import DenseExamples, dense_chain
from fairgain.learners.networks.regulariser.examples import AnyExamples, Examples, as_parameters
from fairgain.learners.networks.regulariser.objective import (
    Objective,
    Sizes,
    gradient_terms,
    uncertainty_weights,
)
from fairgain.learners.networks.regulariser.releases import Releases
from fairgain.learners.networks.rules import clip_factors
from fairgain.learners.networks.setup import Setup
from fairgain.learners.networks.streams import Streams
from fairgain.learners.networks.tracing import Tracer
from fairgain.learners.tasks import Task

_HELD_VALUES = 2**23
"""Floats in a chunk of whole gradients. Second derivatives take several times that."""


@dataclass(frozen=True)
class Chunk:
    examples: Examples
    rows: Tensor
    weights: Tensor
    groups: Tensor
    membership: Tensor
    """Of shape (models, groups, batch): the example's weight in its group, and 0 elsewhere."""

    def own(self, objective: Objective) -> Tensor:
        return objective.coefficients.take_along_dim(self.groups[:, :, None], dim=1)


Pass = Callable[[], Iterable[Chunk]]


class Regulariser(ABC):
    def __init__(
        self,
        network: nn.Module,
        parameters: Sequence[Tensor],
        setup: Setup,
        streams: Sequence[Streams],
        tracer: Tracer | None,
    ) -> None:
        """`network` gives the architecture, and `parameters` are live views of those that are
        trained, of shape (models, ...)."""
        assert setup.groups
        self._parameters, self._setup, self._settings = parameters, setup, setup.settings
        self._groups, self._tracer = setup.groups, tracer
        self.releases = Releases(setup.settings, streams, setup.device)
        network = copy.deepcopy(network).to(setup.device)
        self._examples: Callable[[Task, Tensor, Tensor], Examples]
        if layers := dense_chain(network, setup.features.shape[1:]):
            self._examples, self._chunk = partial(DenseExamples, layers, parameters), setup.chunk
        else:
            fitting = _HELD_VALUES // sum(each.numel() for each in parameters)
            self._examples = partial(AnyExamples, network, parameters)
            self._chunk = max(min(setup.chunk, fitting), 1)

    def __call__(self, rows: Tensor, weights: Tensor) -> list[Tensor]:
        """From a batch (models, batch) to the sum for each parameter (models, ...)."""
        if not rows.shape[1]:  # The releases are due even so. Padding has the weight 0.
            rows, weights = rows.new_zeros(len(rows), 1), weights.new_zeros(len(rows), 1)
        chunks: Pass = partial(self._chunks, rows, weights.to(self._parameters[0].dtype))
        if rows.shape[1] <= self._chunk:
            chunks = list(chunks()).copy
        return as_parameters(self._clipped_sum(chunks), self._parameters)

    @abstractmethod
    def _clipped_sum(self, chunks: Pass) -> Tensor: ...

    def _chunks(self, rows: Tensor, weights: Tensor) -> Iterator[Chunk]:
        setup, count = self._setup, -(-rows.shape[1] // self._chunk)
        split = (each.tensor_split(count, dim=1) for each in (rows, weights))
        for part, own in zip(*split, strict=True):
            examples = self._examples(setup.task, setup.features[part], setup.labels[part])
            membership = (self._groups.indicators(part) * own[:, :, None]).mT
            yield Chunk(examples, part, own, self._groups.of_row[part], membership)

    def _factors(self, squared_norms: Tensor, chunk: Chunk) -> Tensor:
        norms = squared_norms.sqrt()
        if self._tracer:
            self._tracer.see(norms, chunk.rows, chunk.weights > 0)
        return (clip_factors(norms, self._settings.clip) * chunk.weights)[:, None]


class Private(Regulariser):
    """Given the releases, an example's gradient depends on no other example."""

    def _clipped_sum(self, chunks: Pass) -> Tensor:
        if self._settings.releases:
            exact = self.releases.exact
            self.releases.release(_added(exact(c.examples, c.membership) for c in chunks()))
        total = self._parameters[0].new_zeros(())
        for chunk in chunks():
            objective = self._objective(chunk.examples.probabilities.shape[2])
            gradients = chunk.examples.gradients_of(objective, chunk.own(objective))
            total = total + gradients.sums(self._factors(gradients.squared_norms(), chunk))[:, 0]
        return total

    def _objective(self, classes: int) -> Objective:
        settings, means, like = self._settings, self.releases.means, self._parameters[0]
        coefficients = like.new_zeros(len(like), self._groups.count, 2 + classes)
        if not means:
            return Objective(settings.clip, coefficients, None)
        total = like.new_full((1, 1), self._setup.schedule.divisor)
        sizes, directions = Sizes(means["counts"], total), None
        if settings.gamma1:
            variances = self.releases.variance("gradients"), self.releases.variance("clipped")
            along, found = gradient_terms(sizes, means["gradients"], means["clipped"], variances)
            coefficients[:, :, 0], directions = along, settings.gamma1 * found
        if settings.gamma2:
            weights = uncertainty_weights(sizes, means["uncertainty"])
            coefficients[:, :, 1] = settings.gamma2 * weights
        return Objective(settings.clip, coefficients, directions)


class Published(Regulariser):
    """Every example's loss gets the penalty of the whole batch, so one record moves all clipped
    gradients, and the noise does not cover that.

    The penalty is γ1·Σ_a |⟨g_a − g, g − ḡ⟩| + (γ2/4)·Σ_a (1 − ‖m_a‖²), with m_a the group's mean
    probabilities. For two groups and two classes, that is the authors'.
    """

    def _clipped_sum(self, chunks: Pass) -> Tensor:
        shared, total = self._penalty_gradient(chunks), self._parameters[0].new_zeros(())
        for chunk in chunks():
            gradients = chunk.examples.gradients()
            cross = 2 * gradients.inner(shared)[:, :, 0] + shared.square().sum(dim=2)
            factors = self._factors((gradients.squared_norms() + cross).clamp(min=0), chunk)
            total = total + gradients.sums(factors) + factors.sum(dim=2, keepdim=True) * shared
        return total[:, 0]

    def _penalty_gradient(self, chunks: Pass) -> Tensor:
        settings, sums = self._settings, _added(map(self._sums, chunks()))
        counts, directions = sums["counts"], None
        sizes = Sizes(counts, counts.sum(dim=1, keepdim=True).clamp(min=1))
        pull = sums["probabilities"] * (sizes.inverse.square() / sizes.total)[:, :, None]
        coefficients = nn.functional.pad(-settings.gamma2 / 2 * pull, (2, 0))
        if settings.gamma1:
            along, found = gradient_terms(sizes, sums["gradients"], sums["clipped"])
            coefficients[:, :, 0], directions = along, settings.gamma1 * found
        penalty = Objective(settings.clip, coefficients, directions, loss_weight=0)
        total = counts.new_zeros(())
        for chunk in chunks():
            gradients = chunk.examples.gradients_of(penalty, chunk.own(penalty))
            total = total + gradients.sums((chunk.weights / sizes.total)[:, None])
        return total

    def _sums(self, chunk: Chunk) -> dict[str, Tensor]:
        sums = {"counts": chunk.membership.sum(dim=2)}
        sums["probabilities"] = chunk.membership @ chunk.examples.probabilities
        if self._settings.gamma1:
            gradients = chunk.examples.gradients()
            factors = clip_factors(gradients.squared_norms().sqrt(), self._settings.clip)
            both = gradients.sums(
                torch.cat([chunk.membership, (factors * chunk.weights)[:, None]], dim=1)
            )
            sums |= {"gradients": both[:, :-1], "clipped": both[:, -1]}
        return sums


FORMS: dict[str, type[Private] | type[Published]] = {
    REGULARISED.name: Private,
    AS_PUBLISHED.name: Published,
}


def _added(parts: Iterable[dict[str, Tensor]]) -> dict[str, Tensor]:
    total: dict[str, Tensor] = {}
    for part in parts:
        total = {name: total[name] + each for name, each in part.items()} if total else part
    return total
