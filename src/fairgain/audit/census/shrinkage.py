"""Empirical Bayes: each row's own measurement, moved towards what similar rows show."""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import digamma, gammainc, poch, polygamma

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import parts

LARGEST = 8.0
"""Beyond this separation, 1,000 games tell the sides apart without an error."""
_GRID = np.concatenate([np.linspace(0, 1, 40, endpoint=False), np.geomspace(1, LARGEST, 50)])
_EDGES = np.concatenate([[0], (_GRID[1:] + _GRID[:-1]) / 2, [np.inf]])
_MEANS = np.linspace(0.03, LARGEST**0.5, 200) ** 2
"""The priors are tabulated at these means."""
_STRAYS = -np.diff(np.exp(-_EDGES / 1.5))
"""The prior of the few rows whose separation has nothing to do with their traits."""
WATCHED_WIDTH, BLIND_WIDTH = (0.005, 0.04), (0.03, 0.08)
"""A prior's variance is so many times its mean, plus so many times the square of that. These are
usual, for a mean that comes from the insides and for one that does not."""
_USUAL_STRAYS = 1e-4
_MOST_FITTED = 20_000
_LEAST_DIFFERENCE, _LEAST_APART = 0.05, 0.25
"""The logarithms of similar rows' true variances differ with at least this variance. The second is
for so few models that they lack most of the directions in which models differ."""


def moderated(
    variance: Floats, freedom: float, predicted_log: Floats, *, apart: bool = False
) -> tuple[Floats, float]:
    """Return the posterior of variances that were measured with so many degrees of freedom, and
    its own degrees of freedom (Smyth 2004)."""
    beyond_noise = np.var(np.log(variance) - predicted_log) - polygamma(1, freedom / 2)
    difference = max(beyond_noise, _LEAST_APART if apart else _LEAST_DIFFERENCE)
    borrowed = 2 * brentq(lambda half: polygamma(1, half) - difference, 1e-3, 1e3)
    usual = np.exp(predicted_log - _log_bias(freedom) + _log_bias(borrowed))
    return (borrowed * usual + freedom * variance) / (borrowed + freedom), borrowed + freedom


def mean_root(variance: Floats, freedom: float) -> Floats:
    """Return the posterior mean of a deviation, from what `moderated` gives for its square."""
    return np.sqrt(variance * freedom / 2) / poch((freedom - 1) / 2, 0.5)


def _log_bias(freedom: float) -> float:
    """Return the mean logarithm of a χ² variable that is scaled to a mean of 1."""
    return float(digamma(freedom / 2) - np.log(freedom / 2))


def at_level(expected: Floats, level: float) -> Floats:
    """Return the nearest values that are not negative and have that mean.

    Merely clipping at 0 would raise the mean, and so find a leak in noise.
    """
    if level <= 0:
        return np.zeros(len(expected))
    ends = expected.min() - 2 * level, expected.max()
    lower = brentq(lambda by: np.maximum(expected - by, 0).mean() - level, *ends)
    return np.maximum(expected - lower, 0)


def posterior(
    seen: Floats,
    noise: Floats,
    expected: Floats,
    freedoms: tuple[float, float],
    width: tuple[float, float] | None = None,
) -> tuple[Floats, Floats]:
    """Return the posterior mean and deviation of separations that were `seen` with that `noise`.

    The prior is a gamma distribution around `expected`, with a few strays. Their share and its
    `width` are fitted to all the rows, unless that is given. `freedoms` are those of the noise's
    variance, and of the spread by which `seen` was divided.
    """
    of_noise, of_spread = freedoms
    place = np.interp(expected, _MEANS, np.arange(len(_MEANS)))
    below = place.astype(int).clip(max=len(_MEANS) - 2)
    share_above = (place - below)[:, None]
    first, last = below.min(), below.max() + 1
    below -= first

    def likelihood(rows: slice) -> Floats:
        variance = noise[rows, None] + _GRID**2 / (2 * of_spread) + np.gradient(_GRID) ** 2 / 12
        distance = (seen[rows, None] - _GRID) ** 2 / variance
        log_t = -(of_noise + 1) / 2 * np.log1p(distance / of_noise) - np.log(variance) / 2
        return np.exp(log_t - log_t.max(axis=1, keepdims=True))

    @lru_cache(maxsize=4)  # A step in the share of strays leaves these as they are.
    def usual(linear: float, quadratic: float) -> Floats:
        return _gamma_priors(_MEANS[first : last + 1, None], linear, quadratic)

    def prior(shape: Floats, rows: slice) -> Floats:
        linear, quadratic, strays = np.exp(shape)
        table = (1 - strays) * usual(linear, quadratic) + strays * _STRAYS
        above = share_above[rows]
        return (1 - above) * table[below[rows]] + above * table[below[rows] + 1]

    if width:
        shape = np.log([*width, _USUAL_STRAYS])
    else:
        some = slice(None, None, len(seen) // _MOST_FITTED + 1)
        fitted = likelihood(some)
        shape = minimize(
            lambda shape: -np.log((prior(shape, some) * fitted).sum(axis=1)).mean(),
            x0=[-4, -3, -7],
            bounds=[(-7, 0), (-4, 0), (-12, -3)],
            options={"ftol": 1e-6},
        ).x
    mean, deviation = np.empty((2, len(seen)))
    for part in parts(len(seen)):
        chances = prior(shape, part) * likelihood(part)
        chances /= chances.sum(axis=1, keepdims=True)
        mean[part] = chances @ _GRID
        deviation[part] = np.sqrt((chances * (_GRID - mean[part, None]) ** 2).sum(axis=1))
    return mean, deviation


def _gamma_priors(means: Floats, linear: float, quadratic: float) -> Floats:
    """Return the chances of the `_GRID` for a column of means, whose variance has two terms."""
    scale = linear + quadratic * means
    return np.diff(gammainc(means / scale, _EDGES / scale), axis=1)
