"""The lines that end a group audit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairgain.learners.methods import NON_PRIVATE
from fairgain.report import wording
from fairgain.report.groups.wording import headline, reason, who_pays
from fairgain.report.terminal import noted, print_lines


def print_groups(summary: Mapping[str, Any], folder: Path) -> None:
    lines = []
    for entry in summary["results"]:
        claim = (
            "no ε" if (upper := entry["epsilon_upper"]) is None else f"ε = {wording.upper(upper)}"
        )
        lines.append(f"\n{entry['method']} ({claim}): accuracy {entry['accuracy']:.1%}.")
        if entry["method"] != NON_PRIVATE.name:
            lines.append(who_pays(entry))
        lines += entry["cautions"]
    lines += [f"\n{headline(summary)}.", reason(summary), *noted(summary)]
    if any(each["epsilon_upper"] is not None for each in summary["results"]):
        unit, delta = summary["data"][0]["unit"], entry["delta"]
        lines.append(f"\nε covers one model, per {unit}, at δ = {delta:g}; the report says more.")
    print_lines(folder, *lines, wording.NOT_PRIVATE)
