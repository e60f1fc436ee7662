"""The settings of DP-SGD. The defaults are the paper's."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from fairgain.config import Config
from fairgain.privacy.dpsgd import Schedule, joint_multiplier

Method = Literal[
    "dpsgd",
    "boundary",
    "dpsgd-f",
    "global-adapt",
    "regularised",
    "regularised-published",
    "non-private",
    "clip-only",
    "noise-only",
]
_RULE_SETTINGS = {"method", "count_sigma", "global_bound", "global_share", "global_tolerance"}
_REGULARISER_SETTINGS = {"gamma1", "gamma2", "wide_clip"}
RIGHT_SIDE = 0.6
"""For a record that the model gets right, boundary's width and floor are this share of theirs."""
_NARROW_INPUTS = 128
_BOUNDARY_SETTINGS = {"boundary_width", "boundary_floor", "boundary_start"}


class DPSGD(Config):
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
    """Of matrix products. bfloat16 rounds the clipping, so it is for shadow models only."""
    method: Method = "dpsgd"
    count_sigma: float = Field(10, gt=0)
    """The noise multiplier of each of `releases`. For counts, it is the deviation itself."""
    global_bound: float = Field(50, gt=0)
    """Where global-adapt's bound starts. It settles where a share `global_share` of the gradients
    is above `global_tolerance` times it."""
    global_share: float = Field(0.1, gt=0, lt=1)
    global_tolerance: float = Field(1, gt=0)
    gamma1: float = Field(1, ge=0)
    """The regulariser's weight on the groups' unequal loss to clipping."""
    gamma2: float = Field(1, ge=0)
    """Its weight on their unequal loss to noise."""
    wide_clip: float = Field(10, ge=1)
    """The bound on a gradient in the groups' sums that it releases, as a multiple of `clip`."""
    boundary_width: float = Field(0.11, gt=0)
    """How near the decision boundary a misclassified record counts in full, in weight space."""
    boundary_floor: float = Field(0.125, ge=0, le=1)
    """What one far from it counts."""
    boundary_start: float = Field(0.25, ge=0, lt=1)
    """The share of the steps in which all records count in full."""

    @property
    def clips(self) -> bool:
        return self.method not in ("non-private", "noise-only")

    @property
    def adds_noise(self) -> bool:
        return self.method not in ("non-private", "clip-only")

    @property
    def is_private(self) -> bool:
        return self.clips and self.adds_noise and self.method != "regularised-published"

    @property
    def regularises(self) -> bool:
        return self.method in ("regularised", "regularised-published")

    @property
    def releases(self) -> tuple[str, ...]:
        """What a step releases from its batch besides the gradient."""
        if self.method in ("dpsgd-f", "global-adapt"):
            return ("counts",)
        if self.method != "regularised" or not (self.gamma1 or self.gamma2):
            return ()
        for_gamma1 = ("gradients", "clipped") if self.gamma1 else ()
        for_gamma2 = ("uncertainty",) if self.gamma2 else ()
        return ("counts", *for_gamma1, *for_gamma2)

    @property
    def joint_sigma(self) -> float:
        """The multiplier of the gradients and the `releases` together, which --sigma states."""
        extra = [self.count_sigma] * len(self.releases)
        return joint_multiplier(self.sigma, *extra) if extra else self.sigma

    @property
    def unused_settings(self) -> set[str]:
        """Those that a shard's key leaves out: other methods', and one that was not set."""
        unset = {"weight_decay"} if self.weight_decay is None else set()
        unset |= {"precision"} if self.precision == "float32" else set()
        unset |= set() if self.method == "boundary" else _BOUNDARY_SETTINGS
        if self.method in ("dpsgd", "boundary"):
            return unset | _RULE_SETTINGS | _REGULARISER_SETTINGS
        return unset if self.regularises else unset | _REGULARISER_SETTINGS

    def boundary_band(self, shape: Sequence[int]) -> float:
        """The width for records of that shape. More inputs bring the boundary nearer to all."""
        return self.boundary_width * min(_NARROW_INPUTS / math.prod(shape), 1) ** 0.5

    def plain_steps(self, schedule: Schedule) -> int:
        """Those before the boundary rule starts: all, under any other method."""
        share = self.boundary_start if self.method == "boundary" else 1
        return round(share * schedule.steps)

    def schedule(self, base_size: int) -> Schedule:
        return Schedule(base_size, self.batch_size, self.epochs)
