"""What the learners of tables share. They train on the CPU, whatever the device."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.config import Config
from fairgain.errors import InputError
from fairgain.learners.protocol import Models, Timing, TrainingSet
from fairgain.learners.timing import time_whole

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""


def generator_for(seed: int) -> np.random.Generator:
    """Spawned, because the seed's own stream has drawn the model's members."""
    return np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])


class Tabular(Config):
    uses_gpu: ClassVar[bool] = False
    needs_two_classes: ClassVar[bool] = False

    @abstractmethod
    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models: ...

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        if len(shape) != 1:
            return "it needs a table, and these are images"
        if self.needs_two_classes and classes != 2:
            return f"it needs two classes, and the data has {classes}"
        return None

    def identity(self) -> dict[str, Any]:
        return {**self.model_dump(), "algorithm": type(self).__name__, "version": _VERSION}

    def models_per_shard(self, data: TrainingSet, device_type: str) -> int:
        return 10

    def time_fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Timing:
        return time_whole(lambda: self.fit(data, members, seeds, device))


class Unprotected(Tabular):
    """A learner without levels, for which no ε is claimed."""

    level_name: ClassVar[None] = None
    default_levels: ClassVar[tuple[float, ...]] = ()
    level: ClassVar[None] = None

    def guarantee(self, base_size: int, delta: float, rows: int = 1) -> None:
        return None

    def with_epsilon(self, epsilon: float, base_size: int, delta: float, rows: int = 1) -> Self:
        raise InputError("this learner has no level that gives it an ε")
