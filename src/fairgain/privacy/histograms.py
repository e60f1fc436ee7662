"""Counts with Gaussian noise, from a budget that can be divided but not spent twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from fairgain.arrays import Floats

Key = TypeVar("Key", str, float)


@dataclass
class Noise:
    """The right to one Gaussian release, in which a row moves the counts by a norm of 1 at most.

    Its parts compose exactly, as μ² = Σ μᵢ² (Dong et al. 2022). That holds too where earlier parts
    decide how the rest is divided (Smith and Thakurta 2022).
    """

    mu: float
    """A person's sensitivity over the noise's deviation."""
    rows: int
    """The most that one person has."""
    rng: np.random.Generator
    failure: float = 0
    """The chance that `common` may show a key which only one person has. It is a part of δ."""
    _spent: bool = False

    @property
    def deviation(self) -> float:
        return self.rows / self.mu

    @property
    def threshold(self) -> float:
        """What a noisy count must pass to be common. A person brings up to `rows` new keys."""
        return self.rows - float(ndtri(self.failure / self.rows)) * self.deviation

    def split(self, weights: Sequence[float]) -> list["Noise"]:
        """Return parts with those shares of μ², which take its place."""
        self._spend()
        shares = [weight / sum(weights) for weight in weights]
        return [
            Noise(self.mu * share**0.5, self.rows, rng, self.failure * share)
            for share, rng in zip(shares, self.rng.spawn(len(shares)), strict=True)
        ]

    def added_to(self, counts: ArrayLike) -> Floats:
        """Return counts or sums over cells that are known beforehand, with noise."""
        self._spend()
        return np.asarray(self.rng.normal(np.asarray(counts, np.float64), self.deviation))

    def common(self, counts: Mapping[Key, int]) -> dict[Key, float]:
        """Return the keys that many rows have, sorted, with noisy counts (Wilkins et al. 2024)."""
        self._spend()
        noisy = self.rng.normal(list(counts.values()), self.deviation).tolist()
        threshold = self.threshold
        return dict(sorted(each for each in zip(counts, noisy, strict=True) if each[1] > threshold))

    def _spend(self) -> None:
        if self._spent:
            raise RuntimeError("this part of the privacy budget is already spent")
        self._spent = True
