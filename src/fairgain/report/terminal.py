"""The few lines that end a command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairgain.progress import plain_console
from fairgain.report import wording
from fairgain.report.entries import nearest_to_claim


def print_lines(folder: Path, *lines: str) -> None:
    report = f"Report: {folder / 'report.html'}"
    plain_console().print("\n".join([*lines, report]), soft_wrap=True)


def noted(summary: Mapping[str, Any]) -> list[str]:
    return [f"Note: {note}." for note in summary["notes"]]


def print_contradiction(entries: list[Mapping[str, Any]]) -> None:
    if broken := [entry for entry in entries if entry["exceeds_claim"]]:
        worst = max(broken, key=_excess)
        user = nearest_to_claim(worst)
        plain_console().print(
            f"\nTHE CLAIMED ε IS CONTRADICTED: {wording.pair(worst)}, {wording.level(worst)}, "
            f"claims {wording.claimed_for(user)}, but user {user['user']!r} has a certified risk "
            f"of at least {wording.lower(user['risk_overall'])}. Do not rely on this training.",
            style="bold red",
            soft_wrap=True,
        )


def _excess(entry: Mapping[str, Any]) -> float:
    user = nearest_to_claim(entry)
    return user["risk_overall"] - user["epsilon"]
