"""From a table to features on [0, 1]: numbers min-max scaled, categories one-hot."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset
from fairgain.data.schema import Categories, Numbers, Schema
from fairgain.errors import InputError, not_found

MAX_CLASSES = 100
MAX_CATEGORIES = 1000
_NO_NUMBER = ("", "?", "na", "n/a", "nan", "null", "none")


def encode_table(
    frame: pd.DataFrame, *, label: str | None, user: str | None, categories: Collection[str] = ()
) -> Dataset:
    """Without a `user` column, each row is a person whose id is its entry in the index.

    `categories` names the columns whose values are codes, even if they look like numbers.
    """
    frame = _tidy_names(frame)
    _check_columns(frame, label, user)
    notes: list[str] = []
    labels, classes = _encode_label(_as_text(frame[label]), str(label), notes)
    if user is not None:
        users = _complete(_as_text(frame[user]), f"user column {user!r}").to_numpy(dtype=str)
    elif frame.index.is_unique:
        users = np.array([str(entry) for entry in frame.index])
    else:
        users = np.arange(len(frame)).astype(str)
        notes.append("the table's index has repeats, so user ids are row positions, from 0")
    names = [name for name in frame.columns if name not in (label, user)]
    described = (_describe(name, frame[name], name in categories, notes) for name in names)
    columns = tuple(filter(None, described))
    if not columns:
        raise InputError("; ".join(["the table has no column to learn from", *notes]))
    schema = Schema(columns=columns)
    return Dataset(encode_features(frame, schema), labels, users, classes, schema, tuple(notes))


def encode_features(frame: pd.DataFrame, schema: Schema) -> NDArray[np.float32]:
    """Numbers beyond the schema's range are clipped, and an unknown category is all zeros."""
    frame = _tidy_names(frame)
    for column in schema.columns:
        if column.name not in frame.columns:
            raise not_found("column", column.name, frame.columns)
    return np.hstack([_encode(column, frame[column.name]) for column in schema.columns])


def _tidy_names(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis([str(name).strip() for name in frame.columns], axis=1)


def _check_columns(frame: pd.DataFrame, label: str | None, user: str | None) -> None:
    if len(frame) == 0:
        raise InputError("the table has no rows")
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"the table has two columns named {repeated[0]!r}; rename one")
    if label is None:
        names = ", ".join(frame.columns[:30])
        raise InputError(f"say which column to predict with --label; the columns are {names}")
    for role, name in (("label", label), ("user", user)):
        if name is not None and name not in frame.columns:
            raise not_found(f"{role} column", name, frame.columns)
    if label == user:
        raise InputError(f"column {label!r} cannot be both the label and the user")


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(str).where(column.notna(), "").str.strip()


def _complete(text: pd.Series, what: str) -> pd.Series:
    if len(empty := np.flatnonzero(text == "")):
        raise InputError(
            f"{what} is empty in {len(empty):,} of the rows, first in data row {empty[0] + 1}; "
            "fill in or remove those rows"
        )
    return text


def _encode_label(
    text: pd.Series, name: str, notes: list[str]
) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    text = _complete(text, f"label column {name!r}")
    # A stray spelling would otherwise become a class of its own.
    plain = text.str.normalize("NFKC").str.casefold().str.removesuffix(".")
    spelling = text.groupby(plain.to_numpy()).transform("first")
    for row in np.flatnonzero(spelling != text)[:1]:
        notes.append(
            "labels that differ only in case, character form or a final full stop are one class, "
            f"such as {text.iloc[row]!r} and {spelling.iloc[row]!r}"
        )
    labels, _ = pd.factorize(plain, sort=True)
    classes = spelling.groupby(labels).first()
    if not 2 <= len(classes) <= min(MAX_CLASSES, max(len(text) // 2, 2)):
        raise InputError(
            f"label column {name!r} has {len(classes):,} distinct value(s) in {len(text):,} rows; "
            f"a label needs 2 to {MAX_CLASSES} classes, with several rows each"
        )
    return labels.astype(np.int64), tuple(classes)


def _describe(
    name: str, column: pd.Series, coded: bool, notes: list[str]
) -> Numbers | Categories | None:
    """How to encode a column; None to leave it out."""
    codes, values = pd.factorize(_as_text(column), sort=True)
    numbers, is_text = _as_numbers(values)
    is_number = np.isfinite(numbers) & (not coded)
    if values.tolist() == [""]:
        notes.append(f"column {name!r} is left out: it is empty")
        return None
    if is_number.any() and not is_text.any():
        if missing := int((~is_number[codes]).sum()):
            notes.append(
                f"column {name!r} has no number in {missing:,} of the rows; "
                "an extra feature marks them"
            )
        low, high = np.nanmin(numbers), np.nanmax(numbers)
        return Numbers(name=name, low=low, high=high, marks_missing=missing > 0)
    if is_number[codes].mean() > 0.9:
        raise _stray_text(name, values[is_text][0])
    if not coded and len(values) > min(MAX_CATEGORIES, max(len(column) // 2, 2)):
        notes.append(
            f"column {name!r} is left out: it is text with {len(values):,} distinct values"
        )
        return None
    return Categories(name=name, values=tuple(values))


def _encode(column: Numbers | Categories, cells: pd.Series) -> NDArray[np.float32]:
    codes, values = pd.factorize(_as_text(cells))
    if isinstance(column, Categories):
        # pandas reads `true` as True and `NA` as nothing, so a near match beats none.
        near = {_loosely(value): place for place, value in enumerate(column.values)}
        known = near | {value: place for place, value in enumerate(column.values)}
        position = np.array([known.get(v, near.get(_loosely(v), -1)) for v in values], dtype=int)
        return (position[codes, None] == np.arange(len(column.values))).astype(np.float32)
    numbers, is_text = _as_numbers(values)
    if is_text.any():
        raise _stray_text(column.name, values[is_text][0])
    scaled = (numbers[codes] - column.low) / (column.high - column.low or 1)
    block = np.stack([np.nan_to_num(scaled).clip(0, 1), np.isnan(scaled)], axis=1)
    return block[:, : len(column.is_indicator)].astype(np.float32)


def _loosely(value: str) -> str:
    return "" if value.lower() in _NO_NUMBER else value.casefold()


def _as_numbers(values: pd.Index) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values as numbers, and which of them are neither a number nor a word for "missing"."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=np.float64)
    return numbers, ~np.isfinite(numbers) & ~values.str.lower().isin(_NO_NUMBER)


def _stray_text(name: str, value: str) -> InputError:
    return InputError(
        f"column {name!r} holds numbers, but also {value!r}; "
        "correct that value or leave its cell empty"
    )
