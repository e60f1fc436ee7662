"""The content of a sortable table, as the `table` macro takes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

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


def names(header: str, key: str) -> Column:
    return Column(header, lambda record: wording.text(record[key]), "name")


def personal_columns(users: pd.DataFrame) -> list[Column]:
    """The groups and raw values. A column that is both is shown once."""
    keys = {
        key.partition(":")[2]: key
        for key in users.dropna(axis="columns", how="all")
        if key.startswith(("group:", "value:"))
    }
    return [_personal(name, key, users[key]) for name, key in keys.items()]


def _personal(name: str, key: str, values: pd.Series) -> Column:
    """Raw values come as text, yet a column of numbers must sort as numbers."""
    given = values[values.notna() & (values != "")]
    numeric = pd.to_numeric(given, errors="coerce").notna().all()
    return numbers(name, key, wording.text) if numeric else names(name, key)
