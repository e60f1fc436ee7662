"""A tree while it trains: all that was released about it, and the shapes that follow from that."""

from dataclasses import dataclass, field

import numpy as np

from fairgain.arrays import Floats
from fairgain.learners.gbm.losses import Placing, Sums
from fairgain.learners.gbm.smoothing import SIZES, along, level_of, posterior
from fairgain.learners.gbm.trees import Bins, Branches, Listed, Tree

_MEMORY = 0.8
"""An earlier release counts for this much less with each pass, as the other trees have moved."""
_SAMPLING = 0.6
"""A leaf's gradient varies from sample to sample by about this multiple of its curvature."""
_ROUGHNESS, _ROUGHNESS_OF_PAIRS = (0.03, 0.5), 0.2
_SIZE_OF_PAIRS = 0.35
_MORE_CATEGORIES = 4


@dataclass(eq=False)
class Growing:
    shape: tuple[Branches, ...]
    placing: Placing
    priors: list[Floats]
    shares: Floats
    """What part of the curvature each leaf is expected to have."""
    doubt: float
    """By about what part of it that may be wrong."""
    leaves: Floats
    cover: Floats = field(init=False)
    freedom: float = 1
    """How many free values its leaves have in effect."""
    _weight: float = 0
    _sums: Sums = field(init=False)
    _variance: Floats = field(init=False)
    _then: Floats = field(init=False)
    """The mean of the leaves at which the sums were released."""

    def __post_init__(self) -> None:
        self.shares = self.shares / self.shares.sum()
        self.cover = self._then = np.zeros_like(self.leaves)
        self._sums, self._variance = Sums(self._then, self._then, 0, 0), np.ones_like(self.leaves)

    @property
    def gain(self) -> float:
        """About twice the loss that it removes."""
        return float((self.cover * self.leaves**2).sum())

    @property
    def tree(self) -> Tree:
        return Tree(self.shape, self.leaves, self.cover, self._variance)

    def best_leaves(self, new: Sums, total: Floats, unit: float, noise_unit: float) -> Floats:
        """Return the leaves that all releases so far point to, the new one included.

        `total` is about the curvature of all rows. `unit` is the size of a large effect, and
        `noise_unit` that of a row's gradient: both are 1 for classes.
        """
        self._weight = _MEMORY * self._weight + 1 / new.of_gradient
        share, old = 1 / new.of_gradient / self._weight, self._sums
        curvature = old.curvature + share * (new.curvature - old.curvature)
        of_curvature = (1 - share) ** 2 * old.of_curvature + share**2 * new.of_curvature
        self.cover = self._cautious(curvature, of_curvature, total)
        gradient = new.gradient - level_of(new.gradient, self.cover) * self.cover
        self._sums = sums = Sums(
            old.gradient + share * (gradient - old.gradient),
            curvature,
            (1 - share) ** 2 * old.of_gradient + share**2 * new.of_gradient,
            of_curvature,
        )
        self._then = self._then + share * (self.leaves - self._then)
        self._variance = sums.of_gradient + _SAMPLING * noise_unit**2 * self.cover
        leaves, self.freedom = posterior(
            sums.gradient + self.cover * self._then,
            self.cover,
            self._variance,
            self.priors,
            SIZES * unit * (_SIZE_OF_PAIRS if len(self.shape) > 1 else 1),
        )
        return leaves

    def _cautious(self, curvature: Floats, variance: float, total: Floats) -> Floats:
        """Return each leaf's curvature, one deviation too high: too low a one would overshoot."""
        expected = self.shares * total
        spread = (self.doubt * expected + 0.2 * expected.mean(axis=1, keepdims=True)) ** 2
        trust = spread / (spread + variance)
        return (expected + trust * (curvature - expected)).clip(min=0) + np.sqrt(trust * variance)

    def coarse(self, most: int) -> tuple[Branches, Floats, Floats]:
        """Return its column with about so many branches, their prior and their curvatures."""
        [fine], cover = self.shape, self.cover.sum(axis=0)
        if isinstance(fine, Listed):
            listed = np.sort(np.argsort(-cover[:-1], kind="stable")[: most + _MORE_CATEGORIES])
            own = np.append(cover[listed], np.delete(cover, listed).sum())
            return Listed(fine.column, listed), np.eye(len(own)), own
        bins = len(fine.cuts) + 1
        group = np.arange(bins)
        if bins > most:
            mass = np.minimum(cover[:bins] / cover[:bins].sum(), 1 / most)
            middles = (mass.cumsum() - mass / 2) / mass.sum()
            group = np.unique((middles * most).astype(int), return_inverse=True)[1]
        coarse, count = Bins(fine.column, fine.cuts[np.diff(group) > 0]), group[-1] + 1
        prior = _with_gap(along((np.arange(count) + 0.5) / count, _ROUGHNESS_OF_PAIRS), coarse)
        return coarse, prior, np.append(np.bincount(group, cover[:bins]), cover[bins:])


def priors_of(bins: Bins, sizes: Floats) -> list[Floats]:
    """Return a smooth prior and a rough one, for a number whose bins have about so many rows."""
    by_bins = (np.arange(len(sizes)) + 0.5) / len(sizes)
    by_rows = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return [_with_gap(along((by_bins + by_rows) / 2, each), bins) for each in _ROUGHNESS]


def _with_gap(prior: Floats, bins: Bins) -> Floats:
    """Return the prior with a leaf for the gaps, which is like no other."""
    whole = np.eye(len(bins))
    whole[: len(prior), : len(prior)] = prior
    return whole
