"""Reading the rows that a model is asked about. Each keeps its place, and is read by itself."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairgain.data.config import TableOptions
from fairgain.data.schema import Categories, Numbers, Pictures, Schema, Tokens
from fairgain.data.tables.categories import keys_of, places
from fairgain.data.tables.cells import TEXT, TRUTH, Cells
from fairgain.data.tables.columns import Column
from fairgain.data.tables.dates import read_dates
from fairgain.data.tables.features import unknown_rows
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.data.tables.tokens import too_long
from fairgain.errors import InputError, Problems

_MOST_NAMED = 5
_OTHER_ORDER = {"dmy": "mdy", "mdy": "dmy", "ymd": "ymd"}


def read_new_rows(table: Table, schema: Schema, options: TableOptions) -> list[Column]:
    """Return the model's columns, and warn of the values that it cannot take as they are."""
    table = replace(table, alone=True).without([*schema.missing, *options.missing])
    columns, problems = list[Column](), Problems()
    for column in schema.columns:
        assert not isinstance(column, Pictures)  # `new_pictures` reads those.
        with problems.gathering():
            cells = table.cells(table.find(column.name))
            if isinstance(column, Categories):
                columns.append((column, _places(cells, column.values)))
            elif isinstance(column, Tokens):
                columns.append((column, table.verbatim(cells.name)))
            elif not isinstance(column, Numbers):
                columns.append((column, cells))
            elif column.date_order:
                columns.append((column, _days(cells, column, options.date_order)))
            else:
                columns.append((column, _numbers(cells, column, options.decimal, table.separator)))
    problems.report()
    for read in columns:
        for doubt in _doubts(table, read):
            warnings.warn(doubt, UserWarning, stacklevel=2)
    return columns


def rows_of(columns: list[Column], rows: slice) -> list[Column]:
    part: list[Column] = []
    for column, cells in columns:
        if isinstance(cells, Cells):
            used, codes = np.unique(cells.codes[rows], return_inverse=True)
            part.append((column, replace(cells, codes=codes, values=cells.values.take(used))))  # type: ignore[arg-type]
        else:
            part.append((column, cells[rows]))  # type: ignore[arg-type]
    return part


def _places(cells: Cells, known: tuple[str, ...]) -> NDArray[np.int64]:
    """Return each row's category. One may come retyped: `yes` as `true`, or `007` as `7`."""
    exact = places(replace(cells, codes=np.arange(len(cells.values))), known)
    if (exact >= 0).all():
        return exact[cells.codes]
    filled = [place for place, value in enumerate(known) if value]
    known_keys = keys_of(pa.array([known[place] for place in filled], TEXT))
    are_truths = set(known_keys) <= set(TRUTH)
    given, own = _meanings(keys_of(cells.values), are_truths), _meanings(known_keys, are_truths)
    place_of = pd.Series(filled, own, dtype=np.int64)
    place_of = place_of[place_of.index.notna() & ~place_of.index.duplicated(keep=False)]
    alike = place_of.reindex(given, fill_value=-1).to_numpy(np.int64)
    return np.where(exact >= 0, exact, alike)[cells.codes]


def _meanings(keys: list[str], are_truths: bool) -> NDArray[np.float64]:
    """Return each value as a number, or NaN. Codes that a float would round are none."""
    if are_truths:
        return np.array([TRUTH.get(key, np.nan) for key in keys], np.float64)
    numbers = pd.to_numeric(pd.Series(keys, dtype=object), errors="coerce").to_numpy(np.float64)
    return np.where(np.abs(numbers) < 1e15, numbers, np.nan)


def _numbers(
    cells: Cells, column: Numbers, stated: str | None, separator: str | None
) -> NDArray[np.float64]:
    """Return each row's number: under the model's decimal mark, or else the one that fits it."""
    digits = Digits(cells)
    mark = "." if cells.typed else stated or column.decimal
    numbers = digits.parse(mark)
    if not stated and not cells.typed:
        other = digits.parse("," if mark == "." else ".")
        only_other = np.isnan(numbers) & ~np.isnan(other)
        if only_other.any() or (separator == ";" and mark == "."):
            _refuse_thousands(cells, numbers, other)
        numbers = np.where(only_other, other, numbers)
    if column.low >= -1 and column.high <= 2:  # It may have been trained on booleans, as 0 and 1.
        numbers = np.where(np.isnan(numbers), _meanings(keys_of(cells.values), True), numbers)
    return _by_row(cells, numbers, "numbers")


