"""Cut points for numbers of any size, from five histograms with noise.

The first counts the powers of two. Two more close in on numbers that fill only a narrow band of
their power, as latitudes or a week's timestamps do. The last two divide the cells with many rows.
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
_POWERS = 2.0 ** np.arange(-40, 71) * _OFF_ROUND
_FIRST_EDGES = np.concatenate([-_POWERS[::-1], _POWERS])
_MOST_PARTS = 32
_ZOOM, _WINDOW = 256, 4
"""A band is so many neighbouring parts, of a cell that is divided into so many."""
_CLEAR = 3.6
"""A cell's count is taken for more than noise from so many deviations on."""


@dataclass(frozen=True)
class Cuts:
    cuts: NDArray[np.float32]
    """On the column's feature, in rising order."""
    sizes: Floats
    """About how many rows each bin has."""
    span: tuple[float, float] | None
    """The powers of two beyond which hardly any rows were seen, if many were seen at all."""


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

    first, *later = noise.split([1, 0.2, 0.2, 1, 1])
    edges, sizes = _FIRST_EDGES, _beyond_noise(counted(_FIRST_EDGES, first), first.deviation)
    span = _span(np.flatnonzero(sizes[2:-2] > 5 * first.deviation) + 2)
    for own in later[:2]:
        parts, parent = _divided(edges, np.where(sizes > sizes.sum() / 4, _ZOOM, 1))
        edges, sizes = _closed_in(parts, parent, sizes, counted(parts, own), own.deviation)
    for own in later[2:]:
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
    """Return the round ends of those first cells, with one more on either side."""
    if not len(cells):
        return None
    ends = _FIRST_EDGES[[cells[0] - 2, cells[-1] + 1]] / _OFF_ROUND
    low, high = (float(f"{end:.12g}") if abs(end) > 1e-9 else 0.0 for end in ends)
    return (low, high) if low < high else None


def _closed_in(
    parts: Floats, parent: NDArray[np.int64], sizes: Floats, found: Floats, noise: float
) -> tuple[Floats, Floats]:
    """Return the cells and their sizes, with a cell of its own for a band that has most of one."""
    counts, starts, new_sizes = np.bincount(parent), list[int](), list[float]()
    for cell, first in enumerate((counts.cumsum() - counts).tolist()):
        own = {first: sizes[cell]}
        if counts[cell] == _ZOOM:
            bands = np.convolve(found[first : first + _ZOOM], np.ones(_WINDOW), "valid")
            if (most := bands.max()) > max(0.7 * sizes[cell], 5 * noise * _WINDOW**0.5):
                band, rest = first + int(bands.argmax()), max(sizes[cell] - most, 0) / 2
                own = {first: rest, band: most, band + _WINDOW: rest}
                own.pop(first + _ZOOM, None)  # That is where the next cell starts.
        starts += own
        new_sizes += own.values()
    return parts[np.array(starts[1:]) - 1], np.array(new_sizes)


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
