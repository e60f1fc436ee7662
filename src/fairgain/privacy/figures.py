"""Figures from tables of noisy counts, with intervals for both the noise and the sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.privacy.histograms import Noise

CONFIDENCE = 0.95
_DRAWS = 2000


@dataclass(frozen=True)
class Estimate:
    value: float | None
    """None where the noise has left nothing to divide by."""
    low: float
    high: float


@dataclass(frozen=True)
class NoisyTable:
    counts: Floats
    deviation: float
    rows: int
    """The most that one person has. They are taken to be alike, which widens the intervals."""

    @classmethod
    def release(
        cls, cells: NDArray[np.int64], shape: tuple[int, ...], noise: Noise
    ) -> "NoisyTable":
        """Count the rows, whose `cells` have a line for each axis of the table."""
        counts = np.zeros(shape)
        np.add.at(counts, tuple(cells), 1)
        return cls(noise.added_to(counts), noise.deviation, noise.rows)

    def __getitem__(self, place: int) -> "NoisyTable":
        return NoisyTable(self.counts[place], self.deviation, self.rows)

    @cached_property
    def _draws(self) -> Floats:
        """Tables that other noise and another sample of people might have given."""
        variance = self.deviation**2 + self.rows * (self.counts.clip(min=0) + 0.5)
        shape = (_DRAWS, *self.counts.shape)
        return np.random.default_rng(0).normal(self.counts, np.sqrt(variance), shape)

    def estimate(
        self, figure: Callable[[Floats], Floats], least: float = 0, most: float = 1
    ) -> Estimate:
        """Return a figure with its interval. It takes a stack of tables, and may be NaN."""
        [value], draws = figure(self.counts[None]), figure(self._draws)
        low = np.quantile(np.nan_to_num(draws, nan=least), (1 - CONFIDENCE) / 2)
        high = np.quantile(np.nan_to_num(draws, nan=most), (1 + CONFIDENCE) / 2)
        # Noise can push a figure and its whole interval past an end. That is no certainty.
        low, high = low - max(value - most, 0), high + max(least - value, 0)
        value, low, high = np.clip([value, low, high], least, most).tolist()
        if np.isnan(value):
            return Estimate(None, least, most)
        return Estimate(value, min(low, value), max(high, value))


def ratio(part: Floats, whole: Floats) -> Floats:
    """Return their quotient, or NaN where noise has made the whole 0 or less."""
    return part / np.where(whole > 0, whole, np.nan)
