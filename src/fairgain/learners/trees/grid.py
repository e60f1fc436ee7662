"""The splits that a tree may choose from. They follow from the schema, never from the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Features

_BINS = 32


@dataclass(frozen=True)
class Grid:
    """For each candidate split, a row goes left if its `feature` is below the `threshold`."""

    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]

    @classmethod
    def for_features(cls, width: int, indicators: Sequence[int]) -> "Grid":
        """One threshold for an indicator, and 31 evenly spaced ones for a number on [0, 1]."""
        bins = np.full(width, _BINS)
        bins[list(indicators)] = 2
        thresholds = np.concatenate([np.arange(1, count) / count for count in bins])
        return cls(np.arange(width, dtype=np.int32).repeat(bins - 1), thresholds.astype(np.float32))

    def cells(self, features: Features) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        """For each row and feature, the highest candidate that sends the row right, if any does.

        Row i owns `cells[starts[i]:starts[i + 1]]`. One-hot rows have few cells.
        """
        counts = np.bincount(self.feature)
        first = np.cumsum(counts) - counts
        row, feature = np.nonzero(features >= self.threshold[first])
        # The bin counts are powers of two, so this product is exact.
        passed = np.minimum(features[row, feature] * (counts[feature] + 1), counts[feature])
        cells = first[feature] + passed.astype(np.int64) - 1
        return np.searchsorted(row, np.arange(len(features) + 1)), cells.astype(np.uint32)
