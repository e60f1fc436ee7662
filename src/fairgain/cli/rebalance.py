"""`fairgain rebalance`. Its options are the arguments of `run_rebalance`, by name."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.audit import audit
from fairgain.cli.given import options_or_plan
from fairgain.cli.options import option, with_options_of
from fairgain.report.terminal import print_rebalanced

_PANEL = "Rebalancing"


@with_options_of(audit)
def rebalance(
    context: typer.Context,
    *,
    passes: Annotated[
        int | None, option(_PANEL, "Rounds of games that correct the weights.", "N", 2)
    ] = None,
    keep_gain: Annotated[
        float | None, option(_PANEL, "The share of the mean gain to aim for.", "SHARE", 0.87)
    ] = None,
    reward_budget: Annotated[
        float | None, option(_PANEL, "Also share out this much gain as rewards.", "B")
    ] = None,
    **audit_options: Any,
) -> None:
    """Fit a weight for each audited user that lowers unfairness, and prove it on fresh games."""
    own = {"passes": passes, "keep_gain": keep_gain, "reward_budget": reward_budget}
    if given := options_or_plan(context, rebalance=own):
        from fairgain.commands.audit.gates import enforce_gates
        from fairgain.commands.rebalance.run import run_rebalance

        summary = run_rebalance(**given).summary
        print_rebalanced(summary, Path(given["out"]))
        enforce_gates(summary)
