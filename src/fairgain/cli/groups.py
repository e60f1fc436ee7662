"""`fairgain groups`. Its options are the arguments of `run_groups`, by name."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.audit import audit
from fairgain.cli.given import given_options
from fairgain.cli.options import option, with_options_of
from fairgain.commands.groups.options import AUDIT_OPTIONS
from fairgain.report.terminal import print_groups


@with_options_of(audit, "data", *AUDIT_OPTIONS, "track")
def groups(
    context: typer.Context,
    *,
    out: Annotated[str, typer.Option(metavar="DIR", help="For the results; reuse it to resume.")],
    group: Annotated[list[str], option("Data", "Compare this column's values. May repeat.", "COL")],
    train_size: Annotated[
        str | None, option("Data", "Most rows to train on; 'all' takes 80%.", "N", "all")
    ] = None,
    minority: Annotated[
        str | None, option("Data", "The group to cut, such as label=8.", "GROUP", "the smallest")
    ] = None,
    minority_size: Annotated[
        int | None, option("Data", "Train on only this many of the minority's rows.", "N")
    ] = None,
    learner: Annotated[
        str | None,
        option(
            "Training",
            "small-fc, fc, convnet, resnet18 or module:factory.",
            "NAME",
            "small-fc; for images, convnet",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        option(
            "Training",
            "dpsgd, dpsgd-f, global-adapt, early-stopping, regularised, regularised-published, "
            "clip-only, noise-only, fair-exponential, fair-no-regret or fair-no-regret-linear. "
            "May repeat.",
            "NAME",
            "the first three",
        ),
    ] = None,
    runs: Annotated[int | None, option("Training", "Models for each method.", "N", 5)] = None,
    sigma: Annotated[float | None, option("Training", "The noise multiplier.", "S", 1)] = None,
    epsilon: Annotated[float | None, option("Training", "Solve for the noise.", "E")] = None,
    learning_rate: Annotated[
        list[float] | None, option("Training", "If repeated, each method takes its best.", "R")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        option(
            "Training",
            "Also try these values of clip, sigma, epsilon, batch_size, epochs or minority_size, "
            "as in clip=0.1,1,10. May repeat.",
            "KEY=VALUES",
        ),
    ] = None,
    stop_tolerance: Annotated[
        float | None, option("Training", "The accuracy that early stopping may give up.", "A", 0.01)
    ] = None,
    stop_epsilon: Annotated[
        float | None, option("Training", "Protect early stopping's validation rows with it.", "E")
    ] = None,
    **shared: Any,
) -> None:
    """Measure the accuracy that each group loses to privacy, with and without repairs."""
    from fairgain.commands.groups.run import run_groups

    print_groups(run_groups(**given_options(context)).summary, Path(out))
