"""Cut points for numbers of any size, from three histograms with noise.

The first counts the powers of two. Each of the others divides the cells that held many rows, so
that years or dates, which fill a small part of their power, get fine cuts too.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.data.schema import LARGEST
from fairgain.learners.gbm.columns import Number
from fairgain.privacy.histograms import Noise

_OFF_ROUND = 0.9993
"""No round number lies on an edge, where the rounding of a feature would decide its cell."""
_POWERS = 2.0 ** np.arange(-20, 45) * _OFF_ROUND
_FIRST_EDGES = np.concatenate([-_POWERS[::-1], _POWERS])
_MOST_PARTS = 32
_CLEAR = 3.2
"""A cell's count is taken for more than noise from so many deviations on."""


@dataclass(frozen=True)
class Cuts:
    cuts: NDArray[np.float32]
    """On the column's feature, in rising order."""
    sizes: Floats
    """About how many rows each bin has."""
    span: tuple[float, float] | None
    """The ends of the powers of two that hold many rows, if any do."""


def private_cuts(
    column: Number, values: NDArray[np.float32], counts: Floats, noise: Noise, most: int
) -> Cuts:
    """Return the cuts of at most about `most` bins.

    `counts` says how many rows have each of the sorted `values`. A row is in one cell of each
    histogram, so each has the sensitivity 1.
    """
    below = np.append(0, np.cumsum(counts))

    def counted(edges: Floats, own: Noise) -> Floats:
        ends = below[np.searchsorted(values, _as_feature(edges, column))]
        return own.added_to(np.diff(ends, prepend=0, append=below[-1]))

    first, *later = noise.split([1, 1, 1])
    edges, sizes = _FIRST_EDGES, _beyond_noise(counted(_FIRST_EDGES, first), first.deviation)
    span = _span(np.flatnonzero(sizes > 2 * first.deviation))
    for own in later:
        wanted = max(sizes.sum() / most / 8, 1.5 * own.deviation)
        edges, parent = _divided(edges, np.clip(sizes // wanted, 1, _MOST_PARTS).astype(int))
        sizes = _shared_out(sizes, counted(edges, own), parent, own.deviation)
    return Cuts(*_joined(_as_feature(edges, column), sizes, most), span)


def _beyond_noise(found: Floats, noise: float) -> Floats:
    """Return the counts of the cells that clearly hold rows, and of their neighbours."""
    in_threes = np.convolve(found, np.ones(3), "same")
    is_clear = (found > _CLEAR * noise) | (in_threes == in_threes.max())
    return np.where(np.convolve(is_clear, np.ones(3), "same") > 0, found.clip(min=0), 0)


def _span(cells: NDArray[np.int64]) -> tuple[float, float] | None:
    """Return the round ends of those first cells."""
    if not len(cells):
        return None
    ends = np.concatenate([[-LARGEST], _FIRST_EDGES / _OFF_ROUND, [LARGEST]])
    low, high = np.where(np.abs(ends) < 1e-6, 0, ends)[[cells[0], cells[-1] + 1]]
    return float(f"{low:.12g}"), float(f"{high:.12g}")


def _as_feature(edges: Floats, column: Number) -> NDArray[np.float32]:
    return ((edges - column.offset) / column.scale).clip(-LARGEST, LARGEST).astype(np.float32)


def _divided(edges: Floats, parts: NDArray[np.int64]) -> tuple[Floats, NDArray[np.int64]]:
    """Return the edges with each cell in so many equal parts, and each part's cell."""
    parts[[0, -1]] = 1  # These have no end.
    parts[np.searchsorted(edges, 0)] = 1  # Nothing but 0 is worth telling apart in this one.
    parent = np.arange(len(parts)).repeat(parts)
    share = (np.arange(len(parent)) - (parts.cumsum() - parts)[parent]) / parts[parent]
    lows, highs = np.append(edges[0], edges), np.append(edges, edges[-1])
    return (lows[parent] + share * (highs - lows)[parent])[1:], parent


def _shared_out(sizes: Floats, found: Floats, parent: NDArray[np.int64], noise: float) -> Floats:
    """Return each cell's rows divided among its parts, as far as their counts exceed the noise."""
    weights = (found - noise).clip(min=0) + 1e-9
    return sizes[parent] * weights / np.bincount(parent, weights)[parent]


def _joined(
    edges: NDArray[np.float32], sizes: Floats, most: int
) -> tuple[NDArray[np.float32], Floats]:
    """Return the edges of bins that hold about equally many rows. A common value has its own."""
    filled = np.flatnonzero(sizes > 1e-3)
    heavy = sizes > sizes.sum() / 8
    wanted = max(sizes[~heavy].sum() / most, sizes.sum() / most / 12)
    cuts, totals, total = [], [], 0.0
    for cell, following in pairwise(filled):
        total += sizes[cell]
        if total >= wanted or (sizes[following] >= wanted and total >= wanted / 3):
            cuts.append(edges[(cell + following - 1) // 2])
            totals.append(total)
            total = 0.0
    totals.append(total + sizes[filled[-1:]].sum())
    return np.array(cuts, np.float32), np.array(totals)
