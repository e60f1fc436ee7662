"""Data as a caller of the Python functions gives it: a DataFrame, a path or a name."""

import os
import re
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fairgain.data.dataset import Dataset
from fairgain.data.encode import encode_table
from fairgain.data.frames import read_frame
from fairgain.data.sources import DataSettings, load_dataset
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


def load_given(data: Given, settings: DataSettings, progress: Progress | None = None) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return encode_table(read_frame(data), settings)
    return load_dataset(settings, progress)
