"""The splits that a tree may choose from. They follow from the schema, never from the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairgain.data.dataset import Features

BINS = 32
"""A power of two, so that binning a feature and comparing it with a threshold always agree."""


class Grid(NamedTuple):
    """For each candidate split, a row goes left if the bin of its `feature` is below `cut`."""

    feature: NDArray[np.uint32]
    cut: NDArray[np.uint8]


class Binned(NamedTuple):
    """The same records twice: by column to route them, and by row to sum them."""

    bins: NDArray[np.uint8]
    cells: NDArray[np.uint32]
    """For each row and feature, the highest candidate that sends the row right, if any does."""
    starts: NDArray[np.uint64]
    """Row i owns `cells[starts[i]:starts[i + 1]]`. One-hot rows have few."""


def make_grid(width: int, indicators: Sequence[int]) -> Grid:
    """One threshold for an indicator, and 31 evenly spaced ones for a number on [0, 1]."""
    steps = np.ones(width, dtype=np.int64)
    steps[list(indicators)] = BINS // 2
    cuts = np.concatenate([np.arange(step, BINS, step) for step in steps])
    return Grid(np.arange(width, dtype=np.uint32).repeat(BINS // steps - 1), cuts.astype(np.uint8))


def to_bins(features: Features) -> NDArray[np.uint8]:
    """Of shape (features, rows)."""
    scaled = features * np.float32(BINS)
    return np.fmin(np.fmax(scaled, 0, out=scaled), BINS - 1, out=scaled).astype(np.uint8).T.copy()


def bin_records(features: Features, grid: Grid) -> Binned:
    bins = to_bins(features)
    first = np.searchsorted(grid.feature, np.arange(len(bins)))
    step = grid.cut[first]
    row, feature = np.divmod(np.flatnonzero(step <= bins.T), len(bins))
    cells = first[feature] + bins[feature, row] // step[feature] - 1
    starts = np.searchsorted(row, np.arange(len(features) + 1))
    return Binned(bins, cells.astype(np.uint32), starts.astype(np.uint64))
