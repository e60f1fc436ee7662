"""An audit in one call, without DVC."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairgain.errors import CHECK
from fairgain.shards.runner import Runner
from fairgain.studies.audit.config import AuditConfig
from fairgain.studies.audit.manifest import PlayedSetting, Selection
from fairgain.studies.audit.measure import measure
from fairgain.studies.audit.plan import describe_plan, read_audit
from fairgain.studies.audit.play import play
from fairgain.studies.audit.result import AuditResult
from fairgain.studies.audit.select import select_users
from fairgain.studies.audit.study import Study
from fairgain.studies.prepare import Prepared
from fairgain.studies.workspace import Workspace


def audit(
    config: AuditConfig,
    workspace: Workspace,
    attack_model: Callable[[AuditConfig, Path], dict[str, Any]],
) -> AuditResult:
    """Return the audit. `attack_model` gives the summary of a census that attacks --model."""
    prepared, study = read_audit(config, workspace.progress)
    attacked = attack_model(config, workspace.folder / "model") if config.model else None
    runner, selection, settings = play_audit(prepared, study, workspace)
    result = measure(settings, runner.store, study.audit, workspace.progress)
    if attacked:
        result.summary["notes"] += [n for n in attacked["notes"] if not n.startswith(CHECK)]
        found = {_names(each): each["model_attack"] for each in attacked["results"]}
        for entry in result.summary["results"]:
            entry["model_attack"] = found.get(_names(entry), next(iter(found.values())))
    return replace(result, _selections=[selection])


def _names(entry: dict[str, Any]) -> tuple[Any, ...]:
    return entry["learner"], entry["level"], entry["defense"]


def play_audit(
    prepared: Prepared, study: Study, workspace: Workspace
) -> tuple[Runner, Selection, list[PlayedSetting]]:
    plan = describe_plan(prepared, study, [])
    runner = workspace.runner(study.compute)
    workspace.begin(*plan)
    selection = select_users(prepared, study, [], runner)
    return runner, selection, play(prepared, selection, study, [], runner)
