"""The command line: parsing and printing only. Commands import their work when they run."""

import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from fairgain import __version__
from fairgain.cli.commands import typer_function
from fairgain.cli.data import data
from fairgain.cli.inspect import inspect
from fairgain.cli.person import person
from fairgain.cli.predict import predict
from fairgain.cli.stage import stage
from fairgain.cli.ui import ui
from fairgain.commands.registry import COMMANDS
from fairgain.errors import GateFailed, InputError, RunError
from fairgain.startup import collect_less_often

_RESEARCH = "Research"
_HEADINGS = {
    "Everyday commands": ("census", "train", "predict", "person", "inspect", "calibrate", "groups"),
    _RESEARCH: ("audit", "rebalance", "federated", "analyze"),
    "Data sets and the pipeline": ("data", "stage", "ui"),
}
"""The commands as the help lists them. One that is not named here counts as research."""


def _add_commands(app: typer.Typer) -> None:
    decide = typer.Typer(
        no_args_is_help=True, help="Measure who loses money or rights when counts get noise."
    )
    functions: dict[str, Callable[..., None]] = {
        each.__name__: each for each in (predict, person, inspect, data, stage, ui)
    }
    for command in COMMANDS:
        if command.stage == command.section:
            functions[command.section] = typer_function(command)
        else:
            decide.command(command.section)(typer_function(command))
    for heading, names in _HEADINGS.items():
        for name in names:
            app.command(name, rich_help_panel=heading)(functions.pop(name))
    for name, function in functions.items():
        app.command(name, rich_help_panel=_RESEARCH)(function)
    app.add_typer(decide, name="decide", rich_help_panel=_RESEARCH)


# A traceback with local variables would print the user's records.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_add_commands(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fairgain {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Audit what each person risks and gains when their data trains a private model."""


def main() -> None:
    collect_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack ε, or a user's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app(prog_name="fairgain")
    except GateFailed as failure:
        print(f"gate failed: {failure}", file=sys.stderr)
        sys.exit(3)
    except MemoryError:
        print(
            "error: out of memory; finished work is kept, so run it again with fewer --workers, "
            "or with fewer rows or users",
            file=sys.stderr,
        )
        sys.exit(1)
    except (InputError, RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
