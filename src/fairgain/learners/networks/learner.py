"""A network as a learner. Importing this does not import torch."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Records
from fairgain.data.schema import Schema
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import Models, Timing, TrainingSet
from fairgain.learners.timing import time_by_rounds
from fairgain.privacy.dpsgd import guarantee_dpsgd
from fairgain.privacy.guarantee import Guarantee, solve_level

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.footprint import Footprint

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""
_TIMED_STEPS = 8


class Network(DPSGD):
    level_name: ClassVar[str | None] = "sigma"
    default_levels: ClassVar[tuple[float, ...]] = (0.1, 0.7)
    uses_gpu: ClassVar[bool] = True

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

    def guarantee(self, base_size: int, delta: float, rows: int = 1) -> Guarantee:
        return guarantee_dpsgd(self.schedule(base_size), self.sigma, delta, rows)

    def with_epsilon(self, epsilon: float, base_size: int, delta: float, rows: int = 1) -> Self:
        sigma = solve_level(
            lambda sigma: guarantee_dpsgd(self.schedule(base_size), sigma, delta, rows).epsilon,
            epsilon,
            strongest=1e4,
            weakest=0.01,
        )
        return self.model_copy(update={"sigma": sigma})

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        """The engine that trains it, and the reason if that is a fallback."""
        return "opacus" if self.engine == "opacus" else "fleet", None

    def models_per_shard(self, data: TrainingSet, device_type: str) -> int:
        if self.engine_for(data.shape, data.classes)[0] == "opacus":
            return 1
        return _footprint(self, data.shape, data.classes).fleet_size(device_type)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        from fairgain.learners.networks.training import train

        return train(
            lambda: self.build_for(data.shape, data.classes, data.schema),
            self,
            self.engine_for(data.shape, data.classes)[0],
            _footprint(self, data.shape, data.classes),
            data,
            members,
            seeds,
            device,
        )

    def time_fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Timing:
        """Time short epochs on a part of the rows, with batches of the real size."""
        schedule = self.schedule(data.base_size)
        # Stacked models need real sampling, as their batches are padded to the longest.
        steps = min(schedule.steps_per_epoch, _TIMED_STEPS if len(seeds) > 1 else 1)
        rows = round(data.included(members).sum() / len(seeds) * schedule.rate * steps)
        records = Records(data.records.features[:rows], data.records.labels[:rows])
        part = replace(data, records=records, base_size=rows, owners=(), weights=())

        def fit(epochs: int) -> Models:
            short = self.model_copy(update={"epochs": epochs, "batch_size": -(-rows // steps)})
            return short.fit(part, members[:, :0], seeds, device)

        return time_by_rounds(fit, schedule.steps / steps)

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
