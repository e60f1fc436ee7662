"""What a private training costs a group, from `correct` arrays of shape (runs, records)."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import stdtrit

Correct = NDArray[np.bool_]


def privacy_cost(
    baseline: Correct, private: Correct, confidence: float, people: NDArray[Any] | None = None
) -> tuple[float, list[float] | None]:
    """The accuracy lost, and an interval for new runs and new people alike.
    `people` names each record's person; by default each is their own.

    Both trainings are scored on the same records, so their sampling error is paired. Each run's
    error on single records is counted in both parts, which widens the interval a little.
    """
    by_record = baseline.mean(axis=0) - private.mean(axis=0)
    cost = float(by_record.mean())
    person = np.arange(len(by_record)) if people is None else np.unique_inverse(people)[1]
    # One person's records move together, so people are the sample (a cluster-robust variance).
    by_person = np.bincount(person, by_record - cost) / np.bincount(person).mean()
    samples = [by_person, baseline.mean(axis=1), private.mean(axis=1)]
    sizes = np.array([len(each) for each in samples])
    if sizes.min() < 2:
        return cost, None
    variances = np.array([each.var(ddof=1) for each in samples]) / sizes
    # Records that all agree do not show that every record would: allow for one that does not.
    variances[0] = max(variances[0], 1 / sizes[0] ** 2)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()  # Welch-Satterthwaite.
    reach = float(stdtrit(freedom, (1 + confidence) / 2) * variances.sum() ** 0.5)
    return cost, [max(cost - reach, -1.0), min(cost + reach, 1.0)]


def positive_rates(
    correct: Correct, labels: NDArray[np.int64]
) -> tuple[float | None, float | None]:
    """The true- and false-positive rates, where class 1 of two is the positive one."""
    hits, misses = correct[:, labels == 1], ~correct[:, labels == 0]
    return float(hits.mean()) if hits.size else None, float(misses.mean()) if misses.size else None


def poor_get_poorer(groups: list[tuple[Correct, Correct]]) -> float | None:
    """The rank correlation of groups' cost with their baseline accuracy; negative if the worst
    served lose most. The two come from different records, or shared error would correlate them."""
    halves = [
        (baseline[:, ::2].mean(), baseline[:, 1::2].mean() - private[:, 1::2].mean())
        for baseline, private in groups
        if baseline.shape[1] > 1
    ]
    return rank_correlation([half[0] for half in halves], [half[1] for half in halves])


def rank_correlation(first: list[float], second: list[float]) -> float | None:
    if len(first) < 3 or not (np.ptp(first) and np.ptp(second)):
        return None
    return float(scipy.stats.spearmanr(first, second).statistic)
