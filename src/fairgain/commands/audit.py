"""`fairgain audit`."""

from functools import partial
from pathlib import Path
from typing import Any

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command, read_keywords
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.audit.run import audit
from fairgain.studies.census.config import CensusConfig
from fairgain.studies.census.run import census_of

_OF_THE_AUDIT_ALONE = {"fail_above_risk", "fail_above_unfairness", "games", "canaries"}


@command(AuditConfig)
def run_audit(config: AuditConfig) -> AuditResult:
    """Play the membership game on a data set, and measure each audited user's risk and gain.

    `learner` may also be a `torch.nn.Module`, a scikit-learn style classifier or a function that
    makes either. A failed gate raises nothing: the result's `passed` is then false.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_audit("table.csv", label="income", sigma=0.7)
        >>> worst_deals = result.users.nsmallest(5, "d")
    """
    return execute(config, partial(audit, attack_model=_attack_model))


def _attack_model(config: AuditConfig, folder: Path) -> dict[str, Any]:
    """Return the summary of a census, as a trained model's references must vary every row."""
    shared = {each.keyword for each in CensusConfig.options()} - _OF_THE_AUDIT_ALONE
    keywords = {key: value for key, value in config.keywords.items() if key in shared}
    keywords |= {"out": folder, "track": False, "confirm": 0, "train_size": "all", "replace": True}
    return execute(read_keywords(CensusConfig, keywords), census_of).summary
