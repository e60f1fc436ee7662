"""The settings of DP-SGD. The defaults are the paper's."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from pydantic import Field

from fairgain.config import Config
from fairgain.learners.methods import (
    BOUNDARY,
    METHODS,
    PLAIN,
    Method,
    MethodSettings,
    NetworkMethod,
)
from fairgain.privacy.dpsgd import Schedule, joint_multiplier

_ALWAYS_KEYED = {
    *("sigma", "clip", "batch_size", "epochs", "optimizer", "learning_rate", "engine"),
    *("layers", "units", "activation", "kernel", "channels", "factory", "code", "state"),
}
"""The keys of stored games hold these even at their defaults. A new setting is not added here."""
_NARROW_INPUTS = 128
_LOW_SIGMA = 0.1
"""Up to this noise, the boundary rule damps in full."""
FORMAT_2_RIGHT_SIDE = 0.6
"""Games and models of format 2 had this `boundary_right_side`, without naming it."""


@dataclass(frozen=True)
class Damping:
    """The numbers of the boundary rule, as `BoundarySettings` describes them."""

    width: float
    floor: float
    start: float
    right_side: float

    @classmethod
    def for_noise(cls, sigma: float) -> "Damping":
        """Damping shrinks the gradients but not the noise, so more noise must damp fewer records.

        The constants are empirical; `benchmarks/remedies.py damping` measures what they cost.
        """
        widening = max(sigma / _LOW_SIGMA, 1) ** 1.5
        return cls(width=0.11 * widening, floor=0.125, start=1 / 3, right_side=0.4)

    def identity(self) -> dict[str, float]:
        """Return its part of a shard's key."""
        keyed = {f"boundary_{name}": value for name, value in asdict(self).items()}
        if self.right_side == FORMAT_2_RIGHT_SIDE:
            del keyed["boundary_right_side"]
        return keyed


class _Steps(Config):
    sigma: float = Field(0.1, ge=1e-3, le=1e4)
    """The gradients' own noise multiplier. With `releases`, it is above the joint one."""
    clip: float = Field(1.0, gt=0)
    batch_size: int = Field(512, ge=1)
    epochs: int = Field(50, ge=1)
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    weight_decay: float | None = Field(None, ge=0)
    """By default torch's: 0.01 for adamw, and else 0. It acts after the noise."""
    learning_rate: float = Field(1e-3, gt=0)
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of matrix products. bfloat16 rounds the clipping, so it is for shadow models only. On a
    GPU it means TF32."""
    method: NetworkMethod = PLAIN.name


class DPSGD(MethodSettings, _Steps):
    @property
    def by(self) -> Method:
        """The method that it trains by."""
        return METHODS[self.method]

    @property
    def adds_noise(self) -> bool:
        return self.by.adds_noise

    @property
    def releases(self) -> tuple[str, ...]:
        """What a step releases from its batch besides the gradient."""
        return self.by.releases(self) if self.by.releases else ()

    @property
    def joint_sigma(self) -> float:
        """The multiplier of the gradients and the `releases` together, which --sigma states."""
        extra = [self.count_sigma] * len(self.releases)
        return joint_multiplier(self.sigma, *extra) if extra else self.sigma

    @property
    def keyed_settings(self) -> set[str]:
        """The settings in a shard's key. One that is new stays out while it has its default."""
        fields = type(self).model_fields
        changed = {name for name, value in self if value != fields[name].default}
        of_others = {"method", *MethodSettings.model_fields} - set(self.by.settings.model_fields)
        return _ALWAYS_KEYED | set(self.by.always_keyed) | (changed - of_others)

    @property
    def damping(self) -> Damping:
        """The boundary rule's numbers. They come from the settings alone, so they cost no ε."""
        own = {
            "width": self.boundary_width,
            "floor": self.boundary_floor,
            "start": self.boundary_start,
            "right_side": self.boundary_right_side,
        }
        given = {name: value for name, value in own.items() if value is not None}
        return replace(Damping.for_noise(self.sigma), **given)

    def boundary_band(self, shape: Sequence[int]) -> float:
        """The width for records of that shape. More inputs bring the boundary nearer to all."""
        return self.damping.width * min(_NARROW_INPUTS / math.prod(shape), 1) ** 0.5

    def plain_steps(self, schedule: Schedule) -> int:
        """Those before the boundary rule starts: all, under any other method."""
        share = self.damping.start if self.by is BOUNDARY else 1
        return round(share * schedule.steps)

    def schedule(self, base_size: int) -> Schedule:
        return Schedule(base_size, self.batch_size, self.epochs)
