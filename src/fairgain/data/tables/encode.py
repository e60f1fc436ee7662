"""From a table to features on [0, 1]: numbers and dates min-max scaled, the rest 0 or 1."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import COLUMN_KINDS, TableConfig
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Categories, Numbers, Schema, Words
from fairgain.data.tables.categories import gaps, places, read_categories, read_classes, read_ids
from fairgain.data.tables.cells import Cells, rewrite
from fairgain.data.tables.columns import Column, ColumnReader
from fairgain.data.tables.dates import read_dates
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.words import hashed
from fairgain.errors import InputError

_LONGEST_SHOWN = 80


def encode_table(table: Table, settings: TableConfig, *, need_label: bool = True) -> Dataset:
    """Without a `user` column, each row is a person. Without a label, there are no classes."""
    if len(table) == 0:
        raise InputError("the table has no rows")
    if need_label and settings.label is None:
        names = ", ".join(list(table.columns)[:30])
        raise InputError(f"say which column to predict with --label; the columns are {names}")
    label, user = (
        None if name is None else table.find(name, f"{role} column")
        for role, name in (("label", settings.label), ("user", settings.user))
    )
    kinds = _given_kinds(table, settings, label, user)
    literal = {name for name, kind in kinds.items() if kind == "categorical"}
    groups = [table.find(name, "group column") for name in settings.groups]
    if label:
        table = _labelled(table, label, label in literal)
    notes, users = list(table.notes), table.ids
    labels, classes = np.zeros(len(table), np.int64), ()
    if label:
        target = read_classes(table.cells(label), label in literal, notes)
        labels, classes = target.codes.astype(np.int64), tuple(target.values.to_pylist())
    if user:
        users = read_ids(table.cells(user), user in literal, notes).by_row()
    roles = dict.fromkeys(table.columns, "ignored")
    reader, columns = ColumnReader(table, settings, notes), []
    for name in table.columns:
        if name in (label, user):
            roles[name] = "label" if name == label else "user"
        elif kinds.get(name) != "ignore" and (column := reader.read(name, kinds.get(name))):
            roles[name] = column[0].kind
            columns.append(column)
    if not columns:
        raise InputError("; ".join(["the table has no column to learn from", *notes]))
    schema = Schema(columns=tuple(column for column, _ in columns))
    grouped = {
        name: _group(target if name == label else table.cells(name), name in literal, notes)
        for name in groups
    }
    shown = [column.name for column in schema.columns] if settings.show_values else []
    return Dataset(
        _features(columns, len(table)),
        labels,
        users,
        classes,
        schema,
        notes=tuple(dict.fromkeys(notes)),
        groups=grouped,
        values={name: _shown(table.cells(name)) for name in shown},
        roles=roles,
    )


def encode_features(table: Table, schema: Schema) -> NDArray[np.float32]:
    """Numbers beyond the schema's range are clipped, and an unknown category is all zeros."""
    columns: list[Column] = []
    for column in schema.columns:
        cells = table.cells(table.find(column.name))
        if isinstance(column, Categories):
            columns.append((column, places(cells, column.values)))
        elif isinstance(column, Words):
            columns.append((column, cells))
        else:
            columns.append((column, _numbers(cells, column)))
    return _features(columns, len(table))


def _given_kinds(
    table: Table, settings: TableConfig, label: str | None, user: str | None
) -> dict[str, str]:
    if label and label == user:
        raise InputError(f"column {label!r} cannot be both the label and the user")
    kinds: dict[str, str] = {}
    for kind in COLUMN_KINDS:
        for given in getattr(settings, kind):
            name = table.find(given, f"{kind}: column")
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"column {name!r} is under both --{kinds[name]} and --{kind}")
            if name in (label, user) and kind != "categorical":
                role = "label" if name == label else "user"
                raise InputError(f"column {name!r} is the {role}, so it cannot be under --{kind}")
    return kinds


def _labelled(table: Table, label: str, literal: bool) -> Table:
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


def _group(cells: Cells, literal: bool, notes: list[str]) -> NDArray[np.str_]:
    cells = read_categories(cells, literal, notes)
    if len(cells.values) > limits.MAX_CATEGORIES:
        raise InputError(
            f"group column {cells.name!r} has {len(cells.values):,} values, over the limit of "
            f"{limits.MAX_CATEGORIES:,}; group by a column that many people share"
        )
    return _shown(replace(cells, values=rewrite(cells.values, "^$", "(missing)")))


def _shown(cells: Cells) -> NDArray[np.str_]:
    """Every row of the array takes the room of the longest value, so long ones are cut."""
    return replace(cells, values=pc.utf8_slice_codeunits(cells.values, 0, _LONGEST_SHOWN)).by_row()


def _numbers(cells: Cells, column: Numbers) -> NDArray[np.float64]:
    if column.date_order:
        numbers, _ = read_dates(cells, column.date_order)
    else:
        digits = Digits(cells)
        numbers = digits.parse(digits.decimal(None, lambda: {column.decimal}, point=True))
    cells.refuse_strays(numbers, "dates" if column.date_order else "numbers")
    return numbers[cells.codes]


def _features(columns: list[Column], rows: int) -> NDArray[np.float32]:
    widths = {column.name: len(column.is_indicator) for column, _ in columns}
    limits.check_encoded(rows, widths)
    features, start = np.zeros((rows, sum(widths.values())), np.float32), 0
    for column, cells in columns:
        if isinstance(cells, Cells):
            own = features[:, start : start + widths[column.name]]
            marks = hashed(cells.values.to_pylist(), own.shape[1])
            for row, code in enumerate(cells.codes.tolist()):
                own[row, marks[code]] = 1
        elif isinstance(column, Categories):
            known = np.flatnonzero(cells >= 0)
            features[known, start + cells[known].astype(np.int64)] = 1
        elif isinstance(column, Numbers):
            # Halved, so that the span of the largest floats does not overflow.
            scaled = (cells / 2 - column.low / 2) / (column.high / 2 - column.low / 2 or 0.5)
            features[:, start] = np.nan_to_num(scaled).clip(0, 1)
            if column.marks_missing:
                features[:, start + 1] = np.isnan(scaled)
        start += widths[column.name]
    return features
