"""An audit in one call, without DVC."""

from dataclasses import replace
from typing import Any

from fairgain.commands.audit.config import AuditConfig
from fairgain.commands.audit.manifest import Selection, Setting
from fairgain.commands.audit.measure import measure
from fairgain.commands.audit.plan import describe_plan, read_audit
from fairgain.commands.audit.play import play
from fairgain.commands.audit.result import AuditResult
from fairgain.commands.audit.select import select_users
from fairgain.commands.audit.study import Study
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.census.result import CensusResult
from fairgain.commands.executor import Workspace, command
from fairgain.commands.prepare import Prepared
from fairgain.errors import CHECK
from fairgain.shards.runner import Runner

_GATES = ("fail_above_risk", "fail_above_unfairness")
_SHARED = {each.keyword for each in CensusConfig.options()} - {*_GATES, "games", "canaries"}


@command(AuditConfig)
def run_audit(config: AuditConfig, workspace: Workspace) -> AuditResult:
    """Play the membership game on a data set, and measure each audited user's risk and gain.

    `learner` may also be a `torch.nn.Module`, a scikit-learn style classifier or a function that
    makes either. A failed gate raises nothing: the result's `passed` is then false.

    Example:
        >>> import fairgain
        >>> result = fairgain.run_audit("table.csv", label="income", sigma=0.7)
        >>> worst_deals = result.users.nsmallest(5, "d")
    """
    prepared, study = read_audit(config, workspace.progress)
    attacked = None if config.model is None else _attack_model(config, workspace)
    runner, selection, settings = play_audit(prepared, study, workspace)
    result = measure(settings, runner.store, study.audit, workspace.progress)
    if attacked:
        result.summary["notes"] += [n for n in attacked.summary["notes"] if not n.startswith(CHECK)]
        found = {_names(each): each["model_attack"] for each in attacked.summary["results"]}
        for entry in result.summary["results"]:
            entry["model_attack"] = found.get(_names(entry), next(iter(found.values())))
    return replace(result, _selections=[selection])


def _attack_model(config: AuditConfig, workspace: Workspace) -> CensusResult:
    """Its references must vary every row, so they are those of a census, in the folder model/."""
    shared = {key: value for key, value in config.keywords.items() if key in _SHARED}
    own = {"out": workspace.folder / "model", "track": False, "confirm": 0, "train_size": "all"}
    return CensusConfig.call(**shared | own)


def _names(entry: dict[str, Any]) -> tuple[Any, ...]:
    return entry["learner"], entry["level"], entry["defense"]


def play_audit(
    prepared: Prepared, study: Study, workspace: Workspace
) -> tuple[Runner, Selection, list[Setting]]:
    plan = describe_plan(prepared, study, [])
    runner = workspace.runner(study.compute)
    workspace.begin(*plan)
    selection = select_users(prepared, study, [], runner)
    return runner, selection, play(prepared, selection, study, [], runner)
