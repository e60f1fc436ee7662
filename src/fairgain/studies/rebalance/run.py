"""Rebalancing in one call, without DVC."""

from dataclasses import replace

from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.studies.audit.estimate import plan_audit
from fairgain.studies.audit.plan import read_audit
from fairgain.studies.audit.run import play_audit
from fairgain.studies.census.plan import plan_of
from fairgain.studies.prepare import refuse_regression
from fairgain.studies.rebalance.config import RebalanceConfig
from fairgain.studies.rebalance.everyone import census_config, read_everyone, rebalance_everyone
from fairgain.studies.rebalance.everyone_result import EveryoneResult
from fairgain.studies.rebalance.result import RebalanceResult, assess
from fairgain.studies.rebalance.reweigh import reweigh
from fairgain.studies.workspace import Workspace


def rebalance(config: RebalanceConfig, workspace: Workspace) -> RebalanceResult | EveryoneResult:
    """Return the fitted weights, and how fresh models judged them."""
    if config.model:
        raise InputError("rebalancing takes no --model; attack it with `fairgain census`")
    if config.everyone:
        return rebalance_everyone(config, workspace)
    prepared, study = read_audit(config, workspace.progress)
    refuse_regression(prepared.dataset, "rebalancing")
    runner, selection, settings = play_audit(prepared, study, workspace)
    found = reweigh(prepared, selection, settings, runner.store, study, runner)
    result = assess(found, runner.store, runner.store, study, workspace.progress)
    before = replace(result.before, _selections=[selection])
    return replace(result, before=before, _audited=(prepared, selection, study))


def plan_rebalance(config: RebalanceConfig, progress: Progress) -> list[str]:
    if not config.everyone:
        return plan_audit(config, progress)
    lines = plan_of(read_everyone(config, progress), census_config(config), progress)
    return [
        *lines,
        f"That is one census. Fitting and verifying take about {2 * config.passes + 6} more.",
    ]
