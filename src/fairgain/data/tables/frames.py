"""Tables whose columns have types: DataFrames and Parquet files."""

from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.config import TableOptions
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.text_table import Table, column_names, positions


def read_parquet(file: IO[bytes], options: TableOptions, where: object) -> Table:
    # In nanoseconds, Spark's timestamps would wrap around after the year 2262.
    with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as parquet:
        about = parquet.metadata
        limits.check_shape(about.num_rows, about.num_columns, where)
        groups = (about.row_group(group) for group in range(about.num_row_groups))
        limits.check_unpacked(sum(group.total_byte_size for group in groups), where)
        content = parquet.read()
    content.validate(full=True)
    while any(pa.types.is_struct(kind) for kind in content.schema.types):
        content = content.flatten()
    frame = content.to_pandas(types_mapper=pd.ArrowDtype)
    table = read_frame(frame, keep_empty=options.keeps_every_row)
    return replace(table, original=content.to_pandas)


def read_frame(frame: pd.DataFrame, *, keep_empty: bool = False) -> Table:
    """The index gives the rows' ids."""
    limits.check_shape(len(frame), len(frame.columns), "the table")
    notes: list[str] = []
    names = column_names([_joined(name) for name in frame.columns], notes)
    columns, typed = {}, set()
    empty = np.ones(len(frame), dtype=bool)
    for name, (_, cells) in zip(names, frame.items(), strict=True):
        if (is_nested := _nested(cells)).any():
            cells = pd.Series(np.where(is_nested, None, cells.to_numpy(object)), dtype=object)
            notes.append(
                f"column {name!r} holds lists or records in {is_nested.sum():,} of the rows, which "
                "are read as gaps; give each of their values a column"
            )
        columns[name], has_type = _as_text(cells)
        typed |= {name} if has_type else set()
        empty &= np.asarray(pc.equal(columns[name], ""))
    counted = frame.index.equals(pd.RangeIndex(len(frame)))
    if not frame.index.is_unique:
        notes.append("the table's index has repeats, so user ids are row positions, from 0")
    ids = positions(len(frame))
    table = Table(columns, ids, tuple(notes), frozenset(typed), original=lambda: frame)
    if frame.index.is_unique and not counted:
        table = replace(table, ids=np.array([str(entry) for entry in frame.index], dtype=str))
    if empty.any() and not keep_empty:
        table = table.where(~empty, f"{empty.sum():,} empty row(s) are left out")
    return replace(table, ids=positions(len(table))) if counted else table


def cell_text(value: Any) -> str:
    """A cell of any type, written so that a number cannot be taken for another."""
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return str(int(value))
    # With a fourth decimal, 1.234 is no thousand, whichever mark the text cells use.
    text = str(value)
    return f"{text}0" if text[-4:-3] == "." else text


def _nested(cells: pd.Series) -> NDArray[np.bool_]:
    """Return which cells hold several values."""
    if isinstance(cells.dtype, pd.ArrowDtype) and pa.types.is_nested(cells.dtype.pyarrow_dtype):
        return cells.notna().to_numpy(np.bool_)
    if cells.dtype != object or not pd.api.types.infer_dtype(cells).startswith("mixed"):
        return np.zeros(len(cells), np.bool_)
    return np.array([isinstance(each, list | dict | np.ndarray) for each in cells], np.bool_)


def _joined(name: Any) -> str:
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _as_text(cells: pd.Series) -> tuple[pa.Array, bool]:
    """Return the text, and whether it came from numbers. No cell affects another's spelling."""
    own_type = cells.cat.categories.dtype if cells.dtype == "category" else cells.dtype
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(cells, from_pandas=True)
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        # Arrow infers a type for objects from all of them, so only their text is left to it.
        if not pd.api.types.is_object_dtype(own_type) or pa.types.is_string(array.type):
            typed = pa.types.is_floating(array.type) or pa.types.is_decimal(array.type)
            return (_numbers_text(array) if typed else array.cast(TEXT)).fill_null(""), typed
    pairs = zip(cells, cells.isna(), strict=True)
    return pa.array(["" if gap else _object_text(cell) for cell, gap in pairs], TEXT), False


def _numbers_text(array: pa.Array) -> pa.Array:
    """Write whole numbers as integers, or long ids would get an exponent."""
    if pa.types.is_decimal(array.type):
        return pc.replace_substring_regex(array.cast(TEXT), r"\.0+$", "")
    whole = pc.and_(pc.equal(array, pc.floor(array)), pc.less(pc.abs(array), 2.0**63))
    digits = pc.if_else(whole, array, None).cast(pa.int64()).cast(TEXT)
    return pc.coalesce(digits, array.cast(TEXT))


def _object_text(value: Any) -> str:
    """Booleans are spelled as in a column of their own type."""
    return str(value).lower() if isinstance(value, bool | np.bool_) else cell_text(value)
