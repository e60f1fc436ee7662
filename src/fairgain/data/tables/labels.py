"""The label column: classes, or the numbers of a regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import Roles
from fairgain.data.schema import Declared, Target
from fairgain.data.tables.categories import gaps, read_classes
from fairgain.data.tables.cells import Cells
from fairgain.data.tables.features import read_numbers
from fairgain.data.tables.listed import of_listed_classes
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_MANY_CLASSES = 20


@dataclass(frozen=True)
class Labelled:
    table: Table
    """The rows that have a label."""
    labels: NDArray[Any]
    cells: Cells | None = None
    """The classes."""
    target: Target | None = None
    notes: tuple[str, ...] = ()


def read_labels(
    table: Table, label: str, settings: Roles, declared: Declared | None, *, literal: bool
) -> Labelled:
    if declared:
        return _as_declared(table, label, settings, declared)
    table = _filled(table, label, literal)
    digits, notes = Digits(cells := table.cells(label)), list[str]()
    numeric = not literal and cells.share(digits.is_number) > 0.9
    if settings.task == "regression" or (
        not settings.task and numeric and len(cells.values) > limits.MAX_CLASSES
    ):
        numbers, decimal = table.numbers(digits, settings.decimal)
        if np.unique(numbers[np.isfinite(numbers)]).size < 2:
            raise InputError(f"label column {label!r} needs at least two numbers for a regression")
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        cells.refuse_strays(numbers, "numbers")
        return _values(table, label, Target(name=label, low=low, high=high, decimal=decimal))
    cells = read_classes(cells, literal, notes)
    if not settings.task and numeric and (count := len(cells.values)) > _MANY_CLASSES:
        notes.append(
            f"the {count} numbers of {label!r} are read as classes; --task regression reads them "
            "as quantities"
        )
    return Labelled(table, cells.codes.astype(np.int64), cells, notes=tuple(notes))


def _as_declared(table: Table, label: str, settings: Roles, declared: Declared) -> Labelled:
    target = declared.encoding.target
    if settings.task not in (None, task := "regression" if target else "classification"):
        raise InputError(f"the schema describes a {task}, not a {settings.task}")
    if target:
        if target.name.casefold() != label.casefold():
            raise InputError(f"the schema's label is {target.name!r}, not {label!r}")
        return _values(table, label, target)
    table, cells = of_listed_classes(table, label, declared)
    return Labelled(table, cells.codes.astype(np.int64), cells)


def _values(table: Table, label: str, target: Target) -> Labelled:
    numbers = read_numbers(table.cells(label), target)
    if (missing := np.isnan(numbers)).any():
        note = f"{missing.sum():,} of the rows are left out: they have no {label!r}"
        table, numbers = table.where(~missing, note), numbers[~missing]
    return Labelled(table, target.scaled(numbers), target=target)


def _filled(table: Table, label: str, literal: bool) -> Table:
    cells = table.cells(label)
    if (missing := gaps(cells.values, literal)).all():
        raise InputError(f"label column {label!r} is empty")
    if not missing.any():
        return table
    return table.where(
        ~missing[cells.codes],
        f"{cells.counts[missing].sum():,} of the rows are left out: they have no {label!r}, "
        f"first {cells.first(missing)}",
    )
