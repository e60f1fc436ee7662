"""`fairgain census`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.result import CensusResult
from fairgain.studies.census.run import census_of


@command(CensusConfig)
def run_census(config: CensusConfig) -> CensusResult:
    """Estimate every person's risk and gain, and certify the risk of the worst off on fresh games.

    `learner` may also be a `torch.nn.Module`, a scikit-learn style classifier or a function that
    makes either. A failed gate raises nothing: the result's `passed` is then false.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_census("table.csv", label="income", sigma=0.7)
        >>> most_exposed = result.people.head(20)
    """
    return execute(config, census_of)
