"""Means over noise, from antithetic pairs, and how far sampling may have moved them.

A bias is tiny beside the noise of one release. So each draw of noise is paired with its negative,
and standard errors come from the pairs' means. The first-order effect of clamping comes from its
closed form instead, because the draws could miss a count that rarely turns negative.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fairgain.arrays import Floats
from fairgain.privacy.counts import Noise

_CELLS = 1 << 16
"""Of noise in one chunk. It keeps the arrays in the processor's cache."""


@dataclass(frozen=True)
class Estimate:
    mean: Floats
    se: Floats

    def margin(self, pairs: int, confidence: float) -> Floats:
        """Half-widths of intervals that hold for all the means at once (Bonferroni)."""
        return -stdtrit(pairs - 1, (1 - confidence) / (2 * len(self.mean))) * self.se


@dataclass(frozen=True)
class Sampler:
    pairs: int
    seed: int = 0
    advance: Callable[[int], None] = lambda pairs: None

    def estimate(
        self, pair_means: Callable[[Floats], list[Floats]], noise: Noise, shape: tuple[int, ...]
    ) -> list[Estimate]:
        """`pair_means` takes noise η of shape (pairs, *shape), and gives for each quantity the
        mean of its values at η and −η, of shape (pairs, entities).

        The two draws of a pair depend on each other, so the standard error counts pairs.
        """
        rng, step = np.random.default_rng(self.seed), max(1, _CELLS // int(np.prod(shape)))
        moments: list[Floats] = []
        for done in range(0, self.pairs, step):
            rows = min(step, self.pairs - done)
            found = pair_means(noise.draw(rng, (rows, *shape)))
            moments = moments or [np.zeros((2, each.shape[1])) for each in found]
            for (total, squares), each in zip(moments, found, strict=True):
                total += each.sum(axis=0)
                squares += np.einsum("ij,ij->j", each, each)
            self.advance(rows)
        return [
            Estimate(mean, np.sqrt(np.maximum(square - mean**2, 0) / (self.pairs - 1)))
            for mean, square in (each / self.pairs for each in moments)
        ]


def spread_interval(low: Floats, high: Floats) -> list[float]:
    """The least and the most that max − min can be, for values within these bounds."""
    return [max(float(low.max() - high.min()), 0.0), float(high.max() - low.min())]
