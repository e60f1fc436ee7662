"""The commands that write a folder of results."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import typer

from fairgain.cli.flags import read_flags, with_flags
from fairgain.commands.analyze.config import AnalyzeConfig
from fairgain.commands.audit.config import AuditConfig
from fairgain.commands.calibrate.config import CalibrateConfig
from fairgain.commands.census.config import CensusConfig
from fairgain.commands.decide.config import AllotConfig, ThresholdConfig
from fairgain.commands.federated.config import FederatedConfig
from fairgain.commands.gates import enforce_gates
from fairgain.commands.groups.config import GroupsConfig
from fairgain.commands.options import Command
from fairgain.commands.rebalance.config import RebalanceConfig
from fairgain.commands.train.config import TrainConfig
from fairgain.errors import InputError
from fairgain.progress import Progress

COMMANDS: tuple[type[Command], ...] = (
    CensusConfig,
    CalibrateConfig,
    TrainConfig,
    AuditConfig,
    RebalanceConfig,
    GroupsConfig,
    FederatedConfig,
    AllotConfig,
    ThresholdConfig,
    AnalyzeConfig,
)
_PLAN = typer.Option(False, "--plan", help="Only estimate time, memory and disk; needs no --out.")


def typer_function(kind: type[Command]) -> Callable[..., None]:
    options = [each for each in kind.options() if each.name not in ("data", "progress")]
    argument = typer.Argument(help=kind.data_help)

    def run(data: str = argument, **typed: Any) -> None:
        given = read_flags(options, typed)
        if not given.get("out"):
            raise InputError("say where the results go with --out DIR")
        result = kind.call(data=data, **given)
        result._print(Path(given["out"]))
        enforce_gates(result.summary)

    def run_or_plan(data: str = argument, plan: bool = _PLAN, **typed: Any) -> None:
        if not plan:
            return run(data, **typed)
        from fairgain.commands.executor import resumed

        config = resumed(kind.parse(read_flags(options, typed) | {"data": data}), Progress())
        print("\n".join(resolve_name(str(kind.estimator))(config, Progress())))

    if kind.estimator:
        return with_flags(options)(run_or_plan)
    return with_flags(options, required=["out"])(run)
