"""Notes on what would make a run's figures mislead, though nothing failed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fairgain.data.copies import most_copies, record_numbers
from fairgain.data.dataset import Dataset
from fairgain.errors import CHECK
from fairgain.report import wording
from fairgain.report.wording import Entry, is_weak

_MANY_COPIES = 0.01


def with_copies(dataset: Dataset, rows: int, *, joined: bool = False) -> list[str]:
    """Return the data's notes, and one on the copies among its first `rows`.

    Unless copies are `joined` in the games, those within one person's rows do not count.
    """
    table = pd.DataFrame({"record": record_numbers(dataset)[:rows], "user": dataset.users[:rows]})
    if not joined:
        table = table.drop_duplicates()
    if not (copies := int(table["record"].duplicated().sum())):
        return list(dataset.notes)
    what = "text" if dataset.schema.predicts_tokens else "features and label"
    note = f"{copies:,} row(s) repeat another's {what}. "
    if joined:
        sizes = table["record"].value_counts().to_numpy()
        most = most_copies(sizes)
        note += (
            f"Up to {most} equal rows enter and leave together, as one person's would, "
            "and more are taken for a crowd of different people, whose rows go one by one. "
        )
        if crowded := int(sizes[sizes > most].sum()):
            note += (
                f"{crowded:,} rows are in such crowds, so anyone who has that many is more "
                "exposed than shown. "
            )
        note += "--user says whose rows are whose, and --unit record lets every row go alone"
    else:
        note += (
            "If such rows are one person's, that person is more exposed than a figure for one of "
            "them says; give them one id, and name the ids with --user"
        )
    if copies < _MANY_COPIES * rows:
        return [*dataset.notes, note]
    return [f"{CHECK}the copies: {note}", *dataset.notes]


def doubts(data: Sequence[Mapping[str, Any]], entries: Sequence[Entry]) -> list[str]:
    """Return the doubts about the data and about the models."""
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


def no_better(facts: Mapping[str, Any], models: Sequence[str]) -> str:
    named = "; ".join(models[:3]) + (f"; and {len(models) - 3} more" if len(models) > 3 else "")
    return (
        f"{CHECK}the model ({named}): it is hardly more accurate than always answering the "
        f"commonest class of {facts['label']!r} ({facts['majority_accuracy']:.1%}), so its "
        "figures say little about a useful model"
    )


def about_clusters(entries: Sequence[Entry]) -> list[str]:
    """Return notes on the users who stand for several copies, and on how they were judged."""
    clustered = [entry for entry in entries if entry["copies"]]
    if not clustered:
        return []
    most = max(entry["copies"]["most_rows"] for entry in clustered)
    found = [f"Some audited users stand for up to {most} equal rows, which leave together"]
    claimed = [entry for entry in clustered if entry["epsilon_upper"] is not None]
    if claimed:
        found[0] += (
            ". The claimed ε is for one row, so their risk may rightly be above it; each is "
            "judged against the ε for their own number of rows"
        )
    if unjudged := max((entry["copies"]["unjudged"] for entry in claimed), default=0):
        found.append(
            f"{unjudged:,} user(s) cannot contradict the claim, as it gives no bound for their "
            f"rows together at δ = {claimed[0]['delta']:g}; --unit record tests them row by row"
        )
    return found


def gaps_in(entries: Sequence[Entry], users: pd.DataFrame) -> list[str]:
    """Return why some users lack a figure."""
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
