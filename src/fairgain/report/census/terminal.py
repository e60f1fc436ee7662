"""The lines that end a census."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.report import trained, wording
from fairgain.report.census import remedies
from fairgain.report.census import wording as census
from fairgain.report.census.page import by_entry, likely_exposed
from fairgain.report.terminal import noted, print_lines

_NAMED = 5


def print_census(summary: Mapping[str, Any], people: pd.DataFrame, folder: Path) -> None:
    entries, lines = summary["results"], []
    for entry, own in zip(entries, by_entry(entries, people), strict=True):
        claim = (
            ""
            if entry["epsilon_upper"] is None
            else f" (ε = {wording.upper(entry['epsilon_upper'])})"
        )
        lines += [
            f"\n{census.setting(entry)}{claim}: {wording.utility(entry)}.",
            f"{census.headline(entry)}. Bad deals: {entry['bad_deals']:,}. "
            f"Unfairness: {census.unfairness(entry)}.",
            census.certainty(entry),
        ]
        lines += trained.findings(entry["model_attack"]) if "model_attack" in entry else []
        if named := likely_exposed(own)[:_NAMED]:
            lines.append(f"Most exposed: {', '.join(map(repr, named))}.")
    lines += [f"\n{line}" for line in remedies.advice(summary.get("comparison", []))]
    first = entries[0]
    unit = next(filter(None, (entry["epsilon_unit"] for entry in entries)), None)
    lines += [
        f"\nExposed means a risk above {census.EXPOSED_RISK}; a bad deal also "
        f"gains under {100 * census.LITTLE_GAIN:g} points. {census.ESTIMATES}",
        *(
            [f"ε covers one model, per {unit}, at δ ≤ {first['delta']:g}; the report says more."]
            if unit
            else []
        ),
        *census.gates(summary),
        *noted(summary),
        *(
            f"THE CLAIMED ε IS CONTRADICTED: {census.contradiction(entry)} "
            "Do not rely on this training."
            for entry in entries
            if entry["exceeds_claim"]
        ),
        wording.NOT_PRIVATE,
        f"Everyone's figures: {folder / 'people.csv'}",
    ]
    print_lines(folder, *lines)
