"""Growing and evaluating trees. All randomness is passed in.

A tree is a heap, whose shape is fixed in advance: node i has the children 2i + 1 and 2i + 2, the
first `splits` nodes are split, and the next `splits` + 1 are leaves. Empty nodes are split and
noised like any other, so that the shape tells nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.compiling import kernel
from fairgain.learners.trees.grid import Binned, Grid

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]


@kernel()
def add_tree(
    bins: Bytes,
    feature: NDArray[np.uint32],
    cut: Bytes,
    leaves: NDArray[np.float32],
    scores: Floats,
) -> None:
    """Add a tree's output to the scores of all rows; `bins` has shape (features, rows).

    One vectorised pass over a column for each node beats walking each row down the tree.
    """
    at = np.zeros(len(scores), dtype=np.uint16)
    for node in range(len(feature)):
        column, here, limit = bins[feature[node]], np.uint16(node), cut[node]
        for row in range(len(at)):
            step = np.uint16(here + np.uint16(1) + np.uint16(column[row] >= limit))
            at[row] += step * np.uint16(at[row] == here)
    for row in range(len(at)):
        scores[row] += leaves[np.uint16(at[row] - len(feature))]


@kernel()
def grow(
    data: Binned,
    grid: Grid,
    rows: Ints,
    gradients: Floats,
    uniforms: Floats,
    utility_weight: float,
    floor: int,
    l2: float,
) -> tuple[Ints, Floats]:
    """Draw a candidate for each split, one for each uniform. Also return the leaves' exact
    values, which the caller must noise."""
    splits = len(uniforms)
    # Unsigned indices spare numba its check for negative ones.
    members, gradients = rows.astype(np.uint64), gradients.copy()
    chosen, values = np.empty(splits, dtype=np.int64), np.empty(splits + 1)
    weights = np.empty(len(grid.cut))
    # A stack of nodes with their spans of `members`, and beside it their sums.
    pending = [(0, 0, len(rows))]
    sums = np.empty((math.ceil(math.log2(splits + 1)) + 1, len(weights), 2))
    _sum_right_sides(data, grid, members, gradients, sums[0])
    while pending:
        node, start, stop = pending.pop()
        right, total = sums[len(pending)], gradients[start:stop].sum()
        if node >= splits:
            values[node - splits] = -total / (max(stop - start, floor) + l2)
            continue
        for candidate in range(len(weights)):
            summed, count = right[candidate, 0], right[candidate, 1]
            utility = summed**2 / (max(count, floor) + l2)
            utility += (total - summed) ** 2 / (max(stop - start - count, floor) + l2)
            weights[candidate] = utility_weight * utility
        chosen[node] = split = _draw(weights, uniforms[node])
        column, cut = data.bins[grid.feature[split]], grid.cut[split]
        middle = start + _partition(column, cut, members[start:stop], gradients[start:stop])
        large, small = (2 * node + 1, start, middle), (2 * node + 2, middle, stop)
        if middle - start < stop - middle:
            large, small = small, large
        pending.extend([large, small])
        if 2 * node + 1 < splits:  # The larger child's sums are what the smaller leaves over.
            span, own = slice(small[1], small[2]), sums[len(pending) - 1]
            _sum_right_sides(data, grid, members[span], gradients[span], own)
            right -= own
    return chosen, values


@kernel()
def _sum_right_sides(
    data: Binned, grid: Grid, rows: NDArray[np.uint64], gradients: Floats, right: Floats
) -> None:
    """For each candidate, the gradient sum and the count of the rows that it sends right."""
    right[:] = 0
    cells, starts, feature = data.cells, data.starts, grid.feature
    for position, row in enumerate(rows):
        gradient = gradients[position]
        for cell in range(starts[row], starts[row + np.uint64(1)]):
            right[cells[cell], 0] += gradient
            right[cells[cell], 1] += 1
    for candidate in range(len(feature) - 2, -1, -1):
        if feature[candidate] == feature[candidate + 1]:
            right[candidate, 0] += right[candidate + 1, 0]
            right[candidate, 1] += right[candidate + 1, 1]


@kernel()
def _draw(log_weights: Floats, uniform: float) -> int:
    """An index with probability ∝ exp(its log weight). Overwrites the weights."""
    top, total = log_weights.max(), 0.0
    for index in range(len(log_weights)):
        total += math.exp(log_weights[index] - top)
        log_weights[index] = total
    return min(int(np.searchsorted(log_weights, uniform * total, "right")), len(log_weights) - 1)


@kernel()
def _partition(column: Bytes, cut: int, rows: NDArray[np.uint64], gradients: Floats) -> int:
    """Move the rows that go left to the front, and count them."""
    left = 0
    for position in range(len(rows)):
        row = rows[position]
        rows[position], rows[left] = rows[left], row
        gradients[position], gradients[left] = gradients[left], gradients[position]
        left += column[row] < cut
    return left
