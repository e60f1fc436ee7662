"""A network as a learner. Importing this does not import torch."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Features
from fairgain.data.schema import Schema
from fairgain.errors import InputError
from fairgain.learners.methods import BOUNDARY, NON_PRIVATE, PLAIN
from fairgain.learners.networks.settings import DPSGD
from fairgain.learners.protocol import Learner, Models, Timing, TrainingSet
from fairgain.learners.timing import time_by_rounds
from fairgain.privacy.dpsgd import guarantee_dpsgd, joint_multiplier, remaining_multiplier
from fairgain.privacy.guarantee import Accountant, Guarantee

if TYPE_CHECKING:
    from torch import nn

    from fairgain.learners.networks.footprint import Footprint

_VERSION = 1
"""Raise this whenever a change alters the models that a seed gives: it retires stored shards."""
_TIMED_STEPS = 8
_PER_SECOND, _STEP_SECONDS = 3e10, 3e-4
"""Roughly: a core's multiplications, and what a step of the fleet takes besides them."""
_RELEASE_NOISE = 10
"""Each extra release gets this many times the level's noise, as published for counts."""


class Network(DPSGD, Learner):
    level_name = "sigma"
    default_levels = (0.1, 0.7)
    uses_gpu = True
    takes_steps = True
    solves_exactly = True
    shows_insides = True
    released_as = "network"
    tunable: ClassVar = {
        "learning_rate": (0.001, 0.003, 0.01, 0.03),
        "epochs": (5, 10, 30),
        "batch_size": (256, 1024),
    }

    engine: Literal["auto", "fleet", "opacus"] = "auto"

    @abstractmethod
    def build(self, shape: tuple[int, ...], classes: int) -> "nn.Module":
        """A freshly initialised network for records of that shape."""

    @property
    def method_name(self) -> str:
        return self.method

    @property
    def needs_groups(self) -> bool:
        return self.by.needs_groups

    def without_privacy(self) -> Self:
        return self.model_copy(update={"method": NON_PRIVATE.name, "sigma": self.default_levels[0]})

    def by_methods(self, methods: Sequence[str]) -> list[Self]:
        return [self.as_method(method) for method in methods] or [self]

    def check_columns(self, schema: Schema, features: Features) -> None:
        if schema.target and self.by.needs_classes:
            raise InputError(f"method {self.method} needs classes, and this is a regression")

    def obstacle_to_weights(self) -> str | None:
        return None if self.by is PLAIN else "only dpsgd takes weights"

    def caveat(self, shape: tuple[int, ...], classes: int) -> str | None:
        reason = self.engine_for(shape, classes)[1]
        return reason and f"trains on the slower Opacus engine: {reason}"

    def identity(self) -> dict[str, Any]:
        engine = "opacus" if self.engine == "opacus" else "fleet"
        kind = type(self).__name__
        used = self.model_dump(
            include=self.keyed_settings, exclude=set(BOUNDARY.settings.model_fields)
        )
        if self.by is BOUNDARY:
            used |= self.damping.identity()
        return {**used, "engine": engine, "algorithm": kind, "version": _VERSION}

    def guarantee(
        self, base_size: int, delta: float, rows: int = 1, accountant: Accountant = "pld"
    ) -> Guarantee | None:
        if not self.by.is_private:
            return None
        schedule = self.schedule(base_size)
        claim = guarantee_dpsgd(schedule, self.joint_sigma, delta, rows, accountant)
        method = claim.method
        if self.releases:
            extra = "counts" if self.releases == ("counts",) else "the groups' sums"
            method = f"{self.method}'s gradients and {extra} as {method}"
        if self.precision != "float32":
            method += (
                f"; this is the ε of the same training in float32, and does not hold for these "
                f"shadow models, whose clipping {self.precision} rounds"
            )
        return replace(claim, method=method)

    def within(
        self,
        figure: Literal["epsilon", "advantage"],
        limit: float,
        claim_of: Callable[[Self], Guarantee | None],
    ) -> Self:
        """Unless `count_sigma` was given, it follows the level: held fixed, the extra releases
        alone could exceed a small ε."""
        if self.releases and "count_sigma" not in self.model_fields_set:
            plain = self.model_copy(update={"method": PLAIN.name}).within(figure, limit, claim_of)
            return plain.as_method(self.method).within(figure, limit, claim_of)
        return super().within(figure, limit, claim_of)

    def as_method(self, method: str) -> Self:
        """This plain DP-SGD, trained by another method at the same ε: the gradients pay for the
        method's extra releases with more noise."""
        if self.by is not PLAIN:
            raise InputError(f"methods are compared with dpsgd, but method is set to {self.method}")
        other = self.model_copy(update={"method": method})
        return other._sharing_noise(_RELEASE_NOISE * self.sigma)

    def with_joint_level(self) -> Self:
        given = "count_sigma" in self.model_fields_set
        return self._sharing_noise(self.count_sigma if given else _RELEASE_NOISE * self.sigma)

    def _sharing_noise(self, count_sigma: float) -> Self:
        """Return it with `sigma` as the joint multiplier of the gradients and extra releases."""
        if not self.releases:
            return self
        extra = [count_sigma] * len(self.releases)
        if joint_multiplier(*extra) <= self.sigma:
            raise InputError(
                f"at count_sigma {count_sigma:g}, the extra releases of {self.method} spend all "
                f"that sigma {self.sigma:g} allows; raise count_sigma above "
                f"{self.sigma * len(extra) ** 0.5:g}, or leave it out"
            )
        sigma = remaining_multiplier(self.sigma, *extra)
        return self.model_copy(update={"sigma": sigma, "count_sigma": count_sigma})

    def engine_for(self, shape: tuple[int, ...], classes: int) -> tuple[str, str | None]:
        """The engine that trains it, and the reason if that is a fallback."""
        return "opacus" if self.engine == "opacus" else "fleet", None

    def footprint(self, shape: tuple[int, ...], classes: int) -> "Footprint":
        return _footprint(self, shape, classes)

    def models_per_shard(self, data: TrainingSet, device_type: str) -> int:
        if self.engine_for(data.shape, data.classes)[0] == "opacus":
            return 1
        return self.footprint(data.shape, data.classes).fleet_size(device_type)

    def shards_per_fit(self, data: TrainingSet, device_type: str) -> int:
        stacks = device_type == "cuda" and self.engine_for(data.shape, data.classes)[0] == "fleet"
        if stacks and self.models_per_shard(data, device_type) == 1:
            return self.footprint(data.shape, data.classes).large_stack_size()
        return 1

    def rough_seconds(self, data: TrainingSet) -> float:
        footprint, steps = self.footprint(data.shape, data.classes), self.schedule(data.size).steps
        products = 3 * footprint.multiplications * len(data.records) * self.epochs / _PER_SECOND
        fleet = self.engine_for(data.shape, data.classes)[0] == "fleet"
        return products + steps * (_STEP_SECONDS if fleet else 20 * _STEP_SECONDS)

    def fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Models:
        from fairgain.learners.networks.training import train

        return train(
            lambda: self.build_for(data.shape, data.classes, data.schema),
            self,
            self.engine_for(data.shape, data.classes)[0],
            self.footprint(data.shape, data.classes),
            data,
            members,
            seeds,
            device,
        )

    def time_fit(
        self, data: TrainingSet, members: NDArray[np.bool_], seeds: Sequence[int], device: str
    ) -> Timing:
        """Time short epochs on a part of the rows, with batches of the real size."""
        schedule = self.schedule(data.size)
        # Stacked models need real sampling, as their batches are padded to the longest.
        steps = min(schedule.steps_per_epoch, _TIMED_STEPS if len(seeds) > 1 else 1)
        rows = round(data.included(members).sum() / len(seeds) * schedule.rate * steps)
        records = data.records[:rows]
        groups = data.groups[:rows] if self.by.regularises and data.groups is not None else None
        part = TrainingSet(
            records,
            rows,
            data.classes,
            data.schema,
            groups=groups,
            group_count=data.group_count,
        )

        def fit(epochs: int) -> Models:
            short = self.model_copy(update={"epochs": epochs, "batch_size": -(-rows // steps)})
            return short.fit(part, members[:, :0], seeds, device)

        return time_by_rounds(fit, schedule.steps / steps)

    def build_for(self, shape: tuple[int, ...], classes: int, schema: Schema) -> "nn.Module":
        """The network, taking records as they are stored."""
        from torch import nn

        network, first = self.build(shape, classes), standardising(schema)
        return nn.Sequential(*first, network) if first else network


def standardising(schema: Schema) -> "list[nn.Module]":
    """The layers that come before a network: one for images, and none for a table."""
    from fairgain.learners.networks.architectures import Standardise

    return [Standardise(schema.mean, schema.deviation)] if schema.mean else []


@cache
def _footprint(learner: Network, shape: tuple[int, ...], classes: int) -> "Footprint":
    from fairgain.learners.networks.footprint import measure_footprint

    return measure_footprint(lambda: learner.build(shape, classes), shape)
