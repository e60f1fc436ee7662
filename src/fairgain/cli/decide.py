"""`fairgain decide`. Its options are the arguments of `run_allot` and `run_threshold`, by name."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.audit import audit
from fairgain.cli.given import given_options
from fairgain.cli.options import option, with_options_of
from fairgain.report.decision_wording import cautions, findings

decide = typer.Typer(
    no_args_is_help=True, help="Measure who loses money or rights when counts get noise."
)
_SHARED = "delta confidence separator encoding decimal header sheet track"
_table, _noise = partial(option, "Counts"), partial(option, "Noise")
_PER_PERSON = "The most counts that one person is in."

Counts = Annotated[
    str, typer.Argument(metavar="COUNTS", help="A table with a row for each entity, or counties.")
]
Out = Annotated[str, typer.Option(metavar="DIR", help="For the results.")]
Id = Annotated[str | None, _table("The column that names the entities.", "COL", "row, from 0")]
Epsilon = Annotated[list[float], _noise("The ε of the released counts. May repeat.", "E")]
Noise = Annotated[str | None, _noise("laplace or gaussian.", "NAME", "laplace")]
Draws = Annotated[int | None, _noise("Simulated releases.", "N", 10000)]
Seed = Annotated[int | None, _noise("Fixes every draw.", "N", "0")]


@decide.command()
@with_options_of(audit, *_SHARED.split())
def allot(
    context: typer.Context,
    *,
    data: Counts,
    out: Out,
    count: Annotated[str, _table("The column by which the budget is divided.", "COL")],
    id: Id = None,
    weight: Annotated[str | None, _table("A public factor for each count.", "COL")] = None,
    budget: Annotated[float | None, _table("The money to divide.", "AMOUNT")] = None,
    epsilon: Epsilon,
    method: Annotated[
        list[str] | None,
        _noise("raw, clamp, linear-proxy, projection or temperature. May repeat.", "NAME", "all"),
    ] = None,
    noise: Noise = None,
    counts_per_person: Annotated[int | None, _noise(_PER_PERSON, "N", 1)] = None,
    draws: Draws = None,
    seed: Seed = None,
    **shared: Any,
) -> None:
    """Measure the bias of each entity's share of a budget, and compare remedies."""
    from fairgain.commands.decide.run import run_allot

    _print(run_allot(**given_options(context)).summary, out)


@decide.command()
@with_options_of(audit, *_SHARED.split())
def threshold(
    context: typer.Context,
    *,
    data: Counts,
    out: Out,
    rule: Annotated[
        str, _table("Such as '(a / b > 5% or a >= 1000) and c < 20', or voting-language.", "RULE")
    ],
    id: Id = None,
    epsilon: Epsilon,
    noise: Noise = None,
    counts_per_person: Annotated[int | None, _noise(_PER_PERSON, "N", "all of the rule's")] = None,
    draws: Draws = None,
    seed: Seed = None,
    **shared: Any,
) -> None:
    """Measure each entity's chance of a wrong decision under a rule."""
    from fairgain.commands.decide.run import run_threshold

    _print(run_threshold(**given_options(context)).summary, out)


def _print(summary: dict[str, Any], out: str) -> None:
    report = f"Report: {Path(out, 'report.html')}"
    print(*findings(summary), "", *cautions(summary), report, sep="\n")
