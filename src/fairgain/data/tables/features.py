"""From columns to features on [0, 1]: numbers and dates min-max scaled, the rest 0 or 1."""

import numpy as np
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.schema import LARGEST, Categories, Embedded, Numbers, Schema, Tokens, Words
from fairgain.data.tables.categories import places
from fairgain.data.tables.cells import Cells
from fairgain.data.tables.columns import Column
from fairgain.data.tables.dates import read_dates
from fairgain.data.tables.embeddings import embed
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.tokens import token_numbers
from fairgain.data.tables.words import hashed
from fairgain.errors import InputError, Problems


def read_columns(table: Table, schema: Schema) -> list[Column]:
    """Return the schema's columns. No row has a say in how another is read, as ε requires."""
    columns, problems = list[Column](), Problems()
    for column in schema.columns:
        with problems.gathering():
            cells = table.cells(table.find(column.name))
            if isinstance(column, Categories):
                columns.append((column, places(cells, column.values)))
            elif isinstance(column, Tokens):
                columns.append((column, table.verbatim(cells.name)))
            elif isinstance(column, Words | Embedded):
                columns.append((column, cells))
            elif isinstance(column, Numbers):
                columns.append((column, read_numbers(cells, column)))
    problems.report()
    return columns


def read_numbers(cells: Cells, column: Numbers) -> NDArray[np.float64]:
    numbers = _parsed(cells, column)
    cells.refuse_strays(numbers, "dates" if column.date_order else "numbers")
    return numbers[cells.codes]


def numbers_alone(cells: Cells, column: Numbers) -> NDArray[np.float64]:
    """Return each row's number, or NaN for whatever else it holds."""
    return _parsed(cells, column)[cells.codes]


def _parsed(cells: Cells, column: Numbers) -> NDArray[np.float64]:
    if column.date_order:
        numbers, _ = read_dates(cells, column.date_order)
    else:
        numbers = Digits(cells).parse("." if cells.typed else column.decimal)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def unknown_rows(column: Column) -> NDArray[np.bool_]:
    """Those whose category, or whose gap among numbers, has no feature."""
    kind, cells = column
    if isinstance(cells, Cells):
        return np.zeros(len(cells.codes), np.bool_)
    return np.isnan(cells) & (not kind.marks_missing) if isinstance(kind, Numbers) else cells < 0


def as_features(columns: list[Column], rows: int, *, alone: bool = False) -> NDArray[np.float32]:
    """Numbers beyond their range are clipped, and an unknown category is all zeros."""
    widths = {column.name: len(column.is_indicator) for column, _ in columns}
    limits.check_encoded(rows, widths)
    features, start = np.zeros((rows, sum(widths.values())), np.float32), 0
    for column, cells in columns:
        if isinstance(cells, Cells) and isinstance(column, Embedded):
            vectors = embed(cells.values.to_pylist(), column.encoder, alone=alone)
            if vectors.shape[1] != column.width:
                raise InputError(
                    f"{column.encoder} gives {vectors.shape[1]} features, not {column.width}"
                )
            features[:, start : start + column.width] = vectors[cells.codes]
        elif isinstance(cells, Cells) and isinstance(column, Tokens):
            numbers = token_numbers(cells.values.to_pylist(), column)
            features[:, start : start + column.max_tokens] = numbers[cells.codes]
        elif isinstance(cells, Cells):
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
            value = scaled.clip(0, 1) if column.is_scaled else cells.clip(-LARGEST, LARGEST)
            features[:, start] = np.nan_to_num(value)
            if column.marks_missing:
                features[:, start + 1] = np.isnan(scaled)
        start += widths[column.name]
    return features
