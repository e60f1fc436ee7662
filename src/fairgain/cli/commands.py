"""The registry's commands, as functions that Typer takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from fairgain.cli.flags import read_flags, with_flags
from fairgain.commands.registry import Command, in_studies
from fairgain.errors import InputError
from fairgain.progress import Progress
from fairgain.studies.gates import enforce_gates

_PLAN = typer.Option(False, "--plan", help="Only estimate time, memory and disk; needs no --out.")


def typer_function(command: Command) -> Callable[..., None]:
    kind = command.config
    options = [each for each in kind.options() if each.name not in ("data", "progress")]
    argument = typer.Argument(help=kind.data_help)

    def run(data: str = argument, **typed: Any) -> None:
        given = read_flags(options, typed)
        if not given.get("out"):
            raise InputError("say where the results go with --out DIR")
        result = command.call(data=data, **given)
        result._print(Path(given["out"]))
        enforce_gates(result.summary)

    def run_or_plan(data: str = argument, *, plan: bool = _PLAN, **typed: Any) -> None:
        if not plan:
            return run(data, **typed)
        from fairgain.commands.executor import resumed

        config = resumed(kind.parse(read_flags(options, typed) | {"data": data}), Progress())
        print("\n".join(in_studies(command.plan)(config, Progress())))

    run.__doc__ = run_or_plan.__doc__ = kind.__doc__
    if command.plan:
        return with_flags(options)(run_or_plan)
    return with_flags(options, required=["out"])(run)
