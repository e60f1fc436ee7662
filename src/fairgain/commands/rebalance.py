"""`fairgain rebalance`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.rebalance.config import RebalanceConfig
from fairgain.studies.rebalance.everyone_result import EveryoneResult
from fairgain.studies.rebalance.result import RebalanceResult
from fairgain.studies.rebalance.run import rebalance


@command(RebalanceConfig)
def run_rebalance(config: RebalanceConfig) -> RebalanceResult | EveryoneResult:
    """Audit, fit a weight for each audited user, and audit again on fresh games.

    The learners must be networks. With `everyone`, censuses take the place of the audits.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_rebalance("table.csv", label="income", sigma=0.3)
        >>> lightest = result.weights.nsmallest(5, "weight")
    """
    return execute(config, rebalance)
