"""The paper's other remedy: paying users, so that gain plus reward follows risk."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from fairgain.arrays import Floats
from fairgain.audit.fairness import mismatch, unfairness
from fairgain.errors import InputError


def fair_rewards(risk: ArrayLike, gain: ArrayLike, *, budget: float) -> Floats:
    """Share out a budget of rewards so that gain plus reward follows risk as closely as it can.

    The search is local: it lifts everyone to the best line of gain against risk that the budget
    pays for, and descends from there.

    Args:
        risk: Each user's risk.
        gain: Each user's gain, in the same order.
        budget: The sum of all rewards, in units of gain.

    Returns:
        Each user's reward, which is at least 0.

    Raises:
        InputError: If the budget is negative, or the risks are all equal.

    Example:
        >>> fair_rewards(risk=[0, 1, 2], gain=[0.0, 0.1, 0.0], budget=0.2).round(3).tolist()
        [0.0, 0.0, 0.2]
    """
    if not 0 <= budget < np.inf:
        raise InputError(f"budget must be a number of at least 0, but is {budget}")
    risk, gain = np.asarray(risk, dtype=np.float64), np.asarray(gain, dtype=np.float64)
    # Equal gains are no obstacle here, so only their shape and finiteness are checked.
    mismatch(risk, gain if gain.size and np.ptp(gain) else np.arange(gain.size).reshape(gain.shape))
    if budget == 0:
        return np.zeros(len(risk))
    z = (risk - risk.mean()) / risk.std()

    def left(rewards: Floats) -> float:
        try:
            return round(unfairness(risk, gain + rewards), 9)
        except InputError:
            return np.inf

    # Of equally good lines the steepest wins, as noise in the gains disturbs it least.
    exact = (budget + gain.sum() - len(z) * gain[z.argmin()]) / (z - z.min()).sum()
    slopes = [*(gain.std() + budget) * np.geomspace(10, 1e-4, 200), max(exact, 0)]
    best = min((_lift(gain - slope * z, budget) for slope in sorted(slopes)[::-1]), key=left)
    shares = best / budget * len(z)
    for sharpness in (30, 300, 3000) if 0 < left(best) < np.inf else ():
        given = (z, gain, budget, sharpness)
        shares = minimize(_soft_worst, shares, given, jac=True, bounds=[(1e-12, None)] * len(z)).x
        best = min(best, budget * shares / shares.sum(), key=left)
    return best


def _lift(heights: Floats, budget: float) -> Floats:
    """Spend the budget on raising the lowest heights to one level."""
    levels = (budget + np.sort(heights).cumsum()) / np.arange(1, len(heights) + 1)
    return np.maximum(levels.min() - heights, 0)


def _soft_worst(
    shares: Floats, z: Floats, gain: Floats, budget: float, sharpness: float
) -> tuple[float, Floats]:
    """A smooth maximum of |d|, and its gradient."""
    total = gain + budget * shares / shares.sum()
    standard = (total - total.mean()) / total.std()
    both = sharpness * np.stack([standard - z, z - standard])
    pull = np.subtract(*softmax(both))
    pull = (pull - pull.mean() - standard * (pull * standard).mean()) / total.std()
    gradient = budget / shares.sum() * (pull - pull @ shares / shares.sum())
    return float(logsumexp(both)) / sharpness, gradient
