"""A network as a learner. Importing this does not import torch."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.data.schema import Schema
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import Models, TrainingSet
from fairgain.privacy.dpsgd import guarantee_dpsgd
from fairgain.privacy.guarantee import Guarantee, solve_level

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.footprint import Footprint

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""
_SMALL_NETWORK = 50_000
"""Up to this many multiplications for an example, stacking models saves time."""


class Network(DPSGD):
    level_name: ClassVar[str | None] = "sigma"
    default_levels: ClassVar[tuple[float, ...]] = (0.1, 0.7)

    engine: Literal["auto", "fleet", "opacus"] = "auto"

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        """A freshly initialised network for records of that shape."""

    @property
    def level(self) -> float:
        return self.sigma

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        return None

    def identity(self) -> dict[str, Any]:
        engine = "opacus" if self.engine == "opacus" else "fleet"
        kind = type(self).__name__
        return {**self.model_dump(), "engine": engine, "algorithm": kind, "version": _VERSION}

    def guarantee(self, base_size: int, delta: float) -> Guarantee:
        return guarantee_dpsgd(self.schedule(base_size), self.sigma, delta)

    def with_epsilon(self, epsilon: float, base_size: int, delta: float) -> Self:
        sigma = solve_level(
            lambda sigma: guarantee_dpsgd(self.schedule(base_size), sigma, delta).epsilon,
            epsilon,
            strongest=1e4,
            weakest=0.01,
        )
        return self.model_copy(update={"sigma": sigma})

    def models_per_shard(self, data: TrainingSet) -> int:
        small = _footprint(self, data.shape, data.classes).multiplications <= _SMALL_NETWORK
        return 10 if small and self.engine != "opacus" else 1

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        from fairgain.learners.networks.training import train

        return train(
            lambda: self.build_for(data.shape, data.classes, data.schema),
            self,
            self.identity()["engine"],
            _footprint(self, data.shape, data.classes),
            data,
            members,
            seeds,
            device,
        )

    def build_for(self, shape: tuple[int, ...], classes: int, schema: Schema) -> "nn.Module":
        """The network, taking records as they are stored."""
        from torch import nn

        from fairgain.learners.networks.architectures import Standardise

        network = self.build(shape, classes)
        if not schema.mean:
            return network
        return nn.Sequential(Standardise(schema.mean, schema.deviation), network)


@cache
def _footprint(learner: Network, shape: tuple[int, ...], classes: int) -> "Footprint":
    from fairgain.learners.networks.footprint import measure_footprint

    return measure_footprint(lambda: learner.build(shape, classes), shape)
