"""Each column's share of a row's leverage, which says what makes that row stand out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats

_RIDGE = 1.0
_MOST_CORRELATED = 1024
"""With more features, their correlations are ignored, as those take its square in memory."""
_VALUES_AT_ONCE = 2**21
_FEWEST_IN_BIN = 4


def leverage_shares(
    features: NDArray[np.float32],
    widths: Sequence[int],
    rows: NDArray[np.int64],
    weights: Floats | None = None,
    binned: Sequence[int] = (),
) -> NDArray[np.float32]:
    """Split the leverage x(XᵀWX + λI)⁻¹xᵀ of some rows over the columns of their table.

    X is centred. The leverage is a sum with one term for each feature, and a column gets the terms
    of its features. So two columns that say the same share the credit, where leaving out one at a
    time would give it to neither.

    Args:
        features: Of shape (all rows, features).
        widths: How many features each column has, in their order.
        rows: The rows to explain.
        weights: How hard the training pulls on each of all rows, in any unit. By default, equally.
        binned: The columns whose first feature is a number that the learner sees by its rank.
            Each also gets the leverage of the row's bin.

    Returns:
        Shares of shape (rows, columns). A row's add up to 1, or are all 0 for an average row.
    """
    if weights is None or not weights.any():
        weights = np.ones(len(features))
    weights = weights / weights.mean()
    starts = np.cumsum([0, *widths[:-1]])
    mean, inverse = _moments(features, weights)
    shares = np.empty((len(rows), len(widths)), np.float32)
    for part in _parts(len(rows), features.shape[1]):
        centred = features[rows[part]] - mean
        whitened = centred * inverse if inverse.ndim == 1 else centred @ inverse
        shares[part] = np.add.reduceat(centred * whitened, starts, axis=1).clip(min=0)
    for column in binned:
        shares[:, column] += _leverage_of_bins(features[:, starts[column]], weights)[rows]
    shares /= shares.sum(axis=1, keepdims=True) + 1e-30
    return shares


def _moments(features: NDArray[np.float32], weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean, and (XᵀWX + λI)⁻¹ around it. A wide table's is only a diagonal."""
    count, width = features.shape
    parts = _parts(count, width)
    mean = sum((weights[part] @ features[part] for part in parts), np.zeros(width)) / count
    weighted = ((features[part] - mean) * np.sqrt(weights[part, None]) for part in parts)
    if width > _MOST_CORRELATED:
        return mean, 1 / sum(((each**2).sum(axis=0) for each in weighted), np.full(width, _RIDGE))
    return mean, np.linalg.inv(sum((each.T @ each for each in weighted), _RIDGE * np.eye(width)))


def _parts(count: int, width: int) -> list[slice]:
    step = max(_VALUES_AT_ONCE // width, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def _leverage_of_bins(values: NDArray[np.float32], weights: Floats) -> Floats:
    """Return each row's leverage if its bin were a category.

    The bins halve towards both ends, where one cut sets a few rows apart. Equal values are never
    parted: they stay on the side of the middle.
    """
    values = np.ascontiguousarray(values)
    ordered = np.sort(values)
    tails = _FEWEST_IN_BIN * 2 ** np.arange(int(np.log2(len(values) / _FEWEST_IN_BIN)))
    bins = np.searchsorted(ordered[tails], values, side="right")
    bins += np.searchsorted(ordered[-1 - tails][::-1], values, side="left")
    return (1 / (np.bincount(bins, weights) + _RIDGE) - 1 / (len(values) + _RIDGE)).clip(0)[bins]
