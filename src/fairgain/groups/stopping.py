"""Fairness-aware early stopping (after Zhang et al. 2021): which epoch's model to keep.

`hits` has shape (epochs, cells): how many of a cell's `sizes` validation rows are right. `groups`,
of shape (cells, groups), is 1 where a cell belongs to a group. The gap is that between the groups'
accuracies. A gap in privacy cost would need the model without privacy, and so would leak through
the choice.
"""

import numpy as np
from numpy.typing import NDArray

from fairgain.privacy.mechanisms import exponential_choice

Counts = NDArray[np.float64]
FEWEST_ROWS = 20
"""A smaller group's accuracy is too noisy to steer by."""


def stop_on_public(hits: Counts, sizes: Counts, groups: Counts, tolerance: float) -> int:
    """Among the epochs within `tolerance` of the best accuracy, the last of the smallest gap."""
    accuracy = hits.sum(axis=1) / sizes.sum()
    gaps = _gaps(hits @ groups, sizes @ groups)
    gaps[accuracy < accuracy.max() - tolerance] = np.inf
    return int(np.flatnonzero(gaps == gaps.min())[-1])


def stop_on_private(
    hits: Counts, sizes: Counts, groups: Counts, epsilon: float, rng: np.random.Generator
) -> int:
    """ε-DP under adding or removing a validation row: half releases the sizes, half chooses."""
    released = rng.laplace(sizes, 2 / epsilon)
    return exponential_choice(*stopping_losses(hits, released, groups), epsilon / 2, rng)


def stopping_losses(hits: Counts, released: Counts, groups: Counts) -> tuple[Counts, float]:
    """Each epoch's gap less its accuracy, and the most that one row can move that. The row moves
    all its groups the same way, so the gap moves no further than one of them."""
    total, sizes = max(float(released.sum()), 1.0), released @ groups
    smallest = sizes[sizes >= FEWEST_ROWS].min(initial=np.inf)
    return _gaps(hits @ groups, sizes) - hits.sum(axis=1) / total, float(1 / smallest + 1 / total)


def _gaps(hits: Counts, sizes: Counts) -> NDArray[np.float64]:
    if not (kept := sizes >= FEWEST_ROWS).any():
        return np.zeros(len(hits))
    return np.asarray(np.ptp(hits[:, kept] / sizes[kept], axis=1))
