"""The options of `fairgain census`."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.config import EMPTY, Several
from fairgain.data.config import TrainSize
from fairgain.game.config import MOST_GAMES, CanaryConfig
from fairgain.learners.methods import CensusMethod
from fairgain.studies.config import FEWEST_MODELS, MODELS, StudyConfig


class CensusConfig(StudyConfig, CanaryConfig):
    """Estimate everyone's privacy risk and gain, and certify the risk of the worst off."""

    name = "census"
    panel = "Census"

    models: int = Field(default=MODELS, ge=FEWEST_MODELS, le=2000)
    """Models that screen everyone, rounded up to a multiple of 4. More give closer estimates."""
    confirm: int = Field(default=100, ge=0)
    """How many of the worst off play fresh games, which alone can certify; 0 skips them."""
    games: int = Field(default=400, ge=2, le=MOST_GAMES)
    """The confirming games, for each setting."""
    minutes: PositiveFloat | None = None
    """Take about this long, by choosing --models and --games where they are not given."""
    method: Several[CensusMethod] = EMPTY
    """How to train the networks; by default, dpsgd. Several methods are compared."""
    compare: bool = False
    """Compare each level and defense with plain training, with intervals."""
    train_size: TrainSize = Field(
        default="all", description="Take a random sample of at most this many rows, or 'all'."
    )

    @property
    def compares(self) -> bool:
        return self.compare or len(set(self.method)) > 1

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        if not self.confirm and (self.fail_above_risk, self.fail_above_unfairness) != (None, None):
            raise ValueError("gates go by the confirming games, so they need --confirm above 0")
        if self.minutes and self.model_fields_set >= {"models", "games"}:
            raise ValueError(
                "--minutes chooses the models or the games; leave out one of the three"
            )
        if self.method and "method" in self.settings:
            raise ValueError("give the method once, with --method")
        return self
