"""Data as a caller of the Python functions gives it: a DataFrame, a path or a name."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.config import DataConfig, TableOptions
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Schema
from fairgain.data.sources import load_dataset
from fairgain.data.tables.encode import encode_features, encode_table
from fairgain.data.tables.frames import read_frame
from fairgain.data.tables.table import read_table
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


def encode_given(table: Given, schema: Schema, options: Mapping[str, Any]) -> NDArray[np.float32]:
    """New rows for a trained model. `options` say how a file is read."""
    if isinstance(table, pd.DataFrame):
        return encode_features(read_frame(table), schema)
    return encode_features(read_table(Path(source_of(table)), TableOptions.parse(options)), schema)


def load_given(data: Given, settings: DataConfig, progress: Progress | None = None) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return encode_table(read_frame(data), settings)
    return load_dataset(settings, progress)
