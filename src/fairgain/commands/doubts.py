"""Notes on what would make a run's figures mislead, though nothing failed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fairgain.data.dataset import Dataset
from fairgain.errors import CHECK
from fairgain.report import wording
from fairgain.report.wording import Entry

_MANY_COPIES = 0.01
_BETTER = 0.005
"""By so much a model must beat the commonest class."""


def with_copies(dataset: Dataset, rows: int) -> list[str]:
    """Its notes, and one on the copies among its first rows. One person's own do not count."""
    hashes = [hash(row.tobytes()) for row in dataset.features[:rows]]
    table = pd.DataFrame({"x": hashes, "y": dataset.labels[:rows], "user": dataset.users[:rows]})
    if not (copies := int(table.drop_duplicates().duplicated(["x", "y"]).sum())):
        return list(dataset.notes)
    note = (
        f"{copies:,} row(s) repeat another's features and label. A copy stays in when its twin "
        "leaves, so if both are one person's, that person is more exposed than shown; "
        "--user and --unit person keep them together"
    )
    if copies < _MANY_COPIES * rows:
        return [*dataset.notes, note]
    return [f"{CHECK}the copies: {note}", *dataset.notes]


def doubts(data: Sequence[Mapping[str, Any]], entries: Sequence[Entry]) -> list[str]:
    """Those of the data, and those of the models."""
    found = [note for facts in data for note in facts["notes"] if note.startswith(CHECK)]
    for facts in data:
        weak = dict.fromkeys(
            wording.setting(entry)
            for entry in entries
            if (entry["dataset"], entry["defense"]) == (facts["dataset"], "none")
            and is_weak(entry["accuracy"], facts.get("majority_accuracy"))
        )
        found += [no_better(facts, list(weak))] if weak else []
    return found


def is_weak(accuracy: float | None, majority: float | None) -> bool:
    return accuracy is not None and majority is not None and accuracy < majority + _BETTER


def no_better(facts: Mapping[str, Any], models: Sequence[str]) -> str:
    named = "; ".join(models[:3]) + f"; and {len(models) - 3} more" * (len(models) > 3)
    return (
        f"{CHECK}the model ({named}): it is hardly more accurate than always answering the "
        f"commonest class of {facts['label']!r} ({facts['majority_accuracy']:.1%}), so its "
        "figures say little about a useful model"
    )


def gaps_in(entries: Sequence[Entry], users: pd.DataFrame) -> list[str]:
    """Why some users lack a figure."""
    found = []
    if lacking := max(entry["one_sided_users"] for entry in entries):
        found.append(
            f"{lacking:,} user(s) were in all of their games or in none, so their risk and gain "
            "are unknown and count as 0; play more games"
        )
    if users["separation"].isna().any():
        found.append("A separation is blank where a user has too few games on one side")
    if users["separation"].abs().eq(float("inf")).any():
        found.append(
            "A separation is infinite where a user's score never varies, except between in and "
            "out, as with probabilities of exactly 0 and 1"
        )
    return found
