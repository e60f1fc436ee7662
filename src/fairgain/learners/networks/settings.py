"""The settings of DP-SGD. The defaults are the paper's."""

from typing import Literal

from pydantic import Field

from fairgain.privacy.dpsgd import Schedule
from fairgain.settings import Settings

Method = Literal["dpsgd", "dpsgd-f", "global-adapt", "non-private", "clip-only", "noise-only"]
METHOD_SETTINGS = {"method", "count_sigma", "global_bound", "global_share", "global_tolerance"}


class DPSGD(Settings):
    sigma: float = Field(0.1, ge=1e-3, le=1e4)
    """The noise multiplier."""
    clip: float = Field(1.0, gt=0)
    batch_size: int = Field(512, ge=1)
    epochs: int = Field(50, ge=1)
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    method: Method = "dpsgd"
    count_sigma: float = Field(10, gt=0)
    """The deviation of the noise on the counts that dpsgd-f and global-adapt release."""
    global_bound: float = Field(50, gt=0)
    """Where global-adapt's bound starts. It settles where a share `global_share` of the gradients
    is above `global_tolerance` times it."""
    global_share: float = Field(0.1, gt=0, lt=1)
    global_tolerance: float = Field(1, gt=0)

    @property
    def clips(self) -> bool:
        return self.method not in ("non-private", "noise-only")

    @property
    def adds_noise(self) -> bool:
        return self.method not in ("non-private", "clip-only")

    @property
    def releases_counts(self) -> bool:
        return self.method in ("dpsgd-f", "global-adapt")

    @property
    def extra_releases(self) -> int:
        """How many values besides the gradient a step releases, each at `count_sigma`."""
        return int(self.releases_counts)

    def schedule(self, base_size: int) -> Schedule:
        return Schedule(base_size, self.batch_size, self.epochs)
