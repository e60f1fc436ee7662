"""`fairgain audit`. Its options are the arguments of `run_audit`, by name."""

from pathlib import Path
from typing import Annotated

import typer

from fairgain.cli import table_options as table
from fairgain.cli.given import options_or_plan
from fairgain.cli.options import Attack, FailAboveRisk, FailAboveUnfairness, option
from fairgain.report.terminal import print_results


def audit(
    context: typer.Context,
    data: Annotated[str, typer.Argument(help="A file, a folder or a data set's name.")],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="For the results and the games; reuse it to resume."),
    ] = None,
    plan: Annotated[
        bool, typer.Option("--plan", help="Only estimate time, memory and disk; needs no --out.")
    ] = False,
    label: Annotated[str | None, option("Data", "The column to predict.", "COL")] = None,
    user: Annotated[
        str | None, option("Data", "The column that names each row's person.", "COL")
    ] = None,
    group: Annotated[
        list[str] | None, option("Data", "Break the results down by it. May repeat.", "COL")
    ] = None,
    train_size: Annotated[
        str | None, option("Data", "Most rows to train on; 'all' takes 80%.", "N", 5000)
    ] = None,
    train_users: Annotated[
        int | None, option("Data", "Train on all rows of this many people instead.", "N")
    ] = None,
    min_records: Annotated[
        int | None, option("Data", "Train only on people with at least this many rows.", "N")
    ] = None,
    learner: Annotated[
        list[str] | None,
        option(
            "Training",
            "small-fc, fc, convnet, resnet18, dpboost, dpxgboost, xgboost, "
            "output-perturbation, fair-exponential, fair-no-regret, fair-no-regret-linear "
            "or module:factory. May repeat.",
            "NAME",
            "small-fc; for images, convnet",
        ),
    ] = None,
    sigma: Annotated[
        list[float] | None,
        option("Training", "Networks' noise multiplier. May repeat.", "S", "0.1, 0.7"),
    ] = None,
    budget: Annotated[
        list[float] | None,
        option("Training", "Trees' total_budget or dp_epsilon_per_tree. May repeat.", "B"),
    ] = None,
    epsilon: Annotated[
        list[float] | None, option("Training", "Solve for the level. May repeat.", "E")
    ] = None,
    epochs: Annotated[int | None, option("Training", "Passes over the data.", "N")] = None,
    batch_size: Annotated[int | None, option("Training", "Largest mean batch.", "N")] = None,
    learning_rate: Annotated[float | None, option("Training", "The step size.", "R")] = None,
    clip: Annotated[float | None, option("Training", "Gradient norm bound.", "C", 1)] = None,
    engine: Annotated[
        str | None, option("Training", "auto, fleet or opacus.", "NAME", "auto")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Any other setting of the learners. May repeat.",
            rich_help_panel="Training",
        ),
    ] = None,
    games: Annotated[int | None, option("Game", "Games for each setting.", "N", 1000)] = None,
    game: Annotated[
        str | None, option("Game", "multi-sample or one-sample.", "KIND", "multi-sample")
    ] = None,
    users: Annotated[int | None, option("Game", "Users to audit.", "N", 100)] = None,
    select: Annotated[
        str | None, option("Game", "spread (ordinary to outlier) or random.", "HOW", "spread")
    ] = None,
    unit: Annotated[
        str | None,
        option(
            "Game",
            "In or out: one record of a user, or the whole person.",
            "record|person",
            "record",
        ),
    ] = None,
    user_id: Annotated[
        list[str] | None, option("Game", "Audit these users instead. Repeat it.", "ID")
    ] = None,
    seed: Annotated[int | None, option("Game", "Fixes every draw.", "N", "0")] = None,
    defense: Annotated[
        list[str] | None, option("Analysis", "Such as top1, round2, temp5. May repeat.", "NAME")
    ] = None,
    attack: Attack = None,
    delta: Annotated[float | None, option("Analysis", "The δ of DP.", "D", "1e-5")] = None,
    confidence: Annotated[
        float | None, option("Analysis", "Of bounds and intervals.", "P", 0.95)
    ] = None,
    fail_above_risk: FailAboveRisk = None,
    fail_above_unfairness: FailAboveUnfairness = None,
    show_values: Annotated[
        bool,
        typer.Option(
            "--show-values",
            help="Put users' raw values in the results.",
            rich_help_panel="Analysis",
        ),
    ] = False,
    ignore: table.Ignore = None,
    numeric: table.Numeric = None,
    categorical: table.Categorical = None,
    date: table.Date = None,
    text: table.Text = None,
    separator: table.Separator = None,
    encoding: table.Encoding = None,
    decimal: table.Decimal = None,
    header: table.Header = None,
    sheet: table.Sheet = None,
    date_order: table.DateOrder = None,
    device: Annotated[
        str | None, option("Machine", "auto, cpu, cuda or cuda:N.", "D", "auto")
    ] = None,
    workers: Annotated[
        int | None, option("Machine", "Training processes.", "N", "one for each GPU or core")
    ] = None,
    scheduler: Annotated[
        str | None, option("Machine", "Train on this Dask scheduler's workers.", "ADDRESS")
    ] = None,
    track: Annotated[bool, typer.Option(help="Log to MLflow, by default in ./mlruns.")] = True,
) -> None:
    """Measure each user's privacy risk and gain, and how unfairly the two are matched."""
    if given := options_or_plan(context):
        from fairgain.commands.audit.gates import enforce_gates
        from fairgain.commands.audit.run import run_audit

        summary = run_audit(**given).summary
        print_results(summary, Path(given["out"]))
        enforce_gates(summary)
