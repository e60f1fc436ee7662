"""The settings that earlier runs left in a folder, which stay on its page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairgain.files import read_json
from fairgain.progress import Progress
from fairgain.report.census.shown import by_entry, model_name, with_settings
from fairgain.report.wording import Entry
from fairgain.studies.audit.entry import GROUP, VALUE
from fairgain.studies.census.learners import sha256_of_model
from fairgain.studies.census.runs import read_people

EARLIER = "earlier.csv"


@dataclass(frozen=True)
class Earlier:
    entries: list[Entry] = field(default_factory=list)
    """Each has its learner's `settings`."""
    people: pd.DataFrame = field(default_factory=pd.DataFrame)


def earlier_settings(folder: Path, summary: Mapping[str, Any], progress: Progress) -> Earlier:
    """Return the folder's settings that are about the same people, and were not run again."""
    if not (folder / "summary.json").is_file():
        return Earlier()
    stored = read_json(folder / "summary.json")
    if _terms(stored) != _terms(summary):
        progress.note(
            f"Note: the earlier census in {folder} had other rows, terms or estimates, so it "
            "leaves the page. Its models stay stored."
        )
        return Earlier()
    entries = with_settings(stored)
    tables = by_entry(entries, read_people(folder))
    if stored.get("earlier"):
        entries += stored["earlier"]
        tables += by_entry(entries, read_people(folder, EARLIER))
    again = list(map(_identity, with_settings(summary)))
    kept = [
        place
        for place, entry in enumerate(entries)
        if _identity(entry) not in again and not _has_changed(entry)
    ]
    if not kept:
        return Earlier()
    found = Earlier([entries[each] for each in kept], pd.concat([tables[each] for each in kept]))
    found = _with_groups(found, {group["column"] for group in summary["results"][0]["groups"]})
    return found if summary["data"][0]["show_values"] else _without_values(found)


def _has_changed(entry: Entry) -> bool:
    """Return whether the file of its trained model is now another, or gone."""
    name = model_name(entry)
    return name is not None and sha256_of_model(name) != entry["model_attack"]["sha256"]


def _with_groups(earlier: Earlier, columns: set[str]) -> Earlier:
    """Return it with only those group columns, which are the ones that this run names."""
    entries: list[Entry] = [
        {**entry, "groups": [group for group in entry["groups"] if group["column"] in columns]}
        for entry in earlier.entries
    ]
    groups = (name for name in earlier.people if name.startswith(GROUP))
    others = [name for name in groups if name.removeprefix(GROUP) not in columns]
    return Earlier(entries, earlier.people.drop(columns=others))


def _terms(summary: Mapping[str, Any]) -> list[Any]:
    """Return what two censuses must share for their figures to compare."""
    facts, entry = summary["data"][0], summary["results"][0]
    about_rows = [facts.get(key) for key in ("people_sha256", "people", "unit", "with_copies")]
    return [*about_rows, entry["delta"], entry["confidence"]]


def _identity(entry: Entry) -> list[Any]:
    """A trained model is known by its name alone, as a new one may have taken the file's place."""
    if name := model_name(entry):
        return [name]
    return [entry[key] for key in ("learner", "method", "defense", "settings")]


def _without_values(earlier: Earlier) -> Earlier:
    """Return it without raw values, which only a run with --show-values may show."""
    entries: list[Entry] = []
    for entry in earlier.entries:
        traits = [t | {"values": []} if t["kind"] == "rare" else t for t in entry["traits"]]
        inferred = entry.get("attribute_inference", {})
        unnamed = {column: _numbered(own) for column, own in inferred.items()}
        entries.append({**entry, "traits": traits, "attribute_inference": unnamed, "texts": None})
    return Earlier(entries, earlier.people.loc[:, ~earlier.people.columns.str.startswith(VALUE)])


def _numbered(inferred: Entry) -> Entry:
    """Return an attribute attack with numbers in place of its column's values."""
    if not inferred["values_shown"]:
        return inferred
    values = [own | {"value": f"value {n}"} for n, own in enumerate(inferred["values"], 1)]
    return {**inferred, "values": values, "values_shown": False}
