"""`fairgain rebalance`. Its options are the arguments of `run_rebalance`, by name."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from fairgain.cli.audit import audit, options_or_plan
from fairgain.cli.audit_options import option
from fairgain.cli.printing import print_rebalanced

_PANEL = "Rebalancing"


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
        from fairgain.studies.gates import enforce_gates
        from fairgain.studies.rebalance import run_rebalance

        summary = run_rebalance(**given).summary
        print_rebalanced(summary, Path(given["out"]))
        enforce_gates(summary)


# Typer reads a command's options from its signature, so those of `audit` are copied in.
_own = [p for p in inspect.signature(rebalance).parameters.values() if p.kind is p.KEYWORD_ONLY]
rebalance.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [*inspect.signature(audit).parameters.values(), *_own]
)
