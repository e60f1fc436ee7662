"""The options of `fairgain rebalance`."""

from pydantic import Field

from fairgain.commands.audit.config import AuditConfig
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
    """Fit a weight for each audited user that lowers unfairness, and prove it on fresh games."""

    name = "rebalance"
    function = "fairgain.commands.rebalance.run:run_rebalance"
    takes_over = ("audit",)
