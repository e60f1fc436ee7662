"""A Gaussian fit to each user's scores. It ranks users well from few games, but bounds nothing."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr, ndtri

from fairgain.arrays import Floats
from fairgain.audit.outcomes import Outcomes


def moments(values: Floats, chosen: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Each column's mean and variance over its chosen cells; 0 where there are none."""
    count = np.maximum(chosen.sum(axis=0), 1)
    mean = values.sum(axis=0, where=chosen) / count
    return mean, ((values - mean) ** 2).sum(axis=0, where=chosen) / count


def finite(score: Floats, seen: Floats) -> Floats:
    """Scores of shape (games, users), with each infinite one just beyond the user's `seen` ones."""
    usable = np.isfinite(seen)
    low = seen.min(axis=0, where=usable, initial=0.0) - 1
    high = seen.max(axis=0, where=usable, initial=0.0) + 1
    return np.where(np.isinf(score), score.clip(low, high), score)


def separation(outcomes: Outcomes) -> Floats:
    """How far the mean score in lies above that out, in pooled deviations. It is infinite if
    they differ and neither varies, and NaN if there are too few games to tell."""
    score, sides = finite(outcomes.score, outcomes.score), (outcomes.member, outcomes.outside)
    (mean_in, variance_in), (mean_out, variance_out) = (moments(score, side) for side in sides)
    n_in, n_out = (side.sum(axis=0) for side in sides)
    pooled = np.sqrt((n_in * variance_in + n_out * variance_out) / np.maximum(n_in + n_out - 2, 1))
    # Equal scores can have a deviation, and a distance, of one rounding error.
    distance, rounding = mean_in - mean_out, 1e-9 * np.abs(mean_in) + 1e-300
    apart = np.where((n_in > 1) & (n_out > 1), np.copysign(np.inf, distance), np.nan)
    known = np.where(np.abs(distance) <= rounding, 0.0, apart)
    np.divide(distance, pooled, out=known, where=pooled > rounding)
    return np.where((n_in > 0) & (n_out > 0), known, np.nan)


def epsilon_gaussian(mu: Floats, delta: float) -> Floats:
    """The ε at δ of two Gaussians `mu` deviations apart (Balle and Wang 2018, Theorem 8)."""
    shift = np.where(solved := (mu > 0) & np.isfinite(mu), mu, 1.0)
    low, high = np.zeros(len(mu)), np.maximum(shift * (shift / 2 - ndtri(delta)), 0)
    for _ in range(50):
        middle = (low + high) / 2
        tail = np.minimum(middle + log_ndtr(-shift / 2 - middle / shift), 0)
        enough = ndtr(shift / 2 - middle / shift) - np.exp(tail) <= delta
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(solved, low, np.maximum(mu, 0))
