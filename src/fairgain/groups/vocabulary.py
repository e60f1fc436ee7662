"""How large users' vocabularies are, and how far a model's guesses lean to frequent words."""

import math

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import ndtri

from fairgain.groups.impact import rank_correlation


def distinct_in_sample(counts: NDArray[np.int64], sample: int) -> float:
    """The expected number of distinct words among `sample` of a text's words, from each word's
    count. Unlike the plain number, it does not grow with the text. NaN if the text is shorter."""
    if (total := int(counts.sum())) < sample:
        return math.nan
    values, words = np.unique(counts, return_counts=True)
    return float(words @ -np.expm1(scipy.stats.hypergeom.logpmf(0, total, values, sample)))


def correlation_over_users(
    first: NDArray[np.float64], second: NDArray[np.float64], confidence: float
) -> tuple[float | None, list[float] | None]:
    """Spearman's ρ over the users who have both values, and an interval on Fisher's scale, where
    its variance is about (1 + ρ²/2) / (n − 3)."""
    both = np.isfinite(first) & np.isfinite(second)
    rho, users = rank_correlation(first[both].tolist(), second[both].tolist()), int(both.sum())
    if rho is None or users <= 3 or math.isclose(abs(rho), 1):
        return rho, None
    reach = ndtri((1 + confidence) / 2) * math.sqrt((1 + rho**2 / 2) / (users - 3))
    return rho, [math.tanh(math.atanh(rho) + side * reach) for side in (-1, 1)]


def share_by_rank(counts: NDArray[np.int64], ranks: list[int]) -> list[float]:
    """The share of the counts that the first k words hold, for each k of `ranks`."""
    shares = np.cumsum(counts) / max(counts.sum(), 1)
    return [float(shares[min(rank, len(counts)) - 1]) for rank in ranks]
