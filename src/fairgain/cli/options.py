"""The options that several commands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def option(panel: str, text: str, metavar: str, default: object = False) -> Any:
    shown = default and str(default)
    return typer.Option(help=text, metavar=metavar, show_default=shown, rich_help_panel=panel)  # type: ignore[arg-type]


def with_options_of(other: Command, *names: str) -> Callable[[Command], Command]:
    """Give a command the named options of another, or all of them, in place of its `**` one.
    Typer reads a command's options from its signature."""

    def extend(command: Command) -> Command:
        context, *own, _ = inspect.signature(command).parameters.values()
        _, *theirs = inspect.signature(other).parameters.values()
        shared = [p.replace(kind=p.KEYWORD_ONLY) for p in theirs if p.name in names or not names]
        command.__signature__ = inspect.Signature([context, *own, *shared])  # type: ignore[attr-defined]
        return command

    return extend


Attack = Annotated[
    list[str] | None, option("Analysis", "loss, lira or rmia. May repeat.", "NAME", "loss")
]
FailAboveRisk = Annotated[
    float | None, option("Analysis", "Exit with 3 if a certified risk is above this.", "R")
]
FailAboveUnfairness = Annotated[
    float | None, option("Analysis", "Exit with 3 if, with a leak, unfairness is above this.", "U")
]
