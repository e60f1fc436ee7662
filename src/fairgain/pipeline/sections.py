"""The commands that a profile runs beside its audit: a section of params.yaml holds, by name,
the options of each call."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairgain.commands.audit.study import Study
from fairgain.commands.decide.run import run_allot, run_threshold
from fairgain.commands.decide.track import decision_runs
from fairgain.commands.federated.run import run_federated
from fairgain.commands.federated.track import federated_runs
from fairgain.commands.groups.run import run_groups
from fairgain.commands.groups.track import group_runs
from fairgain.errors import InputError
from fairgain.tracking.runs import Run

Summary = dict[str, Any]


@dataclass(frozen=True)
class Command:
    run: Callable[..., Any]
    inherits: tuple[str, ...]
    """The options that default to the profile's."""
    tracked: Callable[[Path], list[Run]]
    """The MLflow runs of a folder of results."""
    stage: str = ""
    """The stage that runs it, unless that has the section's name."""


COMMANDS = {
    "groups": Command(run_groups, ("seed", "delta", "device", "workers", "scheduler"), group_runs),
    "federated": Command(run_federated, ("seed", "delta"), federated_runs),
    "allot": Command(run_allot, ("seed", "delta"), decision_runs, "decide"),
    "threshold": Command(run_threshold, ("seed", "delta"), decision_runs, "decide"),
}


def run_section(section: str, study: Study, folder: Path) -> dict[str, Summary]:
    command, summaries = COMMANDS[section], {}
    profile = {"seed": study.seed, "delta": study.audit.delta, **study.compute.model_dump()}
    for name, given in getattr(study, section).items():
        options = {key: profile[key] for key in command.inherits} | given
        try:
            _check(command.run, options)
            summaries[name] = command.run(**options, out=folder / name, track=False).summary
        except InputError as error:
            raise InputError(f"{section}.{name}: {error}") from None
    return summaries


def _check(run: Callable[..., Any], options: Mapping[str, Any]) -> None:
    for key in options.keys() & {"out", "track"}:
        raise InputError(f"the pipeline sets {key}; leave it out")
    try:
        inspect.signature(run).bind(**options, out=None)
    except TypeError as error:
        raise InputError(str(error)) from None
