"""The lines that end a census: each setting's details, and then the verdict."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.progress import plain_console
from fairgain.report import trained, wording
from fairgain.report.census import attributes, remedies
from fairgain.report.census import wording as census
from fairgain.report.census.page import likely_exposed
from fairgain.report.census.shown import by_entry, shown_entries
from fairgain.report.census.verdict import Verdict, verdict_of
from fairgain.report.terminal import noted, print_lines
from fairgain.report.wording import Entry

_NAMED = 5


def print_census(summary: Mapping[str, Any], people: pd.DataFrame, folder: Path) -> None:
    shown, lines = shown_entries(summary), []
    entries = [entry for entry in shown if not entry["is_earlier"]]
    for entry, own in zip(entries, by_entry(entries, people), strict=True):
        lines += _details(entry, own)
    lines += [f"\n{line}" for line in remedies.advice(summary.get("comparison", []))]
    lines.append(
        f"\nExposed means a risk above {census.EXPOSED_RISK}; a bad deal also "
        f"gains under {100 * census.LITTLE_GAIN:g} points. {census.ESTIMATES}"
    )
    lines += [*census.gates(summary), *noted(summary)]
    lines += [
        f"THE CLAIMED ε IS CONTRADICTED: {census.contradiction(entry)} "
        "Do not rely on this training."
        for entry in entries
        if entry["exceeds_claim"]
    ]
    print_lines(folder, *lines, wording.NOT_PRIVATE, f"Everyone's figures: {folder / 'people.csv'}")
    plain_console().print("\n".join(_last_lines(verdict_of(summary, shown))), soft_wrap=True)


def _details(entry: Entry, people: pd.DataFrame) -> list[str]:
    about = ""
    if "model_attack" in entry:
        about = f" (its references are {wording.setting(entry)})"
    elif entry["epsilon_upper"] is not None and entry["level_name"] != "epsilon":
        about = f" (ε = {wording.upper(entry['epsilon_upper'])})"
    found = f"{census.headline(entry)}."
    if entry["exposed"]:
        found += f" Bad deals: {entry['bad_deals']:,}."
    if (mismatch := census.unfairness(entry)) != wording.MISSING:
        found += f" Worst mismatch of risk and gain, where 0 is fair: {mismatch}."
    lines = [
        f"\n{census.setting(entry)}{about}: {wording.utility(entry)}.",
        found,
        census.certainty(entry),
    ]
    if "model_attack" in entry:
        lines += trained.findings(entry["model_attack"])
    lines += attributes.lines(entry)
    if named := likely_exposed(people)[:_NAMED]:
        lines.append(f"Most exposed: {', '.join(map(repr, named))}.")
    return lines


def _last_lines(verdict: Verdict) -> list[str]:
    lines = [f"\n{verdict.headline}."]
    if verdict.sample:
        lines.append(verdict.sample)
    rows = [tuple(column.header for column in verdict.models.columns), *verdict.models.rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += [*verdict.remarks, *verdict.given_away]
    lines.append(f"Next: {verdict.next_step.advice}")
    if verdict.next_step.command:
        lines.append(f"  {verdict.next_step.command}")
    return lines
