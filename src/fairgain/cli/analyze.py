"""`fairgain analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgain.cli import table_options as table
from fairgain.cli.options import Attack, FailAboveRisk, FailAboveUnfairness
from fairgain.report.terminal import print_results


def analyze(
    outcomes: Annotated[
        Path, typer.Argument(help="A table with the columns game, user, member, loss, correct.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results.")],
    delta: Annotated[float, typer.Option(metavar="D", help="The δ of DP.")] = 1e-5,
    confidence: Annotated[float, typer.Option(metavar="P", help="Of bounds and intervals.")] = 0.95,
    attack: Attack = None,
    fail_above_risk: FailAboveRisk = None,
    fail_above_unfairness: FailAboveUnfairness = None,
    separator: table.Separator = None,
    encoding: table.Encoding = None,
    decimal: table.Decimal = None,
    header: table.Header = None,
    sheet: table.Sheet = None,
) -> None:
    """Measure risk, gain and unfairness from games that were played with any framework."""
    from fairgain.audit.config import AnalysisConfig
    from fairgain.commands.analyze import analyze_file
    from fairgain.commands.audit.gates import enforce_gates
    from fairgain.data.config import TableOptions
    from fairgain.progress import Progress

    settings = AnalysisConfig.parse(
        {
            "delta": delta,
            "confidence": confidence,
            "attacks": attack or "loss",
            "fail_above_risk": fail_above_risk,
            "fail_above_unfairness": fail_above_unfairness,
        }
    )
    reading = {"separator": separator, "encoding": encoding, "decimal": decimal}
    options = TableOptions.parse(reading | {"header": header, "sheet": sheet})
    summary = analyze_file(outcomes, options, out, settings, Progress()).summary
    print_results(summary, out)
    enforce_gates(summary)
