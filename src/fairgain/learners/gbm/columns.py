"""A table's columns as the trees see them. Every model of a fleet shares this reading."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.data.dataset import Features
from fairgain.data.schema import Categories, Numbers, Schema, Words

Codes = NDArray[np.int32]


@dataclass(frozen=True)
class Number:
    """One feature, which is the column's value once `scale` and `offset` are applied."""

    feature: int
    has_gaps: bool = False
    """Whether the next feature marks the gaps."""
    offset: float = 0
    scale: float = 1

    def gaps(self, features: Features) -> NDArray[np.bool_]:
        if self.has_gaps:
            return features[:, self.feature + 1] > 0.5
        return np.zeros(len(features), np.bool_)


@dataclass(frozen=True)
class Category:
    """So many indicators from that feature on, of which at most one is set."""

    feature: int
    width: int

    def codes(self, features: Features) -> Codes:
        """Return each row's category, or `width` if it has none."""
        own = features[:, self.feature : self.feature + self.width]
        found = own.argmax(axis=1).astype(np.int32)
        return np.where(own[np.arange(len(own)), found] > 0.5, found, self.width).astype(np.int32)


@dataclass(frozen=True)
class Text:
    """So many indicators from that feature on, of which any may be set."""

    feature: int
    width: int


Column = Number | Category | Text


def columns_of(schema: Schema, width: int) -> list[Column]:
    """Return the columns of records with so many features. Without a schema, each is a number."""
    if not schema.columns:
        return list(map(Number, range(width)))
    columns: list[Column] = []
    start = 0
    for column in schema.columns:
        count = len(column.is_indicator)
        if isinstance(column, Numbers):
            scaling = (column.low, column.high - column.low or 1) if column.is_scaled else (0, 1)
            columns.append(Number(start, column.marks_missing, *scaling))
        elif isinstance(column, Categories):
            columns.append(Category(start, count))
        elif isinstance(column, Words):
            columns.append(Text(start, count))
        else:
            columns += map(Number, range(start, start + count))
        start += count
    return columns


@dataclass(frozen=True)
class Coded:
    """A column's rows, as places among its distinct values. The place after them is for a gap."""

    codes: Codes
    values: NDArray[np.float32]
    """Of a number's feature, in rising order."""

    @classmethod
    def of(cls, column: Number | Category, features: Features) -> "Coded":
        if isinstance(column, Category):
            return cls(column.codes(features), np.arange(column.width, dtype=np.float32))
        own = features[:, column.feature].astype(np.float32)
        values, codes = np.unique(own, return_inverse=True)
        return cls(np.where(column.gaps(features), len(values), codes).astype(np.int32), values)

    def counts(self, rows: NDArray[np.intp]) -> Floats:
        """Return how many of those rows have each value."""
        return np.bincount(self.codes[rows], minlength=len(self.values) + 1)[:-1].astype(np.float64)
