"""The few lines that end a command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

from fairgain.progress import plain_console
from fairgain.report import trained, wording
from fairgain.report.census.remedies import advice
from fairgain.report.entries import nearest_to_claim
from fairgain.report.verdict import with_doubts

_HEADERS = ("ε claimed", "leak", "risk", "certified", "gain", "unfairness", "acc.", "AUC")
_DOUBTED = "A leak marked “maybe” could be a false alarm among so many tests."


def print_lines(folder: Path, *lines: str) -> None:
    report = f"Report: {folder / 'report.html'}"
    plain_console().print("\n".join([*lines, report]), soft_wrap=True)


def noted(summary: Mapping[str, Any]) -> list[str]:
    return [f"Note: {note}." for note in summary["notes"]]


def print_results(summary: Mapping[str, Any], folder: Path) -> None:
    console = plain_console()
    entries = with_doubts(summary["results"])
    tables: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for entry in entries:
        tables.setdefault((wording.pair(entry), entry["attack"]), []).append(entry)
    for (pair, attack), own in tables.items():
        figures = (Column(header, justify="right", overflow="fold") for header in _HEADERS)
        table = Table(
            "level",
            "defense",
            *figures,
            box=box.SIMPLE_HEAD,
            show_edge=False,
            padding=0,
        )
        for entry in own:
            table.add_row(
                f"{entry['level']:g}" if entry["level"] else "–",
                entry["defense"],
                wording.upper(entry["epsilon_upper"]),
                "maybe" if entry["doubted"] else "yes" if entry["leak_detected"] else "no",
                wording.number(entry["mean_risk"]),
                wording.lower(entry["max_risk_overall"]),
                wording.number(entry["mean_gain"], 3),
                wording.unfairness(entry),
                wording.number(entry["accuracy"], 3),
                wording.number(entry["auc"], 3),
            )
        levels = f", by {own[0]['level_name']}" if own[0]["level_name"] else ""
        console.print(f"\n{pair}{levels}, {attack} attack", table)
    unit = next(filter(None, (entry["epsilon_unit"] for entry in entries)), None)
    scope = f"ε covers one model, per {unit}, at δ ≤ {entries[0]['delta']:g}; the report says more."
    lines = [
        "\nRisk and gain are means over the audited users; certified is the largest sure risk.",
        *([scope] if unit else []),
        *(
            f"{wording.setting(entry)}: {wording.utility(entry)}."
            for entry in entries
            if "tolerance" in entry and entry["attack"] == entries[0]["attack"]
        ),
        *(trained.findings(entries[0]["model_attack"]) if "model_attack" in entries[0] else []),
        *dict.fromkeys(
            f"{wording.pair(entry)}, {wording.level(entry)}: {entry['unfairness_undefined']}."
            for entry in entries
            if entry["unfairness_undefined"] and entry["defense"] == "none"
        ),
        *([] if all(entry["leak_detected"] for entry in entries) else [wording.NO_LEAK]),
        *[_DOUBTED] * any(entry["doubted"] for entry in entries),
        *noted(summary),
        wording.NOT_PRIVATE,
    ]
    print_lines(folder, *lines)
    _print_contradiction(entries)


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
    _print_contradiction([each[stage] for each in entries for stage in ("before", "after")])


def print_groups(summary: Mapping[str, Any], folder: Path) -> None:
    lines = []
    for entry in summary["results"]:
        claim = (
            "no ε" if (upper := entry["epsilon_upper"]) is None else f"ε = {wording.upper(upper)}"
        )
        lines.append(f"\n{entry['method']} ({claim}): accuracy {entry['accuracy']:.1%}.")
        lines += [wording.who_pays(entry)] * (entry["method"] != "non-private")
        lines += entry["cautions"]
    lines += [f"\n{summary['explanation']['why']}", *noted(summary)]
    if any(each["epsilon_upper"] is not None for each in summary["results"]):
        unit, delta = summary["data"][0]["unit"], entry["delta"]
        lines.append(f"\nε covers one model, per {unit}, at δ = {delta:g}; the report says more.")
    print_lines(folder, *lines, wording.NOT_PRIVATE)


def _excess(entry: Mapping[str, Any]) -> float:
    user = nearest_to_claim(entry)
    return user["risk_overall"] - user["epsilon"]


def _print_contradiction(entries: list[Mapping[str, Any]]) -> None:
    if broken := [entry for entry in entries if entry["exceeds_claim"]]:
        worst = max(broken, key=_excess)
        user = nearest_to_claim(worst)
        plain_console().print(
            f"\nTHE CLAIMED ε IS CONTRADICTED: {wording.pair(worst)}, {wording.level(worst)}, "
            f"claims {wording.claimed_for(user)}, but user {user['user']!r} has a certified risk "
            f"of {wording.lower(user['risk_overall'])}. Do not rely on this training.",
            style="bold red",
            soft_wrap=True,
        )
