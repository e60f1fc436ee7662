"""Growing and evaluating trees. All randomness is passed in.

A tree is a heap, whose shape is fixed in advance: node i has the children 2i + 1 and 2i + 2, the
first `splits` nodes are split, and the next `splits` + 1 are leaves. Empty nodes are split and
noised like any other, so that the shape tells nothing.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairgain.data.dataset import Features

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]


@njit(cache=True)
def add_trees(
    features: Features,
    rows: Ints,
    feature: NDArray[np.int32],
    threshold: Singles,
    leaves: Singles,
    scores: Floats,
    applied: Ints,
) -> None:
    """Bring the rows' scores up to date; `applied` counts the trees that each already holds.

    `feature` and `threshold` have shape (trees, splits), and `leaves` (trees, splits + 1).
    """
    trees, splits = feature.shape
    for row in rows:
        record = features[row]
        for tree in range(applied[row], trees):
            node = 0
            while node < splits:
                node = 2 * node + 1 + (record[feature[tree, node]] >= threshold[tree, node])
            scores[row] += leaves[tree, node - splits]
        applied[row] = trees


@njit(cache=True)
def grow(
    features: Features,
    cells: tuple[Ints, NDArray[np.uint32]],
    grid: tuple[NDArray[np.int32], Singles],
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
    rows, gradients = rows.copy(), gradients.copy()
    chosen, values = np.empty(splits, dtype=np.int64), np.empty(splits + 1)
    spans = np.zeros((2 * splits + 1, 2), dtype=np.int64)
    spans[0, 1] = len(rows)
    right, weights = np.empty((len(grid[0]), 2)), np.empty(len(grid[0]))
    for node in range(2 * splits + 1):
        start, stop = spans[node]
        own_rows, own_gradients = rows[start:stop], gradients[start:stop]
        total = own_gradients.sum()
        if node >= splits:
            values[node - splits] = -total / (max(stop - start, floor) + l2)
            continue
        _sum_right_sides(cells, grid[0], own_rows, own_gradients, right)
        for candidate in range(len(weights)):
            summed, count = right[candidate, 0], right[candidate, 1]
            utility = summed**2 / (max(count, floor) + l2)
            utility += (total - summed) ** 2 / (max(stop - start - count, floor) + l2)
            weights[candidate] = utility_weight * utility
        chosen[node] = split = _draw(weights, uniforms[node])
        middle = start + _partition(
            features[:, grid[0][split]], grid[1][split], own_rows, own_gradients
        )
        spans[2 * node + 1] = start, middle
        spans[2 * node + 2] = middle, stop
    return chosen, values


@njit(cache=True)
def _sum_right_sides(
    cells: tuple[Ints, NDArray[np.uint32]],
    feature: NDArray[np.int32],
    rows: Ints,
    gradients: Floats,
    right: Floats,
) -> None:
    """For each candidate, the gradient sum and the count of the rows that it sends right."""
    starts, cell = cells
    right[:] = 0
    for position, row in enumerate(rows):
        gradient = gradients[position]
        for candidate in cell[starts[row] : starts[row + 1]]:
            right[candidate, 0] += gradient
            right[candidate, 1] += 1
    for candidate in range(len(feature) - 2, -1, -1):
        if feature[candidate] == feature[candidate + 1]:
            right[candidate, 0] += right[candidate + 1, 0]
            right[candidate, 1] += right[candidate + 1, 1]


@njit(cache=True)
def _draw(log_weights: Floats, uniform: float) -> int:
    """An index with probability ∝ exp(its log weight). Overwrites the weights."""
    top, total = log_weights.max(), 0.0
    for index in range(len(log_weights)):
        total += math.exp(log_weights[index] - top)
        log_weights[index] = total
    return min(int(np.searchsorted(log_weights, uniform * total, "right")), len(log_weights) - 1)


@njit(cache=True)
def _partition(column: Features, threshold: float, rows: Ints, gradients: Floats) -> int:
    """Move the rows that go left to the front, and count them."""
    left = 0
    for position in range(len(rows)):
        row = rows[position]
        rows[position], rows[left] = rows[left], row
        gradients[position], gradients[left] = gradients[left], gradients[position]
        left += column[row] < threshold
    return left
