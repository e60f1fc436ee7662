"""A sensitive column: the few kinds that its values fall into, and rows with another kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset, Records, Rows
from fairgain.data.given import load_given
from fairgain.data.schema import Categories, Encoded, Numbers
from fairgain.data.tables.cells import tidy_names
from fairgain.data.tables.columns import ColumnReader
from fairgain.data.tables.features import as_features
from fairgain.data.tables.text_table import column_names
from fairgain.errors import InputError, not_found
from fairgain.progress import Progress
from fairgain.studies.config import StudyConfig
from fairgain.studies.prepare import data_config

_MOST_KINDS, _RANGES = 10, 5
_MISSING, _OTHER = "(missing)", "(any other)"
_REFUSED = {
    "label": "is the label, which the attacker is taken to know",
    "user": "names the people",
    "text": "is free text",
}


@dataclass(frozen=True)
class Kinds:
    """The answers among which the attack chooses."""

    of_row: Rows
    names: list[str]
    """What to call each kind without giving away a value."""
    values: list[str]
    are_ranges: bool = False


@dataclass(frozen=True)
class Sensitive:
    """A column whose values an attacker wants."""

    column: Categories | Numbers
    cells: NDArray[np.float32]
    """Its encoding for each of the table's own rows."""
    features: slice
    """Its place among the data set's features. It is empty if the column is left out."""
    in_frame: int | None
    """Its place in the raw rows, if it is in them."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_given(self) -> bool:
        """Whether any model can get it."""
        return self.features.stop > self.features.start or self.in_frame is not None

    def kinds(self, rows: Rows) -> Kinds:
        """Return the kinds of those rows. Each kind occurs among them."""
        if isinstance(self.column, Categories):
            kinds = _categories(self.column, self.cells[rows])
        else:
            kinds = _numbers(self.column, self.cells[rows])
        if len(kinds.names) < 2:
            raise InputError(
                f"sensitive column {self.name!r} has one value for everyone who is attacked, so "
                "there is nothing to infer; name another"
            )
        return kinds


def read_sensitive(
    names: Sequence[str], config: StudyConfig, dataset: Dataset, progress: Progress
) -> list[Sensitive]:
    """Return each column that those names mean, once."""
    if dataset.schema.pictures:
        raise InputError("--sensitive is for a model of a table's columns, and not of pictures")
    if not dataset.roles:
        raise InputError("--sensitive names a column of a table, and this data holds images")
    found = dict.fromkeys(_spelled(name, dataset) for name in names)
    return [_read(name, config, dataset, progress) for name in found]


def variants(dataset: Dataset, rows: Rows, donors: Sequence[tuple[Sensitive, Rows]]) -> Records:
    """Return those rows, with each column's values taken from the rows that are paired with it."""
    records = dataset.records(rows)
    frame = None if records.frame is None else records.frame.copy()
    for column, own in donors:
        records.features[:, column.features] = dataset.features[own, column.features]
        if frame is not None and dataset.frame is not None and column.in_frame is not None:
            frame.isetitem(column.in_frame, dataset.frame.iloc[own, column.in_frame].array)
    return replace(records, frame=frame)


def _spelled(given: str, dataset: Dataset) -> str:
    [name] = tidy_names([given])
    if name in dataset.roles:
        return name
    near = [each for each in dataset.roles if each.casefold() == name.casefold()]
    if len(near) != 1:
        raise not_found("sensitive column", given, dataset.roles)
    return near[0]


def _read(name: str, config: StudyConfig, dataset: Dataset, progress: Progress) -> Sensitive:
    if reason := _REFUSED.get(dataset.roles[name]):
        raise InputError(f"sensitive column {name!r} {reason}; name one of categories or numbers")
    raw = [] if dataset.frame is None else column_names([*map(str, dataset.frame.columns)], [])
    in_frame, end = raw.index(name) if name in raw else None, 0
    for column in dataset.schema.columns:
        start, end = end, end + len(column.is_indicator)
        if column.name == name:
            cells, place = np.asarray(dataset.features[:, start:end], np.float32), slice(start, end)
            break
    else:
        (column, cells), place = _left_out(name, config, progress), slice(0, 0)
    assert isinstance(column, Categories | Numbers)
    return Sensitive(column, cells, place, in_frame)


def _left_out(
    name: str, config: StudyConfig, progress: Progress
) -> tuple[Encoded, NDArray[np.float32]]:
    """Return the encoding of a column that the data set lacks, from reading the table again."""
    settings, notes = data_config(config), list[str]()
    table = load_given(config.data, settings, progress, keep_table=True).table
    assert table is not None
    if (found := ColumnReader(table, settings, notes).read(name, None)) is None:
        raise InputError(f"--sensitive needs categories or numbers, but {notes[-1]}")
    return found[0], as_features([found], len(table))


def _categories(column: Categories, cells: NDArray[np.float32]) -> Kinds:
    """The commonest come first. A value that a schema does not list counts as any other."""
    code = np.where(cells.any(axis=1), cells.argmax(axis=1), len(column.values))
    counts = np.bincount(code, minlength=len(column.values) + 1)
    listed = np.argsort(-counts[:-1], kind="stable")[: np.count_nonzero(counts[:-1])]
    if np.count_nonzero(counts) > _MOST_KINDS:
        listed = listed[: _MOST_KINDS - 1]
    kind_of = np.full(len(counts), len(listed))
    kind_of[listed] = np.arange(len(listed))
    names = [f"value {place + 1}" for place in range(len(listed))]
    values = [column.values[each] or _MISSING for each in listed]
    rest = [_OTHER] if counts[listed].sum() < len(code) else []
    return Kinds(kind_of[code], names + rest, values + rest)


def _numbers(column: Numbers, cells: NDArray[np.float32]) -> Kinds:
    """The lowest come first, and the gaps last."""
    known = ~cells[:, 1:].any(axis=1)
    numbers = cells[known, 0].astype(np.float64)
    distinct = np.unique(numbers)
    are_ranges, ends = len(distinct) > _MOST_KINDS, distinct
    if are_ranges:
        ends = np.quantile(numbers, np.arange(1, _RANGES) / _RANGES, method="lower")
        # If most rows have the largest number, the others still get a range.
        ends = np.unique(np.append(np.minimum(ends, distinct[-2]), distinct[-1]))
    kind = np.full(len(cells), len(ends))
    kind[known] = np.searchsorted(ends, numbers)
    starts = distinct[np.searchsorted(distinct, np.append(-np.inf, ends)[:-1], side="right")]
    names = [f"{'range' if are_ranges else 'value'} {place + 1}" for place in range(len(ends))]
    values = [_span(column, low, high) for low, high in zip(starts, ends, strict=True)]
    rest = [] if known.all() else [_MISSING]
    return Kinds(kind, names + rest, values + rest, are_ranges)


def _span(column: Numbers, low: float, high: float) -> str:
    """Return a range of features in the column's units, to the digits that a feature keeps."""
    ends, width = np.array([low, high]), column.high - column.low
    if column.is_scaled:
        ends = column.low + ends * width
    ends = ends.round(0 if column.date_order else 6 - int(np.ceil(np.log10(width or 1)))) + 0.0
    text = column.model_copy(update={"low": ends[0], "high": ends[1]}).summary
    return text if low < high else text.partition(" to ")[0]
