"""An audit in one call, without DVC."""

from dataclasses import replace

from fairgain.commands.audit.config import AuditConfig
from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.plan import describe_plan
from fairgain.commands.audit.play import play
from fairgain.commands.audit.result import AuditResult
from fairgain.commands.audit.select import select_users
from fairgain.commands.audit.study import Study, read_prepared
from fairgain.commands.executor import Workspace, command
from fairgain.commands.prepare import Prepared
from fairgain.shards.runner import Runner


@command(AuditConfig)
def run_audit(config: AuditConfig, workspace: Workspace) -> AuditResult:
    """Play the membership game on a data set, and measure each audited user's risk and gain.

    `learner` may also be a `torch.nn.Module`, a scikit-learn style classifier or a function that
    makes either. A failed gate raises nothing: the result's `passed` is then false.
    """
    prepared, study = read_prepared(config, workspace.progress)
    runner, selection, settings = play_audit(prepared, study, workspace)
    result = measure(settings, runner.store, study.audit, workspace.progress)
    return replace(result, _selections=[selection])


def play_audit(
    prepared: Prepared, study: Study, workspace: Workspace
) -> tuple[Runner, Selection, list[Setting]]:
    plan = describe_plan(prepared, study, [])
    runner = workspace.runner(study.compute)
    workspace.begin(*plan)
    selection = select_users(prepared, study, [], runner)
    return runner, selection, play(prepared, selection, study, [], runner)
