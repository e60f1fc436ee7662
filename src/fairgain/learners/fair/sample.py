"""Records with a label and a group, each 0 or 1, and a classifier's rates on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fairgain.arrays import Floats
from fairgain.errors import InputError

Bits = NDArray[np.int64]
Criterion = Literal["equal-opportunity", "equalised-odds"]
COMPARED_LABELS: dict[str, list[int]] = {"equal-opportunity": [1], "equalised-odds": [0, 1]}
"""The true labels among which the groups should be predicted positive equally often."""


@dataclass(frozen=True)
class Sample:
    features: NDArray[np.float32]
    labels: Bits
    groups: Bits
    divisor: int
    """The number of records, as a public constant: mistakes are divided by it."""
    scores: Floats | None = None
    """Those of a public score."""

    @cached_property
    def cells(self) -> Bits:
        return 2 * self.labels + self.groups

    @cached_property
    def sizes(self) -> Floats:
        """By label and group."""
        return self.tally(np.ones(len(self.labels)))

    def tally(self, values: Floats) -> Floats:
        return np.bincount(self.cells, values, minlength=4).astype(float).reshape(2, 2)


def signed_gaps(positives: Floats, sizes: Floats) -> Floats:
    """From counts by (..., label, group) to (..., label): group 0's rate less group 1's.
    An empty cell has the rate 0."""
    rates = positives / np.maximum(sizes, 1)
    return rates[..., 0] - rates[..., 1]


def two_values(
    given: ArrayLike, name: str, rows: int, known: NDArray[Any] | None = None
) -> tuple[NDArray[Any], Bits]:
    """The two values in order, unless they are `known`, and which of them each row has."""
    values = np.asarray(given)
    if values.shape != (rows,):
        raise InputError(
            f"{name} must have one value for each of {rows:,} rows, not {values.shape}"
        )
    if pd.isna(values).any():
        raise InputError(f"{name} has a missing value in row {pd.isna(values).argmax():,}")
    known = np.asarray(pd.factorize(values, sort=True)[1]) if known is None else known
    if len(known) != 2:
        raise InputError(f"{name} must have two distinct values, but has {len(known):,}")
    if not (found := (values == known[0]) | (second := values == known[1])).all():
        raise InputError(f"{name} has {values[~found].tolist()[0]!r}, which was not seen in fit")
    return known, second.astype(np.int64)
