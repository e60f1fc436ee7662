"""The passes over the rows, compiled.

A row gives its cell a gradient and a curvature for each output. Together they have a norm of at
most 1, whatever its label and its scores: that is the sensitivity of every release of the trees.
"""

import numpy as np
from numpy.typing import NDArray

from fairgain.compiling import kernel

Singles = NDArray[np.float32]
BEND = 0.3
"""A regression's curvature is released at this multiple of its size, as it matters less."""
_ONE = np.float32(1 - 1e-6)
"""A little less than 1, for the rounding of single precision."""
_FAST = {"contract", "arcp", "afn", "nsz"}


@kernel(fastmath=_FAST, error_model="numpy", inline="always")
def _exp_of_minus(size: np.float32) -> np.float32:
    """Return about e^−size, between 0 and 1, by steps that run on many rows at once."""
    x = (size if size < np.float32(30) else np.float32(30)) * np.float32(1 / 32)
    series = np.float32(1) + x * (np.float32(1) + x * (np.float32(0.5) + x * np.float32(1 / 6)))
    value = np.float32(1) / series
    for _ in range(5):
        value *= value
    return value


@kernel(fastmath=_FAST, error_model="numpy")
def of_two_classes(scores: Singles, labels: Singles, parts: Singles) -> None:
    """Fill `parts` with the logistic loss's gradient and curvature.

    Each row's are scaled up until the worse of its two possible labels would reach a norm of 1.
    That factor does not depend on the label, so the true probabilities remain the solution.
    """
    score, gradient, curvature = scores[0], parts[0], parts[1]
    for row in range(len(labels)):
        odds = _exp_of_minus(abs(score[row]))
        larger = np.float32(1) / (np.float32(1) + odds)
        smaller = odds * larger
        bend = larger * smaller
        factor = _ONE / np.sqrt(larger * larger + bend * bend)
        gradient[row] = factor * (labels[row] - (larger if score[row] > 0 else smaller))
        curvature[row] = factor * bend


@kernel(fastmath=_FAST, error_model="numpy")
def of_many_classes(scores: Singles, labels: Singles, parts: Singles) -> None:
    """Fill `parts` likewise for the softmax, whose worst label is the least likely class."""
    classes = len(scores)
    chances = np.empty(classes)
    for row in range(len(labels)):
        highest = scores[0, row]
        for each in range(1, classes):
            highest = max(highest, scores[each, row])
        total = 0.0
        for each in range(classes):
            chances[each] = _exp_of_minus(highest - scores[each, row])
            total += chances[each]
        squares, least = 0.0, 1.0
        for each in range(classes):
            chance = chances[each] = chances[each] / total
            squares += chance**2 + (chance * (1 - chance)) ** 2
            least = min(least, chance)
        factor = _ONE / np.sqrt(1 - 2 * least + squares)
        for each in range(classes):
            chance = chances[each]
            parts[each, row] = factor * ((1.0 if labels[row] == each else 0.0) - chance)
            parts[classes + each, row] = factor * chance * (1 - chance)


@kernel(fastmath=_FAST, error_model="numpy")
def of_numbers(scores: Singles, labels: Singles, reach: float, parts: Singles) -> None:
    """Fill `parts` for Huber's loss, with errors in units of `reach`, where it cuts them."""
    bend = np.float32(BEND)
    factor = _ONE / np.sqrt(np.float32(1) + bend * bend)
    score, gradient, curvature = scores[0], parts[0], parts[1]
    for row in range(len(labels)):
        error = (labels[row] - score[row]) / np.float32(reach)
        is_within = abs(error) < 1
        gradient[row] = factor * (error if is_within else np.float32(1 if error > 0 else -1))
        curvature[row] = factor * bend if is_within else np.float32(0)


@kernel()
def cell_sums(cells: NDArray[np.uint16], parts: Singles, count: int) -> NDArray[np.float64]:
    """Return the sums of shape (parts, cells)."""
    sums = np.zeros((len(parts), count))
    for each in range(0, len(parts), 2):
        first, second, own = parts[each], parts[each + 1], np.zeros((2, count, 2))
        # Rows take turns at two tables, or each would wait for the last one's sum.
        for row in range(len(cells)):
            own[row & 1, cells[row], 0] += first[row]
            own[row & 1, cells[row], 1] += second[row]
        sums[each : each + 2] = (own[0] + own[1]).T
    return sums


@kernel()
def add_leaves(scores: Singles, cells: NDArray[np.uint16], leaves: Singles) -> None:
    for output in range(len(scores)):
        score, own = scores[output], leaves[output]
        for row in range(len(cells)):
            score[row] += own[cells[row]]
