"""`fairgain federated`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.federated.config import FederatedConfig
from fairgain.studies.federated.result import FederatedResult
from fairgain.studies.federated.run import study_federation


@command(FederatedConfig)
def run_federated(config: FederatedConfig) -> FederatedResult:
    """Train a next-word model by federated averaging, with and without user-level privacy, and
    measure each user's accuracy against their vocabulary.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_federated("posts.csv", user="author", text="body", sigma=1)
        >>> worst_served = result.users.nsmallest(5, "accuracy")
    """
    return execute(config, study_federation)
