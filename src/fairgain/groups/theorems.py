"""When one DP-SGD step must hurt a group more than the rest (Tran et al. 2021, 2106.02674)."""

import numpy as np

from fairgain.arrays import Floats


def squared_norms(mixtures: Floats, sketches: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Of groups' mean gradients, and their sampling variances: (..., groups), from cells'
    sketches (..., cells, width) and variances (..., cells).

    A sampled mean's square is too large by its variance, so that is taken off. The result is
    unbiased, and can be negative.
    """
    variance = variances @ np.square(mixtures).T
    return np.square(mixtures @ sketches).sum(axis=-1) - variance, variance


def clipping_hurts_more(norm: float, other_norm: float, share: float, clip: float) -> bool:
    """Theorem 3, for a group with that share of the rows against all others, from the norms of
    their mean gradients. It assumes full batches and 0 ⪯ ηH ⪯ I for both Hessians.
    It is only sufficient: false tells nothing."""
    other = 1 - share
    return norm * (share - share**2 / 2) >= 2.5 * clip + other_norm * (1 + other + other**2 / 2)


def noise_hurts_more(trace: float, other_trace: float) -> bool:
    """Theorem 4, from the traces of the Hessians."""
    return trace > other_trace
