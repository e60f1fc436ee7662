"""The options of `fairgain census`."""

from functools import cached_property
from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from fairgain.config import EMPTY, Several
from fairgain.data.config import TrainSize
from fairgain.game.config import MOST_GAMES, CanaryConfig
from fairgain.learners.methods import CensusMethod
from fairgain.options import Column
from fairgain.studies.config import FEWEST_MODELS, MODELS, StudyConfig


class CensusConfig(StudyConfig, CanaryConfig):
    """Find out whom a model exposes, and what privacy would cost.

    By default, it compares an ordinary model of a table with private ones at ε = 3 and 1.
    """

    name = "census"
    panel = "Census"

    models: int = Field(default=MODELS, ge=FEWEST_MODELS, le=2000)
    """Models that screen everyone, rounded up to a multiple of 4. More give closer estimates.
    A language model gets 4 models and 4 games by default."""
    confirm: int = Field(default=100, ge=0)
    """How many of the worst off play fresh games, which alone can certify; 0 skips them."""
    games: int = Field(default=400, ge=2, le=MOST_GAMES)
    """The confirming games, for each setting. A handful certify the worst off as a group, and
    hundreds certify each of them."""
    minutes: PositiveFloat | None = None
    """Take about this long, by choosing --models and --games where they are not given."""
    method: Several[CensusMethod] = EMPTY
    """How to train the networks; by default, dpsgd. Several methods are compared."""
    compare: bool = False
    """Compare each level and defense with plain training, with intervals."""
    sensitive: Several[Column] = EMPTY
    """Test whether a model gives this column away to someone who knows a person's other ones."""
    replace: bool = False
    """Drop the settings that earlier runs left on the folder's page."""
    train_size: TrainSize = Field(
        default="all", description="Take a random sample of at most this many rows, or 'all'."
    )

    @property
    def compares(self) -> bool:
        return self.compare or len(set(self.method)) > 1

    @cached_property
    def for_each_model(self) -> list[Self]:
        """The options as they would be with each --model alone."""
        if len(self.model) == 1:
            return [self]
        return [self.parse(self.keywords | {"model": [each]}) for each in self.model]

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
