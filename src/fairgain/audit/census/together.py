"""Figures about all rows together, whose errors come from a jackknife over blocks.

All rows are scored by the same few models, so a part of their errors is common to them. Only
leaving out blocks of models can show it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import BLOCK, contrast, readings
from fairgain.audit.census.estimates import Separations
from fairgain.audit.census.shrinkage import LARGEST

_MOST_FOLDS, _MOST_ROWS = 15, 50_000
_PRIOR_ERROR = 0.2
"""The prior's shape is fitted too. With one block, that would be worth this error of the level."""


def _kept(models: int) -> Iterator[NDArray[np.bool_]]:
    """Yield all the models, and then the models without each fold of blocks in turn."""
    fold = np.arange(models) // BLOCK % _MOST_FOLDS
    return (fold != number for number in range(-1, fold.max() + 1))


def with_interval(replicates: Floats, confidence: float) -> tuple[float, tuple[float, float]]:
    """Return a figure without its bias, and its interval, from its value on each of `_kept`."""
    without, freedom = replicates[1:], len(replicates) - 2
    value = float(replicates[0] + freedom * (replicates[0] - without.mean()))
    reach = float(stdtrit(freedom, (1 + confidence) / 2) * without.std() * freedom**0.5)
    return value, (value - reach, value + reach)


def level_factor(
    score: NDArray[np.float32],
    member: NDArray[np.bool_],
    found: Separations,
    threshold: float,
    confidence: float,
) -> float:
    """Return the factor by which all separations near the threshold may be too high, or too low."""
    if found.level_error is not None:  # A block or two are too few for a jackknife.
        return float(np.exp(ndtri((1 + confidence) / 2) * found.level_error))
    distance = (found.estimate - threshold) / found.error
    rows = np.argsort(np.abs(distance))[: min(max(len(distance) // 10, 100), _MOST_ROWS)]
    score, member, spread = score[:, rows], member[:, rows], found.spread[rows]

    def level(kept: NDArray[np.bool_]) -> float:
        own = contrast(score[kept], member[kept])
        return np.mean(own.shift / spread) / np.sqrt(np.mean(own.variance / spread**2) + 1e-12)

    levels = np.array([level(kept) for kept in _kept(len(score))])
    value, (_, high) = with_interval(levels, confidence)
    measured = (high - value) / max(levels[0], threshold)
    of_prior = ndtri((1 + confidence) / 2) * _PRIOR_ERROR / found.blocks**0.5
    return float(1 + np.hypot(measured, of_prior))


def count_interval(chances: Floats, sizes: NDArray[np.int64], confidence: float) -> tuple[int, int]:
    """Return an interval for the number of people who are exposed.

    `chances` (2, clusters) are those at the lowest and the highest level of all risks. The people
    of one cluster, of which there are `sizes`, are exposed all together or not at all.
    """
    low, high = chances @ sizes
    luck = ndtri((1 + confidence) / 2) * np.sqrt((chances * (1 - chances)) @ sizes**2)
    # Similar rows share some of their luck, so the two errors are not taken to be independent.
    return max(round(low - luck[0]), 0), min(round(high + luck[1]), int(sizes.sum()))


def correlations(margin: NDArray[np.float32], member: NDArray[np.bool_]) -> Floats:
    """Return ρ, the correlation of rows' true separations and gains, for `with_interval`.

    A positive margin is a right answer. Each block gives an unbiased reading of every row's
    separation and gain. Blocks are independent, so the covariance of readings from *different*
    blocks is that of the true values. All blocks share the error of a row's spread, which lowers ρ,
    and the jackknife corrects that.
    """
    rows = slice(None, None, margin.shape[1] // _MOST_ROWS + 1)
    margin, member = margin[:, rows], member[:, rows]
    return np.array([_correlation(margin[kept], member[kept]) for kept in _kept(len(margin))])


def _correlation(margin: NDArray[np.float32], member: NDArray[np.bool_]) -> float:
    shifts = readings(margin, member)
    shift = shifts.mean(axis=0)
    spread = np.maximum((margin - shift * member).std(axis=0), np.abs(shift) / LARGEST + 1e-12)
    both = (shifts / spread, readings(margin > 0, member))
    separation, gain = (each - each.mean(axis=1, keepdims=True) for each in both)

    def covariance(first: Floats, second: Floats) -> float:
        return float(first.sum(axis=0) @ second.sum(axis=0) - (first * second).sum())

    variances = covariance(separation, separation), covariance(gain, gain)
    if min(variances) <= 0:  # The noise swamps the differences between people.
        return np.nan
    return covariance(separation, gain) / np.sqrt(np.prod(variances))
