"""The report of an audit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from fairgain.report import wording
from fairgain.report.audit import charts, tables
from fairgain.report.audit.verdict import judge, with_doubts
from fairgain.report.census import wording as census_wording
from fairgain.report.decide import wording as decision_wording
from fairgain.report.entries import SETTING, grouped, names_of, protection, strongest, with_users
from fairgain.report.federated import wording as federated_wording
from fairgain.report.groups import page as groups
from fairgain.report.groups import wording as group_wording
from fairgain.report.rendering import home_title, render
from fairgain.report.wording import Entry

CONFIRMED = "What it confirms"
"""The title under which a confirming audit links back to its census or calibration."""
_PARTS = {
    "census": "Census of everyone",
    "train": "A model for use",
    "groups": "Which groups pay",
    "federated": "Federated text",
    **decision_wording.TITLES,
}


def write_page(
    summary: Mapping[str, Any],
    users: pd.DataFrame,
    path: Path,
    beside: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """`beside` has, for each other command that a profile ran, its summaries by name."""
    entries = with_doubts(summary["results"])
    results = with_users(entries, users)
    settings = [strongest(own) for own in grouped(entries, *SETTING)]
    positions = {names_of(entry, *SETTING): str(index) for index, entry in enumerate(settings)}
    undefended = [entry for entry in entries if entry["defense"] == "none"]
    verdict, beside = judge(results), beside or {}
    confirms = home_title() == CONFIRMED
    next_steps = verdict.next_steps(
        trained_here=bool(summary["data"]), has_census=confirms or bool(beside.get("census"))
    )

    def choice(entry: Entry, *others: str) -> dict[str, str]:
        """The values that the pickers have when they show this entry."""
        return {"setting": positions[names_of(entry, *SETTING)]} | {k: entry[k] for k in others}

    render(
        "report.html",
        path,
        summary=summary,
        verdict=verdict,
        confirms=confirms,
        parts=_parts(beside),
        next_steps=next_steps,
        results=results,
        settings=settings,
        by_learner=[
            sorted(own, key=protection) for own in grouped(undefended, "dataset", "learner")
        ],
        by_attack=grouped(entries, *SETTING, "attack"),
        by_defense=grouped(entries, *SETTING, "defense"),
        options={
            "setting": {str(index): wording.setting(each) for index, each in enumerate(settings)},
            "attack": {entry["attack"]: entry["attack"] for entry in entries},
            "defense": {entry["defense"]: entry["defense"] for entry in entries},
        },
        choice=choice,
        charts=charts,
        tables=tables,
        census=census_wording,
        groups=groups,
        group_wording=group_wording,
        federated=federated_wording,
        decisions=decision_wording,
        beside=beside,
    )


def _parts(beside: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Return the address of each other part of a study, by its title."""
    parts = {}
    for section, title in _PARTS.items():
        for name in beside.get(section, {}):
            own_page = f"{section}/{quote(name)}/report.html"
            parts[f"{title} ({name})"] = "#train" if section == "train" else own_page
    if beside.get("rebalance"):
        parts["Rebalancing"] = "rebalance/report.html"
    return parts
