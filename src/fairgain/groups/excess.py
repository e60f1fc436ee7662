"""Excess risk: the training loss that privacy adds for a group (Tran et al. 2021, 2106.02674)."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from fairgain.arrays import Floats


def mean_and_error(draws: Floats) -> tuple[Floats, Floats]:
    """Over the first axis. One draw has no standard error: NaN."""
    mean, count = draws.mean(axis=0), len(draws)
    return mean, draws.std(axis=0, ddof=1) / count**0.5 if count > 1 else mean * np.nan


def clearly_positive(draws: Floats, confidence: float) -> bool:
    """Whether a two-sided t interval for the mean lies above 0."""
    mean, error = mean_and_error(draws)
    return len(draws) > 1 and bool(mean > stdtrit(len(draws) - 1, (1 + confidence) / 2) * error)


def excess_predicted(deviation: float, traces: Floats) -> Floats:
    """Under N(0, deviation² I) on the weights. It is exact for a quadratic loss."""
    return deviation**2 / 2 * traces


def excess_drawn(
    loss: Callable[[Floats], Floats],
    weights: Floats,
    deviation: float,
    pairs: int,
    rng: np.random.Generator,
) -> Floats:
    """The rise in `loss` under that noise: (pairs, ...). A draw is paired with its opposite, as
    the gradient's term has mean 0 but would be most of the sampling error."""
    noises = (rng.normal(0, deviation, weights.shape) for _ in range(pairs))
    return np.array([loss(weights + z) + loss(weights - z) for z in noises]) / 2 - loss(weights)
