"""The lines that end a rebalancing."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairgain.report import wording
from fairgain.report.census.remedies import advice
from fairgain.report.terminal import noted, print_contradiction, print_lines


def print_rebalanced(summary: Mapping[str, Any], folder: Path) -> None:
    entries = summary["results"]
    scope = "Only the audited users have weights"
    scope = "These figures are estimates" if summary.get("everyone") else scope
    lines = [
        *(f"\n{wording.setting(entry)}: {wording.rebalanced(entry)}" for entry in entries),
        *(f"\n{line}" for line in advice(summary.get("comparison", []))),
        f"\n{scope}, and every ε holds given the weights.",
        *(f"The earlier {name} is kept in {folder / name}." for name in summary.get("kept", ())),
        *noted(summary),
        wording.NOT_PRIVATE,
        f"Weights: {folder / 'weights.csv'}",
    ]
    print_lines(folder, *lines)
    print_contradiction([each[stage] for each in entries for stage in ("before", "after")])
