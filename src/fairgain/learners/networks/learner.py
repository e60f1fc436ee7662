"""A network as a learner. Importing this does not import torch."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import Models, TrainingSet
from fairgain.privacy.dpsgd import guarantee_dpsgd
from fairgain.privacy.guarantee import Guarantee, solve_level

if TYPE_CHECKING:
    from torch import nn

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""
_SMALL_NETWORK = 50_000
"""Up to this many weights, stacking models saves time."""


class Network(DPSGD):
    """A fully connected network."""

    level_name: ClassVar[str] = "sigma"

    engine: Literal["auto", "fleet", "opacus"] = "auto"
    layers: int = Field(ge=1)
    """The output layer counts, so 1 is a linear model."""
    units: int = Field(ge=1)
    activation: Literal["relu", "tanh"] = "relu"

    @property
    def level(self) -> float:
        return self.sigma

    def identity(self) -> dict[str, Any]:
        engine = "opacus" if self.engine == "opacus" else "fleet"
        return {**self.model_dump(), "engine": engine, "version": _VERSION}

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
        weights = self.units * (math.prod(data.shape) + self.units * max(self.layers - 2, 0))
        return 10 if self.engine != "opacus" and weights <= _SMALL_NETWORK else 1

    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        from fairgain.learners.networks.architectures import fully_connected

        widths = [math.prod(shape), *[self.units] * (self.layers - 1), classes]
        return fully_connected(widths, self.activation)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        from fairgain.learners.networks.training import train

        engine = self.identity()["engine"]
        return train(self.build, self, engine, data, members, seeds, device)
