"""`fairgain decide`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.decide.config import AllotConfig, ThresholdConfig
from fairgain.studies.decide.result import DecisionResult
from fairgain.studies.decide.run import allot, decide_by_rule


@command(AllotConfig)
def run_allot(config: AllotConfig) -> DecisionResult:
    """Measure the bias of each entity's share of a budget that is divided by noisy counts.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_allot("counts.csv", count="children", epsilon=0.1)
        >>> losers = result.entities.nsmallest(5, "bias")
    """
    return execute(config, allot)


@command(ThresholdConfig)
def run_threshold(config: ThresholdConfig) -> DecisionResult:
    """Measure each entity's chance of a wrong decision by a rule that reads noisy counts.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_threshold("counts.csv", rule="people >= 100", epsilon=0.1)
        >>> least_sure = result.entities.nlargest(5, "error")
    """
    return execute(config, decide_by_rule)
