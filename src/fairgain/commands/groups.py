"""`fairgain groups`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.groups.config import GroupsConfig
from fairgain.studies.groups.result import GroupResult
from fairgain.studies.groups.run import audit_groups


@command(GroupsConfig)
def run_groups(config: GroupsConfig) -> GroupResult:
    """Train a network with and without privacy, and measure the accuracy that each group loses.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_groups("table.csv", label="income", group="sex", method="dpsgd")
        >>> losers = result.groups.nlargest(1, "privacy_cost")
    """
    return execute(config, audit_groups)
