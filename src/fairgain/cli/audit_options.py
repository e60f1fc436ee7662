"""The options that several commands share."""

from typing import Annotated, Any

import typer


def option(panel: str, text: str, metavar: str, default: object = False) -> Any:
    shown = default and str(default)
    return typer.Option(help=text, metavar=metavar, show_default=shown, rich_help_panel=panel)  # type: ignore[arg-type]


Attack = Annotated[
    list[str] | None, option("Analysis", "loss, lira or rmia. May repeat.", "NAME", "loss")
]
FailAboveRisk = Annotated[
    float | None, option("Analysis", "Exit with 3 if a certified risk is above this.", "R")
]
FailAboveUnfairness = Annotated[
    float | None, option("Analysis", "Exit with 3 if, with a leak, unfairness is above this.", "U")
]
