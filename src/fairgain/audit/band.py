"""Upper bounds on an error rate that hold at every threshold at once.

The count of errors, as the threshold moves, is an empirical distribution function. A band with
"equal local levels" (Berk and Jones 1979) gives each count its Clopper-Pearson bound at one small
level, chosen so that the chance of any of them failing is α. That chance does not depend on the
distribution of the scores, and ties only lower it, so it can be computed exactly.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fairgain.audit.bounds import rate_upper_bound
from fairgain.compiling import kernel

_SIGNIFICANT_BITS = 8
_NEGLIGIBLE = 1e-22
_LEAST_ALPHA = 1e-8
"""Below this, rounding errors could hide a crossing probability."""


def simultaneous_bounds(trials: int, alpha: float) -> NDArray[np.float64]:
    """For each error count from 0 to `trials`, a rate bound; all hold with probability 1 − α."""
    # A band costs some milliseconds, and every user has their own number of trials. So that
    # they can share bands, up to 0.8% of the trials are dropped and their errors kept, which
    # can only widen a bound.
    spare = max(trials.bit_length() - _SIGNIFICANT_BITS, 0)
    kept = trials >> spare << spare
    return np.concatenate([_band(kept, alpha), np.ones(trials - kept + 1)])


def largest_certified_risk(games: int, delta: float, confidence: float, bounds: int = 1) -> float:
    """The certified risk of a perfect attack when the games fall evenly on the two sides, and so
    many `bounds` must hold at once."""
    rate = simultaneous_bounds(games // 2, (1 - confidence) / 2 / bounds)[0]
    return math.log(max((1 - delta - rate) / rate, 1))


@lru_cache(maxsize=1024)
def _band(trials: int, alpha: float) -> NDArray[np.float64]:
    if trials == 0:
        return np.empty(0)
    counts = np.arange(trials)
    best = rate_upper_bound(counts, trials, alpha / trials)  # Valid by the union bound.
    if alpha < _LEAST_ALPHA:
        return best
    level = alpha / math.log(math.e * trials) ** 2
    for _ in range(8):
        bounds = rate_upper_bound(counts, trials, level)
        failure = crossing_probability(bounds)
        if failure <= alpha:
            best = np.minimum(best, bounds)
            if failure >= 0.95 * alpha:
                break
        level *= 0.975 * alpha / failure
    return best


@kernel(fastmath=True)
def crossing_probability(bounds: NDArray[np.float64]) -> float:
    """The chance that, among n sorted uniform draws, some k-th lies above `bounds[k]`.

    The draws are a Poisson process of rate n on [0, 1], given that it has n points. `mass[c]`
    is the chance of c points so far with no crossing. Negligible terms are left out of it, which
    can only overstate the result.
    """
    n = len(bounds)
    mass, moved = np.zeros(n + 1), np.zeros(n + 1)
    mass[0] = 1.0
    top, position = 0, 0.0
    for k in range(n + 1):
        end = bounds[k] if k < n else 1.0
        mean = n * (end - position)
        position = end
        moved[k:] = 0.0
        weight, reach = math.exp(-mean), top
        for jump in range(n - k + 1):
            if weight < _NEGLIGIBLE and jump > mean:
                break
            reach = min(top + jump, n)
            target, source = moved[k + jump : reach + 1], mass[k:]
            for count in range(len(target)):
                target[count] += weight * source[count]
            weight *= mean / (jump + 1)
        mass, moved = moved, mass
        top = reach
        while top > k + 1 and mass[top] < _NEGLIGIBLE:
            top -= 1
    return 1.0 - mass[n] / math.exp(n * math.log(n) - n - math.lgamma(n + 1))
