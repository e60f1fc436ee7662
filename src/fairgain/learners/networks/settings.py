"""The settings of DP-SGD. The defaults are the paper's."""

from typing import Literal

from pydantic import Field

from fairgain.privacy.dpsgd import Schedule
from fairgain.settings import Settings


class DPSGD(Settings):
    sigma: float = Field(0.1, ge=1e-3, le=1e4)
    """The noise multiplier."""
    clip: float = Field(1.0, gt=0)
    batch_size: int = Field(512, ge=1)
    epochs: int = Field(50, ge=1)
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)

    def schedule(self, base_size: int) -> Schedule:
        return Schedule(base_size, self.batch_size, self.epochs)