def _refuse_thousands(cells: Cells, own: NDArray[np.float64], other: NDArray[np.float64]) -> None:
    """In a file that shows the other decimal mark, 1,234 must not pass for over a thousand."""
    if (larger := np.abs(own) > np.abs(other)).any():
        raise InputError(
            f"column {cells.name!r} has {cells.first(larger)}, whose mark may set apart thousands "
            "or decimals; name the decimal mark with --decimal point or --decimal comma"
        )


def _days(cells: Cells, column: Numbers, stated: str | None) -> NDArray[np.float64]:
    """Return each row's date. 3/4/2019 follows the model's order, or else its column's."""
    if stated:
        return _by_row(cells, read_dates(cells, stated)[0], "dates")
    order = column.date_order
    own, other = (read_dates(cells, each)[0] for each in (order, _OTHER_ORDER[str(order)]))
    only_own, only_other = np.isnan(other) & ~np.isnan(own), np.isnan(own) & ~np.isnan(other)
    if (either := np.abs(own - other) > 0).any():
        if column.order_assumed and only_own.any() == only_other.any():
            raise InputError(
                f"column {cells.name!r} has {cells.first(either)}, where the day or the month may "
                "come first; say which with --date-order dmy or --date-order mdy"
            )
        if only_other.any() and not column.order_assumed:
            raise InputError(
                f"column {cells.name!r} has {cells.first(only_other)}, which is not in the model's "
                f"order, {order}; name the order of its dates with --date-order"
            )
        if only_other.any():
            own = other
    return _by_row(cells, np.where(only_other, other, own), "dates")


def _by_row(cells: Cells, parsed: NDArray[np.float64], kind: str) -> NDArray[np.float64]:
    if (stray := cells.filled & ~np.isfinite(parsed)).any():
        raise InputError(
            f"column {cells.name!r} holds {kind}, but also {cells.first(stray)}; correct or empty "
            "that cell, or name its word with --missing"
        )
    return parsed[cells.codes]


def _doubts(table: Table, read: Column) -> Iterator[str]:
    column, values = read
    if (rows := unknown_rows(read)).any():
        cells = table.cells(table.find(column.name))
        unknown = cells.values.take(pd.unique(cells.codes[rows])).to_pylist()
        named = ", ".join(repr(each[:60]) if each else "a gap" for each in unknown[:_MOST_NAMED])
        if len(unknown) > _MOST_NAMED:
            named += f" and {len(unknown) - _MOST_NAMED:,} more"
        stand_in = "its lowest number" if isinstance(column, Numbers) else "none of its categories"
        yield (
            f"column {column.name!r} has {named} in {rows.sum():,} row(s), which the model does "
            f"not know; it reads that as {stand_in}"
        )
    if isinstance(column, Tokens) and isinstance(values, Cells):
        cut = too_long(values.values.to_pylist(), column)[values.codes]
        if cut.any():
            yield f"{cut.sum():,} text(s) are cut to the model's {column.max_tokens:,} tokens"
    if not isinstance(column, Numbers) or isinstance(values, Cells):
        return
    if count := np.count_nonzero((values < column.low) | (values > column.high)):
        doubt = (
            f"column {column.name!r} is outside the model's range, {column.summary}, in {count:,} "
            f"of {len(values):,} row(s)"
        )
        if column.is_scaled:
            doubt += "; it reads those as the nearer end"
        else:
            doubt += "; that range only marks where training found many rows"
        # A range that was chosen privately leaves out some of the rows that it was chosen on.
        if count > len(values) / 2:
            doubt += ". Are they in the unit that it trained on?"
        yield doubt
