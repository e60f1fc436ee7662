"""Attribute inference on a census's page and in its closing lines, from the entries' JSON."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairgain.report import wording
from fairgain.report.grid import Column, Grid, names, numbers, tabulate
from fairgain.report.wording import Entry

HIT = 0.5
"""A person is named only if their own gap is at least this."""


@dataclass(frozen=True)
class Finding:
    """The attack on one column of one entry."""

    title: str
    column: str
    found: Entry
    confidence: float

    @property
    def verdict(self) -> str:
        """Whether the column leaks, in a sentence or two."""
        found = self.found
        if not found["given_to_model"]:
            return (
                f"The model never gets {self.column}, so this attack learns nothing from it. "
                f"Guessing from the other columns is right for {_share(found['guessing'])}."
            )
        start = f"No leak of {self.column} is detected"
        if found["leak_detected"]:
            start = f"The column {self.column} leaks"
        low, high = map(wording.points, found["gap_interval"])
        return (
            f"{start}: the attack finds it for "
            f"{_share(found['members'])} of members, and for {_share(found['others'])} of the same "
            f"people when they are left out. The gap is {wording.points(found['gap'])} points "
            f"({wording.percent(self.confidence)} interval: {low} to {high}). "
            f"Guessing without the model gets {_share(found['guessing'])}."
        )

    @property
    def values(self) -> Grid:
        columns = [names("Value", "value"), numbers("Rows", "rows", "{:,}".format), *_FIGURES]
        return tabulate(self.found["values"], columns)

    @property
    def people(self) -> Grid:
        gap = numbers("Gap (points)", "gap", wording.points)
        return tabulate(self.found["most_hit"], [names("Person", "user"), *_FIGURES[:2], gap])


def findings(titled: Sequence[tuple[str, Entry]]) -> list[Finding]:
    """Return what was found for those pairs of a title and an entry. An entry may have nothing."""
    return [
        Finding(title, column, found, entry["confidence"])
        for title, entry in titled
        for column, found in entry.get("attribute_inference", {}).items()
    ]


def overview(found: Sequence[Finding]) -> Grid:
    """Return a row for each column and setting."""
    rows = [{"title": each.title, "column": each.column, **each.found} for each in found]
    columns = [
        names("Column", "column"),
        names("Setting", "title"),
        Column("Leak", _leak, "name"),
        *_FIGURES,
        Column("People", _attacked),
    ]
    return tabulate(sorted(rows, key=lambda row: row["column"]), columns)


def lines(entry: Entry) -> list[str]:
    """Return an entry's line for each of its sensitive columns."""
    return [each.verdict for each in findings([("", entry)])]


def _leak(row: Entry) -> str:
    if not row["given_to_model"]:
        return "not given to the model"
    return "yes" if row["leak_detected"] else "not detected"


def _attacked(row: Entry) -> str:
    return f"{row['people']:,}" + (" (a sample)" if row["sampled"] else "")


def _share(value: float) -> str:
    return f"{100 * value:.1f}%"


def _gap(row: Entry) -> str:
    low, high = map(wording.points, row["gap_interval"])
    return f"{wording.points(row['gap'])} [{low}, {high}]"


_FIGURES = [
    numbers("Members", "members", _share),
    numbers("Left out", "others", _share),
    Column("Gap (points)", _gap),
    numbers("Guessing", "guessing", _share),
]
