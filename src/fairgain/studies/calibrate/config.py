"""The options of `fairgain calibrate`."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.audit.config import Accounting
from fairgain.data.config import Roles, TrainSize
from fairgain.game.config import MOST_GAMES, UnitConfig
from fairgain.learners.methods import CalibrateMethod
from fairgain.options import Seeded
from fairgain.shards.compute import ComputeConfig
from fairgain.studies.config import FEWEST_FOR_FITTING, MODELS
from fairgain.studies.options import Choosing, Tracked

LARGEST_ADVANTAGE = 0.99


class CalibrateConfig(Tracked, Seeded, Roles, Choosing, UnitConfig, Accounting, ComputeConfig):
    """Find the least noise that meets a privacy target, and the command that trains with it."""

    name = "calibrate"
    panel = "Target"

    max_advantage: float | None = Field(default=None, gt=0, le=LARGEST_ADVANTAGE)
    """Guarantee that no attack's true-positive rate exceeds its false-positive rate by more than
    this."""
    max_risk: PositiveFloat | None = None
    """Keep the upper estimate of everyone's risk below this. That is evidence, not a guarantee."""
    trials: int = Field(default=0, ge=0, le=1000)
    """Tune the settings not given in this many trials, of 4 models each. That reads the raw rows,
    and no ε covers it."""
    method: CalibrateMethod | None = None
    """Train the network this way; by default, by dpsgd."""
    models: int = Field(default=MODELS, ge=FEWEST_FOR_FITTING, le=2000)
    """For --max-risk: the models of each census."""
    confirm: int = Field(default=100, ge=1)
    """For --max-risk: how many of the worst off play fresh games."""
    games: int = Field(default=400, ge=2, le=MOST_GAMES)
    """For --max-risk: the confirming games."""
    train_size: TrainSize = Field(
        default="all", description="Take a random sample of at most this many rows, or 'all'."
    )

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.max_advantage is None) == (self.max_risk is None):
            raise ValueError("give one target: --max-advantage or --max-risk")
        if len(self.learner) > 1:
            raise ValueError("calibrate one learner at a time")
        if "method" in self.settings:
            raise ValueError("choose the method with --method")
        return self
