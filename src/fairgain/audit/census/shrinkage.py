"""Borrowing strength from similar rows, by empirical Bayes."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from sklearn.ensemble import HistGradientBoostingRegressor

from fairgain.arrays import Floats

_FOLDS = 4
_MOST_FITTED = 100_000
_WIDE = 9
"""A few rows stray from their prediction with this many times the variance of the others."""


def predicted(traits: Floats, values: Floats, person: NDArray[np.int64]) -> Floats:
    """Each row's value as boosted trees predict it from its traits (rows, traits). The trees never
    saw that person's rows, so the prediction holds none of their noise."""
    rng = np.random.default_rng(0)
    fold, found = (rng.permutation(person.max() + 1) % _FOLDS)[person], np.empty(len(values))
    for number in np.unique(fold):
        others = rng.permutation(np.flatnonzero(fold != number))[:_MOST_FITTED]
        trees = HistGradientBoostingRegressor(
            learning_rate=0.08, max_iter=80, max_leaf_nodes=8, early_stopping=False, random_state=0
        )
        found[fold == number] = trees.fit(traits[others], values[others]).predict(
            traits[fold == number]
        )
    # Where the traits say little, the trees' differences are mostly noise, and are scaled down.
    moves = found - found.mean()
    slope = moves @ values / (moves @ moves) if moves.any() else 0
    return found.mean() + np.clip(slope, 0, 1) * moves


def shrink(seen: Floats, variance: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """The posterior mean and variance of values that were `seen` with that much noise.

    Around `expected` the prior is a mix of two Gaussians, whose variances grow with its square.
    Their size and the mix are fitted to all the rows.
    """

    def components(at: Floats, rows: slice) -> tuple[Floats, Floats]:
        prior = np.outer([1, _WIDE], np.exp(at[0]) + np.exp(at[1]) * expected[rows] ** 2)
        total = prior + variance[rows]
        fit = -((seen[rows] - expected[rows]) ** 2 / total + np.log(total)) / 2
        return prior / total, fit + np.log(expit([[-at[2]], [at[2]]]))

    some = slice(None, None, len(seen) // _MOST_FITTED + 1)
    best = minimize(
        lambda at: -logsumexp(components(at, some)[1], axis=0).mean(),
        x0=[-5, -3, -2],
        bounds=[(-6, 3), (-3, 1), (-5, 0)],
    ).x
    trust, fit = components(best, slice(None))
    weight, means = softmax(fit, axis=0), expected + trust * (seen - expected)
    mean = (weight * means).sum(axis=0)
    return mean, (weight * (trust * variance + (means - mean) ** 2)).sum(axis=0)
