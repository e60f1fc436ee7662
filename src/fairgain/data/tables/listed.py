"""Reading a table as a schema lists it, and noting what the schema leaves out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fairgain.data.schema import Categories, Declared, Numbers, Schema
from fairgain.data.tables.categories import gaps, places
from fairgain.data.tables.cells import TEXT, Cells
from fairgain.data.tables.columns import Column
from fairgain.data.tables.features import read_columns, unknown_rows
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError


def of_listed_classes(table: Table, label: str, declared: Declared) -> tuple[Table, Cells]:
    """The rows that have one of the classes, and their labels."""
    if len(classes := declared.values_of(label)) < 2:
        raise InputError(f"the schema lists only one class of {label!r}")
    cells, listed = table.cells(label), pa.array(classes, TEXT)
    codes = places(cells, classes)
    known = (codes >= 0) & ~gaps(cells.values, literal=any(gaps(listed, False)))[cells.codes]
    if len(np.unique(codes[known])) < min(2, len(np.unique(cells.codes))):
        raise InputError(
            f"the values of {label!r} match fewer than two of the schema's classes, "
            + ", ".join(classes)
        )
    if not known.all():
        table = table.where(
            known, f"{(~known).sum():,} of the rows are left out: the schema lacks their {label!r}"
        )
    return table, replace(cells, codes=codes[known], values=listed, rows=table.rows)


def listed_columns(
    table: Table, schema: Schema, kinds: Mapping[str, str | None], notes: list[str]
) -> list[Column]:
    """`kinds` has the columns that may be features, and what the options say of each."""
    named = {table.find(column.name, "the schema's column"): column for column in schema.columns}
    own = [each.model_copy(update={"name": name}) for name, each in named.items() if name in kinds]
    for column in own:
        if (kind := kinds[column.name]) not in (None, column.kind):
            raise InputError(
                f"column {column.name!r} is under --{kind}, but the schema says {column.kind}"
            )
    notes += [f"column {n!r} is left out: the schema lacks it" for n in kinds if n not in named]
    columns = read_columns(table, Schema(columns=tuple(own)))
    for read in columns:
        (column, cells), counts = read, {"a value that the schema lacks": unknown_rows(read)}
        if isinstance(column, Categories) and unknown_rows(read).all():
            raise InputError(
                f"no row's {column.name!r} is among the schema's values, such as "
                f"{column.values[0]!r}"
            )
        if isinstance(column, Numbers) and not isinstance(cells, Cells):
            counts["a number outside the schema's range"] = (cells < column.low) | (
                cells > column.high
            )
        notes += [
            f"column {column.name!r} has {what} in {count:,} of the rows"
            for what, rows in counts.items()
            if (count := np.count_nonzero(rows))
        ]
    return columns
