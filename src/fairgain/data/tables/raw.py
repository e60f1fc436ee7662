"""A table's rows as they came, for a learner that does its own encoding."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fairgain.data.config import Roles
from fairgain.data.dataset import Dataset
from fairgain.data.schema import Numbers
from fairgain.data.tables.categories import gaps
from fairgain.data.tables.features import read_numbers
from fairgain.data.tables.text_table import Table


def with_frame(dataset: Dataset, settings: Roles) -> Dataset:
    """The frame has every column but the user's and the ignored ones, and then the label. A
    DataFrame or a Parquet file keeps its types, and text gets those that pandas would give it."""
    if (table := dataset.table) is None:
        return dataset
    label = str(dataset.column_of("label"))
    hidden = {label, *map(table.find, settings.ignore)}
    names = [*(n for n, role in dataset.roles.items() if n not in hidden and role != "user"), label]
    encoded = (*dataset.schema.columns, dataset.schema.target)
    numbers = {each.name: each for each in encoded if each and each.kind == "numeric"}
    literal = set(map(table.find, settings.categorical + settings.text))
    if table.original:
        rows = slice(None) if table.rows is None else table.rows
        frame = table.original().iloc[rows, list(map(list(table.columns).index, names))]
        for name in table.blanked.intersection(names[:-1]):
            own = _typed(table, name, numbers.get(name), name in literal)
            frame.isetitem(names.index(name), own.array)
    else:
        frame = pd.DataFrame({n: _typed(table, n, numbers.get(n), n in literal) for n in names})
        if dataset.classes:  # In the one spelling that each class has.
            classes = _inferred(pd.Series(dataset.classes), label in literal)
            frame[label] = classes.to_numpy()[dataset.labels]
    return replace(dataset, frame=frame, table=None)


def _typed(table: Table, name: str, column: object, literal: bool) -> pd.Series:
    cells = table.cells(name)
    if isinstance(column, Numbers):
        numbers = read_numbers(cells, column)
        whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
        return pd.Series(numbers.astype(np.int64) if whole else numbers)
    values = pd.Series(cells.values.to_pylist())
    # pandas takes a ? for a value.
    values = values.mask(gaps(cells.values, literal) & (values != "?"))
    return _inferred(values, literal).take(cells.codes).reset_index(drop=True)


def _inferred(values: pd.Series, literal: bool) -> pd.Series:
    if literal:
        return values
    if values.str.lower().isin(["true", "false"]).all():
        return values.str.lower() == "true"
    with suppress(ValueError):
        return pd.to_numeric(values)
    return values
