"""A study's results, grouped by data set and learner and ordered by protection."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairgain.report import wording
from fairgain.report.entries import grouped, of_first_attack, protection
from fairgain.report.wording import Entry

NON_PRIVATE = "non-private"


@dataclass(frozen=True)
class Pair:
    """One learner on one data set."""

    name: str
    kind: str
    classes: int
    entries: list[Entry]
    """From the weakest level to the strongest. A missing number is None, never NaN."""
    users: pd.DataFrame

    @property
    def undefended(self) -> list[Entry]:
        return [entry for entry in self.entries if entry["defense"] == "none"]

    @property
    def private(self) -> bool:
        return self.entries[0]["level"] is not None

    @property
    def level_name(self) -> str | None:
        return wording.level_name(self.entries[0])

    @property
    def utility(self) -> str:
        """The key of the entries' measure of utility."""
        return "auc" if self.classes == 2 else "accuracy"

    def users_at(self, entry: Entry) -> pd.DataFrame:
        levels = self.users["level"]
        same = levels == entry["level"] if self.private else levels.isna()
        return self.users[same & (self.users["defense"] == entry["defense"])]


def pairs_of(summary: Mapping[str, Any], users: pd.DataFrame) -> list[Pair]:
    """Only the first attack is kept."""
    data = {facts["dataset"]: facts for facts in summary["data"]}
    kept, users = of_first_attack(summary["results"], users)
    groups = {
        (own[0]["dataset"], own[0]["learner"]): own
        for own in grouped(map(without_nan, kept), "dataset", "learner")
    }
    return [
        Pair(
            f"{dataset} / {learner}",
            data[dataset]["kind"],
            len(data[dataset]["classes"]),
            sorted(entries, key=protection),
            users[(users["dataset"] == dataset) & (users["learner"] == learner)],
        )
        for (dataset, learner), entries in groups.items()
    ]


def without_nan(entry: Entry) -> Entry:
    """The entry with None for each NaN, and for each interval that holds one."""
    return {key: None if _missing(value) else value for key, value in entry.items()}


def level_label(entry: Entry) -> str:
    return NON_PRIVATE if entry["level"] is None else wording.level(entry)


def level_value(entry: Entry) -> str:
    return NON_PRIVATE if entry["level"] is None else f"{entry['level']:g}"


def _missing(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_missing, value))
    return value is None or (isinstance(value, float) and math.isnan(value))
