"""Data as a caller of the Python functions gives it: a DataFrame, a path or a name."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from fairgain.data.config import CellOptions, DataConfig, NewRows, TableOptions
from fairgain.data.dataset import Dataset
from fairgain.data.reading import RawTable
from fairgain.data.schema import Declared, Schema
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.progress import Progress

Given: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"


def source_of(data: Given) -> str:
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        raise InputError(f"data must be a DataFrame or a path, but is a {type(data).__name__}")
    return "table" if isinstance(data, pd.DataFrame) else os.fspath(data)


def name_of(source: str) -> str:
    """What the results call a data set."""
    return re.sub(r"\W+", "-", Path(source).resolve().name.split(".")[0]).strip("-") or "table"


def load_given(
    data: Given,
    settings: DataConfig,
    progress: Progress | None = None,
    *,
    keep_table: bool = False,
    declared: Declared | None = None,
) -> Dataset:
    """`declared` stands in for a schema file."""
    # A served model takes this module's types, and should not need every reader's libraries.
    from fairgain.data.sources import load_with_table, with_schema
    from fairgain.data.tables.encode import encode_table

    if declared:
        settings = settings.model_copy(update={"schema_file": declared})
    if isinstance(data, pd.DataFrame):
        dataset = encode_table(_table_of(data, settings), with_schema(settings))
    else:
        dataset = load_with_table(settings, progress)
    return dataset if keep_table else replace(dataset, table=None)


def read_given(data: Given, settings: DataConfig, progress: Progress) -> RawTable | Dataset:
    """Return the table or the images, before any schema is applied."""
    from fairgain.data.sources import read_source, with_schema

    if isinstance(data, pd.DataFrame):
        found: RawTable | Dataset = RawTable(_table_of(data, settings), with_schema(settings))
    else:
        found = read_source(settings, progress)
    if isinstance(found, RawTable):
        return replace(found, table=replace(found.table, alone=settings.rows_alone))
    return found


def new_table(data: Given, options: Mapping[str, Any], schema: Schema) -> tuple[Table, NewRows]:
    """Return every row that a model of that schema is asked about, and how they are read."""
    stated = TableOptions.parse(options).model_dump(include=set(CellOptions.model_fields))
    settings = NewRows(
        source=source_of(data),
        columns=tuple(column.name for column in schema.columns),
        numeric=tuple(column.name for column in schema.columns if column.kind == "numeric"),
        text=(schema.tokens.name,) if schema.tokens else (),
        **stated,
    )
    if isinstance(data, pd.DataFrame):
        return read_frame(data, keep_empty=True), settings
    from fairgain.data.sources import read_source

    found = read_source(settings)
    assert isinstance(found, RawTable)
    return found.table, settings


def _table_of(frame: pd.DataFrame, settings: DataConfig) -> Table:
    """Return its table. Paths of pictures start from the working folder."""
    from fairgain.data.tables.picture_column import with_whole_paths

    return with_whole_paths(read_frame(frame), settings.picture, Path())
