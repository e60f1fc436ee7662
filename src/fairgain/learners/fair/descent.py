"""Logistic regression by noisy gradient descent on all the records."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from fairgain.arrays import Floats
from fairgain.learners.fair.sample import Bits, Sample

_RATE = 0.2
_DECAYS = 0.9, 0.99


def margins(weights: Floats, features: NDArray[np.float32], groups: Bits) -> Floats:
    """`weights` has shape (features + 2, ...): the last two are the groups' intercepts."""
    return features @ weights[:-2].astype(np.float32) + weights[-2:][groups]


class Descent:
    """Each step is a Gaussian release with the multiplier `sigma`. Adam is post-processing."""

    def __init__(self, sample: Sample, clip: float, sigma: float, rng: np.random.Generator) -> None:
        self._sample, self._clip, self._sigma, self._rng = sample, clip, sigma, rng
        squares = np.square(sample.features, dtype=np.float64).sum(axis=1)
        self._largest_slopes = clip / np.sqrt(squares + 1)
        self.weights = np.zeros(sample.features.shape[1] + 2)
        self._moments, self._steps = np.zeros((2, len(self.weights))), 0

    def clipped_sum(self, targets: Bits, shares: Floats | float) -> Floats:
        """Of the gradients. With `shares` in [0, 1], a record adds a norm of at most the clip."""
        sample, most = self._sample, self._largest_slopes
        slopes = expit(margins(self.weights, sample.features, sample.groups)) - targets
        slopes = np.nan_to_num(slopes).clip(-most, most) * shares
        by_group = np.bincount(sample.groups, slopes, minlength=2)
        return np.append(slopes.astype(np.float32) @ sample.features, by_group)

    def run(self, steps: int, targets: Bits, shares: Floats | float = 1.0) -> Floats:
        """Go on from the last weights, and return the mean of the later half of the new ones."""
        decays, path = np.array(_DECAYS)[:, None], []
        for _ in range(steps):
            noisy = self._rng.normal(self.clipped_sum(targets, shares), self._sigma * self._clip)
            self._steps += 1
            self._moments = decays * self._moments + (1 - decays) * [noisy, noisy**2]
            mean, square = self._moments / (1 - decays**self._steps)
            self.weights = self.weights - _RATE * mean / np.sqrt(square)
            path.append(self.weights)
        return np.mean(path[steps // 2 :], axis=0)
