"""The options of `fairgain rebalance`."""

from typing import Self

from pydantic import Field, model_validator

from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.config import FEWEST_FOR_FITTING, MODELS, Fitting


class RebalanceConfig(Fitting, AuditConfig):
    """Fit a weight for each user that lowers unfairness, and test it on fresh models."""

    name = "rebalance"
    takes_over = ("audit", "census")
    panel = "Rebalancing"

    everyone: bool = False
    """Weigh every person, by a census, and judge the weights by a fresh one."""
    models: int = Field(default=MODELS, ge=FEWEST_FOR_FITTING, le=2000)
    """With --everyone: the models of each census."""

    @model_validator(mode="after")
    def _suit_the_mode(self) -> Self:
        if not self.everyone and "models" in self.model_fields_set:
            raise ValueError("--models needs --everyone")
        stated = (self.fail_above_risk, self.fail_above_unfairness, self.reward_budget)
        if self.everyone and stated != (None, None, None):
            raise ValueError("gates and rewards need an audit's games, and --everyone plays none")
        return self
