"""Fairness-aware early stopping (after Zhang et al. 2021): which epoch's model to keep.

`hits` has shape (epochs, cells): how many of a cell's `sizes` validation rows are right. The gap
is that between the cells' accuracies. A gap in privacy cost would need the model without privacy,
and so would leak through the choice.
"""

import numpy as np
from numpy.typing import NDArray

from fairgain.privacy.mechanisms import exponential_choice

Counts = NDArray[np.float64]
FEWEST_ROWS = 20
"""A smaller cell's accuracy is too noisy to steer by."""


def stop_on_public(hits: Counts, sizes: Counts, tolerance: float) -> int:
    """Among the epochs within `tolerance` of the best accuracy, the last of the smallest gap."""
    accuracy = hits.sum(axis=1) / sizes.sum()
    gaps = np.where(accuracy >= accuracy.max() - tolerance, _gaps(hits, sizes), np.inf)
    return int(np.flatnonzero(gaps == gaps.min())[-1])


def stop_on_private(hits: Counts, sizes: Counts, epsilon: float, rng: np.random.Generator) -> int:
    """ε-DP under adding or removing a validation row: half releases the sizes, half chooses."""
    released = sizes + rng.laplace(0, 2 / epsilon, len(sizes))
    return exponential_choice(*stopping_losses(hits, released), epsilon / 2, rng)


def stopping_losses(hits: Counts, released: Counts) -> tuple[NDArray[np.float64], float]:
    """Each epoch's gap less its accuracy, and the most that one row can move that."""
    total = max(float(released.sum()), 1.0)
    smallest = released[released >= FEWEST_ROWS].min(initial=np.inf)
    return _gaps(hits, released) - hits.sum(axis=1) / total, float(1 / smallest + 1 / total)


def _gaps(hits: Counts, sizes: Counts) -> NDArray[np.float64]:
    if not (kept := sizes >= FEWEST_ROWS).any():
        return np.zeros(len(hits))
    return np.asarray(np.ptp(hits[:, kept] / sizes[kept], axis=1))
