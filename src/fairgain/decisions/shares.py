"""From counts to shares of a budget. The last axis of every array is the entities."""

import numpy as np

from fairgain.arrays import Floats
from fairgain.privacy.counts import Noise


def proportional(amounts: Floats, total: Floats | None = None) -> Floats:
    """Each amount over the total, by default their sum. A total of 0 or less gives equal shares."""
    total = amounts.sum(axis=-1, keepdims=True) if total is None else total
    usable = total > 0
    shares = amounts / np.where(usable, total, 1)
    return shares if usable.all() else np.where(usable, shares, 1 / amounts.shape[-1])


def project(shares: Floats) -> Floats:
    """The nearest point of the simplex to shares that sum to 1, but may be negative.

    It is max(share − τ, 0). Raising τ until it cuts off no further share finds the same τ as
    sorting does, and leaves shares that need no repair free of rounding.
    """
    shift, dropped = np.zeros((*shares.shape[:-1], 1)), 0
    while (count := np.count_nonzero(cut := shares < shift)) > dropped:
        kept = shares.shape[-1] - cut.sum(axis=-1, keepdims=True)
        debt = -(shares * cut).sum(axis=-1, keepdims=True)
        shift, dropped = np.maximum(shift, debt / np.maximum(kept, 1)), int(count)
    return np.maximum(shares - shift, 0)


def cool(noisy: Floats, temperature: float) -> Floats:
    """Clamp at 0, and take back from small counts what that adds (Tran et al. 2021)."""
    clamped = np.maximum(noisy, 0)
    return np.maximum(clamped - temperature / (clamped + 1), 0)


def tune_temperature(noise: Noise) -> float:
    """The temperature with the least spread of |bias| over a grid of counts.

    The grid depends on the noise alone. One of the true counts would leak them.
    """
    deviation = noise.variance**0.5
    grid = deviation * np.concatenate([[0], np.geomspace(0.05, 50, 40)])
    noisy = grid[:, None] + noise.quantiles(1000)
    candidates = deviation * (deviation + 1) * np.concatenate([[0], np.geomspace(0.01, 10, 100)])
    spreads = [np.ptp(np.abs(cool(noisy, each).mean(axis=1) - grid)) for each in candidates]
    return float(candidates[np.argmin(spreads)])
