"""The content of a sortable table, as the `table` macro takes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from fairgain.report import wording


@dataclass(frozen=True)
class Column:
    header: str
    cell: Callable[[Mapping[str, Any]], str]
    kind: Literal["number", "name", "prose"] = "number"
    """A number column sorts by the number with which each cell starts."""


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[tuple[str, ...]]


def tabulate(records: Sequence[Mapping[str, Any]], columns: Sequence[Column]) -> Grid:
    """A row for each record. A column that is missing everywhere is left out."""
    filled = [(column, list(map(column.cell, records))) for column in columns]
    kept = [(column, cells) for column, cells in filled if set(cells) != {wording.MISSING}]
    rows = zip(*(cells for _, cells in kept), strict=True)
    return Grid([column for column, _ in kept], list(rows))


def numbers(header: str, key: str, form: Callable[[Any], str] = wording.number) -> Column:
    return Column(header, lambda record: form(record[key]))


GROUP_NAMES = Column("Group", lambda group: wording.group_title(group["name"]), "name")


def names(header: str, key: str) -> Column:
    return Column(header, lambda record: wording.text(record[key]), "name")
