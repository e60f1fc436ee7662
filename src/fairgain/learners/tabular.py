"""What the learners of tables share. They train on the CPU, whatever the device."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fairgain.learners.protocol import Learner, Timing, TrainingSet
from fairgain.learners.timing import time_whole

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""


def generator_for(seed: int) -> np.random.Generator:
    """Spawned, because the seed's own stream has drawn the model's members."""
    return np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0])


class Tabular(Learner):
    needs_two_classes: ClassVar[bool] = False
    learns_numbers: ClassVar[bool] = False
    """Whether its private mechanism also takes a regression."""

    def obstacle(self, shape: tuple[int, ...], classes: int) -> str | None:
        if len(shape) != 1:
            return "it needs a table, and these are images"
        if classes == 1 and self.released_as and not self.learns_numbers:
            return "it needs classes, and this is a regression"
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
