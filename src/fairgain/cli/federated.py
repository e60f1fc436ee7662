"""`fairgain federated`. Its options are the arguments of `run_federated`, by name."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.audit import audit
from fairgain.cli.given import given_options
from fairgain.cli.options import option, with_options_of
from fairgain.report.federated_wording import cautions, finding

_SHARED = "delta confidence categorical separator encoding header sheet track"


@with_options_of(audit, *_SHARED.split())
def federated(
    context: typer.Context,
    *,
    data: Annotated[str, typer.Argument(help="A table of text by user, or LEAF JSON.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="For the results; reuse it to resume.")],
    user: Annotated[str | None, option("Data", "The column that names the writer.", "COL")] = None,
    text: Annotated[str | None, option("Data", "The column that holds the text.", "COL")] = None,
    word_list: Annotated[
        str | None,
        option("Data", "Public words, one to a line. Without it, ε leaves them out.", "FILE"),
    ] = None,
    words: Annotated[
        int | None, option("Data", "Most words that the model knows.", "N", "the list, or 1000")
    ] = None,
    sigma: Annotated[
        list[float] | None, option("Training", "The noise multiplier. May repeat.", "S", 1)
    ] = None,
    epsilon: Annotated[
        list[float] | None, option("Training", "Solve for the noise. May repeat.", "E")
    ] = None,
    rounds: Annotated[int | None, option("Training", "Rounds of averaging.", "N", 100)] = None,
    cohort: Annotated[
        int | None, option("Training", "Expected users in a round.", "N", 100)
    ] = None,
    clip: Annotated[float | None, option("Training", "Norm bound of an update.", "C", 2)] = None,
    local_steps: Annotated[
        int | None, option("Training", "A user's steps in a round.", "N", 4)
    ] = None,
    batch_size: Annotated[int | None, option("Training", "Passages in a step.", "N", 8)] = None,
    learning_rate: Annotated[float | None, option("Training", "Users' step size.", "R", 3)] = None,
    units: Annotated[int | None, option("Training", "The model's width.", "N", 64)] = None,
    seed: Annotated[int | None, option("Training", "Fixes every draw.", "N", "0")] = None,
    **shared: Any,
) -> None:
    """Measure whose next words a model stops predicting under user-level privacy."""
    from fairgain.commands.federated.run import run_federated

    summary = run_federated(**given_options(context)).summary
    findings = [f"\n{finding(entry)}" for entry in summary["results"]]
    print(*findings, "", *cautions(summary), f"Report: {Path(out, 'report.html')}", sep="\n")
