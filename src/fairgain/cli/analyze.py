"""`fairgain analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from fairgain.cli.printing import print_results


def analyze(
    outcomes: Annotated[
        Path, typer.Argument(help="A table with the columns game, user, member, loss, correct.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results.")],
    delta: Annotated[float, typer.Option(metavar="D", help="The δ of DP.")] = 1e-5,
    confidence: Annotated[float, typer.Option(metavar="P", help="Of bounds and intervals.")] = 0.95,
) -> None:
    """Measure risk, gain and unfairness from games that were played with any framework."""
    from fairgain.audit.settings import AuditSettings
    from fairgain.progress import Progress
    from fairgain.studies.analyze import analyze_file

    settings = AuditSettings.parse({"delta": delta, "confidence": confidence})
    print_results(analyze_file(outcomes, out, settings, Progress()).summary, out)
