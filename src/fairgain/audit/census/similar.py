"""What similar rows say about a row: regressions on its traits, of shape (rows, traits).

Each prediction comes from a fit that never saw that person's rows, so it holds none of their noise.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from fairgain.arrays import Floats
from fairgain.audit.census.contrasts import parts

_FOLDS, _FEATURES = 10, 150
_TREE_FOLDS, _MOST_FOR_TREES, _BINS = 4, 100_000, 255
_PENALTIES = np.geomspace(1e-6, 10, 15)
"""The ridge's strengths that are tried, as shares of the features' largest eigenvalue."""
_FARTHEST = 6
"""A trait counts as at most so many deviations from its mean."""
_THREADS = ThreadpoolController()
"""Of the libraries that are imported above. Searching for them takes as long as a small fit."""


def predicted(traits: Floats, values: Floats, person: NDArray[np.int64], weights: Floats) -> Floats:
    """Return the mean of a smooth fit and of boosted trees, which find the sharp edges."""
    if len(np.unique(person)) < _TREE_FOLDS:
        return values
    trees = _calibrated(_by_trees(traits, values, person, weights), values, steepest=1)
    both = (smoothed(traits, values, person, weights) + trees) / 2
    # Both fits flatten a steep rise. A fit on their mean alone has little noise, and restores it.
    return _calibrated(smoothed(both[:, None], values, person, weights), values, steepest=1.2)


def _calibrated(found: Floats, values: Floats, steepest: float) -> Floats:
    """Where the traits say little, a fit's differences are mostly noise, and are scaled down."""
    moves = found - found.mean()
    slope = moves @ values / (moves @ moves) if moves.any() else 0
    return values.mean() + np.clip(slope, 0, steepest) * moves


def _folds(person: NDArray[np.int64], count: int) -> list[NDArray[np.int64]]:
    """Return the rows of each fold. A person's rows are all in one."""
    ids, owner = np.unique(person, return_inverse=True)
    fold = (np.random.default_rng(0).permutation(len(ids)) % count)[owner]
    return [np.flatnonzero(fold == number) for number in np.unique(fold)]


def _by_trees(traits: Floats, values: Floats, person: NDArray[np.int64], weights: Floats) -> Floats:
    rng, found = np.random.default_rng(0), np.empty(len(values))
    for rows in _folds(person, _TREE_FOLDS):
        others = rng.permutation(np.delete(np.arange(len(values)), rows))[:_MOST_FOR_TREES]
        trees = HistGradientBoostingRegressor(
            max_iter=60, max_leaf_nodes=8, early_stopping=False, random_state=0
        )
        bins = _binned(traits, others, weights)
        with _THREADS.limit(limits=1):
            trees.fit(bins[others], values[others], weights[others] / weights.mean())
            found[rows] = trees.predict(bins[rows])
    return found


def _binned(traits: Floats, rows: NDArray[np.int64], weights: Floats) -> NDArray[np.int64]:
    """Return the bins that the trees would find from those rows, which takes them seconds."""
    shares = np.linspace(0, 1, _BINS + 1)[1:-1]
    edges = np.quantile(traits[rows], shares, 0, weights=weights[rows], method="inverted_cdf")
    return np.column_stack(list(map(np.searchsorted, edges.T, traits.T)))


@_THREADS.wrap(limits=1)  # On a busy machine, threads make its small matrices many times slower.
def smoothed(
    traits: Floats, values: Floats, person: NDArray[np.int64], weights: Floats | None = None
) -> Floats:
    """Predict the values by a ridge regression on the hidden layer of a random network."""
    weights = np.ones(len(values)) if weights is None else weights
    if len(folds := _folds(person, _FOLDS)) < 2:
        return values
    rng, inputs = np.random.default_rng(0), _standardised(traits)
    slopes = rng.normal(size=(inputs.shape[1], _FEATURES)) * (4 / inputs.shape[1]) ** 0.5
    offsets = 2 * rng.normal(size=_FEATURES)

    def design(rows: NDArray[np.int64]) -> Floats:
        hidden = np.logaddexp(0, inputs[rows] @ slopes + offsets)
        return np.column_stack([np.ones(len(rows)), hidden, values[rows]])

    moments = np.zeros((len(folds), _FEATURES + 2, _FEATURES + 2))
    for own, rows in zip(moments, folds, strict=True):
        for part in parts(len(rows)):
            columns = design(rows[part]) * np.sqrt(weights[rows[part], None])
            own += columns.T @ columns
    fits = np.stack([_ridge(moments.sum(axis=0) - own) for own in moments])
    # With −1 for the value's own column, a fit gives the residuals.
    residuals = np.concatenate([fits, -np.ones((*fits.shape[:2], 1))], axis=2)
    best = ((residuals @ moments) * residuals).sum(axis=(0, 2)).argmin()
    found = np.empty(len(values))
    for fit, rows in zip(fits[:, best], folds, strict=True):
        for part in parts(len(rows)):
            found[rows[part]] = design(rows[part])[:, :-1] @ fit
    return found


def _standardised(traits: Floats) -> Floats:
    """Return each trait twice: by rank, which resolves the crowd, and by size, for the outliers."""
    by_rank = ndtri((rankdata(traits, axis=0) - 0.5) / len(traits))
    by_size = (traits - traits.mean(axis=0)) / (traits.std(axis=0) + 1e-12)
    return np.hstack([by_rank, by_size.clip(-_FARTHEST, _FARTHEST)])


def _ridge(moments: Floats) -> Floats:
    """Return an intercept and the slopes for each of the `_PENALTIES`.

    `moments` are the weighted sums of products of a constant, the features and the value.
    """
    means = moments[0, 1:] / moments[0, 0]
    covariance = moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
    sizes, axes = np.linalg.eigh(covariance[:-1, :-1])
    penalties = _PENALTIES[:, None] * max(sizes[-1], 1e-6)
    slopes = (covariance[-1, :-1] @ axes / (sizes + penalties)) @ axes.T
    return np.column_stack([means[-1] - slopes @ means[:-1], slopes])
