"""The lines that end an audit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

from fairgain.progress import plain_console
from fairgain.report import trained, wording
from fairgain.report.audit.verdict import with_doubts
from fairgain.report.terminal import noted, print_contradiction, print_lines

_HEADERS = ("ε claimed", "leak", "risk", "certified", "gain", "unfairness", "acc.", "AUC")
_DOUBTED = "A leak marked “maybe” could be a false alarm among so many tests."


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
        "\nRisk and gain are means over the audited users; someone's risk is at least the "
        "certified one. Unfairness is a mismatch of risk and gain, not discrimination. Accuracy "
        "and AUC are the model's.",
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
        *([_DOUBTED] if any(entry["doubted"] for entry in entries) else []),
        *noted(summary),
        wording.NOT_PRIVATE,
    ]
    print_lines(folder, *lines)
    print_contradiction(entries)
