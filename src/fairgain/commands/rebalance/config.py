"""The options of `fairgain rebalance`."""

from typing import Self

from pydantic import Field, model_validator

from fairgain.commands.audit.config import AuditConfig
from fairgain.commands.census.config import FEWEST_MODELS, MODELS
from fairgain.options import Options


class Fitting(Options):
    panel = "Rebalancing"

    passes: int = Field(default=2, ge=0, le=20)
    """Rounds of games that correct the weights."""
    keep_gain: float = Field(default=0.87, gt=0, le=1)
    """The share of the mean gain to aim for."""
    reward_budget: float | None = Field(default=None, ge=0)
    """Also share out this much gain, as the rewards that would repair the first audit."""


class RebalanceConfig(Fitting, AuditConfig):
    """Fit a weight for each user that lowers unfairness, and test it on fresh models."""

    name = "rebalance"
    function = "fairgain.commands.rebalance.run:run_rebalance"
    estimator = "fairgain.commands.rebalance.run:plan_rebalance"
    takes_over = ("audit", "census")
    panel = "Rebalancing"

    everyone: bool = False
    """Weigh every person, by a census, and judge the weights by a fresh one."""
    models: int = Field(default=MODELS, ge=FEWEST_MODELS, le=2000)
    """With --everyone: the models of each census."""

    @model_validator(mode="after")
    def _suit_the_mode(self) -> Self:
        if not self.everyone and "models" in self.model_fields_set:
            raise ValueError("--models needs --everyone")
        stated = (self.fail_above_risk, self.fail_above_unfairness, self.reward_budget)
        if self.everyone and stated != (None, None, None):
            raise ValueError("gates and rewards need an audit's games, and --everyone plays none")
        return self
