"""Finding one's way among an audit's entries and their users."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairgain.report.wording import Entry

SETTING = ("dataset", "learner", "level")
NO_GAIN, GAINS, NO_RISK = "at risk, no gain shown", "at risk, gains", "no risk shown"


@dataclass(frozen=True)
class RankedEntry:
    """An entry and its users, worst deal first, each with a `finding`."""

    entry: Entry
    users: pd.DataFrame


def with_users(entries: Sequence[Entry], users: pd.DataFrame) -> list[RankedEntry]:
    at_risk = users["risk_simultaneous"] > 0
    findings = np.select([~at_risk, users["gain_low"] > 0], [NO_RISK, GAINS], NO_GAIN)
    ranked = users.assign(finding=findings).sort_values(["d", "risk"], ascending=[True, False])
    keys = [*SETTING, "defense", "attack"]
    found = {
        tuple(None if pd.isna(part) else part for part in names): rows
        for names, rows in ranked.groupby(keys, dropna=False, sort=False)
    }
    return [RankedEntry(entry, found[names_of(entry, *keys)]) for entry in entries]


def names_of(entry: Entry, *keys: str) -> tuple[Any, ...]:
    return tuple(entry[key] for key in keys)


def grouped(entries: Iterable[Entry], *keys: str) -> list[list[Entry]]:
    """Entries that agree in those keys, in the order in which they first appear."""
    groups: dict[tuple[Any, ...], list[Entry]] = {}
    for entry in entries:
        groups.setdefault(names_of(entry, *keys), []).append(entry)
    return list(groups.values())


def of_first_attack(
    entries: Sequence[Entry], users: pd.DataFrame
) -> tuple[list[Entry], pd.DataFrame]:
    attack = entries[0]["attack"]
    own = [entry for entry in entries if entry["attack"] == attack]
    return own, users[users["attack"] == attack]


def meaningful(entry: Entry) -> float | None:
    """Its unfairness, if a leak is detected."""
    return entry["unfairness"] if entry["leak_detected"] else None


def nearest_to_claim(entry: Entry) -> Entry:
    """Return the user of a judged entry whose certified risk is furthest above their own ε.

    Their `rows` are 1 unless copies leave with them.
    """
    if copies := entry.get("copies"):
        return copies["nearest"]
    return {
        "user": entry["max_risk_overall_user"],
        "rows": 1,
        "risk_overall": entry["max_risk_overall"],
        "epsilon": entry["epsilon_upper"],
    }


def out_of_reach(entry: Entry) -> bool:
    """Return whether even a perfect attack could not have contradicted the entry's claim."""
    copies = entry.get("copies")
    least = copies["least_epsilon"] if copies else entry["epsilon_upper"]
    return least is None or least >= entry["certified_ceiling"]


def protection(entry: Entry) -> float:
    """Noise protects more as it grows, and a budget as it shrinks."""
    return (entry["level"] or 0) * (1 if entry["level_name"] == "sigma" else -1)


def strongest(entries: Iterable[Entry]) -> Entry:
    """The entry with the largest bound that holds over the whole audit, or a contradiction."""
    return max(entries, key=lambda entry: (entry["exceeds_claim"], entry["max_risk_overall"]))
