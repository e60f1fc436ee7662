"""The settings that a census shows: those of this run, and those that earlier runs left."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fairgain.report import wording
from fairgain.report.wording import Entry


def by_entry(entries: Sequence[Entry], people: pd.DataFrame) -> list[pd.DataFrame]:
    size = entries[0]["people"]
    return [people[start : start + size] for start in range(0, len(people), size)]


def model_name(entry: Entry) -> str | None:
    """Return the name of the trained model that the entry stands for, if any."""
    return entry.get("model_attack", {}).get("model")


def claim_of(entry: Entry) -> Entry | None:
    """Return the `epsilon_upper`, `delta`, `epsilon_unit` and `caveat` of the entry's model.

    A trained model has only its own guarantee, whatever its references claim.
    """
    if attack := entry.get("model_attack"):
        return attack.get("claim")
    if entry["epsilon_upper"] is None:
        return None
    return {**entry, "caveat": "given its weights" if entry.get("method") == "weights" else None}


def with_settings(summary: Mapping[str, Any]) -> list[Entry]:
    """Return this run's entries, each with its learner's `settings`."""
    keys = dict.fromkeys(entry["key"] for entry in summary["results"])
    learners = dict(zip(keys, summary["learners"], strict=True))
    return [
        entry | {"settings": learners[entry["key"]]["settings"]} for entry in summary["results"]
    ]


def shown_entries(summary: Mapping[str, Any]) -> list[Entry]:
    """Return this run's entries and then the earlier ones.

    Each has a `distinction`: what tells it from the others that would have its title.
    """
    entries = [{**entry, "is_earlier": False} for entry in with_settings(summary)]
    entries += [{**entry, "is_earlier": True} for entry in summary.get("earlier", [])]
    return [entry | {"distinction": _distinction(entry, entries)} for entry in entries]


def _distinction(entry: Entry, entries: Sequence[Entry]) -> str:
    if name := model_name(entry):
        references = {each["key"] for each in entries if model_name(each) == name}
        return f"against {wording.setting(entry)}" if len(references) > 1 else ""
    title, own = wording.setting(entry), entry["settings"]
    others = [e["settings"] for e in entries if wording.setting(e) == title and not model_name(e)]
    differing = [key for key in own if any(other.get(key) != own[key] for other in others)]
    if {"code", "state"} & set(differing):  # These are hashes of the user's own learner.
        return f"version {entry['key'][:6]}"
    return ", ".join(f"{key} = {wording.text(own[key])}" for key in differing)
