"""Making a model's probabilities true, from releases about rows that it did not train on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import expit, ndtr, softmax

from fairgain.arrays import Floats
from fairgain.privacy.figures import NoisyTable
from fairgain.privacy.histograms import Noise
from fairgain.release.saved import Calibration

_GRID = np.sinh(np.linspace(-4.2, 4.2, 57))
"""Log-odds from −33 to 33, finest near 0."""
_CLEAR_GAIN = 6
"""A calibration is used if it lowers χ² by this much, which chance does one time in twenty."""
_SLOPES = 2.0 ** np.arange(2, -4, -1)


@dataclass(frozen=True)
class Bins:
    """Ranges of log-odds that hold about equally many rows."""

    edges: Floats
    """Between the bins."""
    middles: Floats

    @classmethod
    def release(cls, scores: Floats, noise: Noise, deviation: float) -> "Bins":
        """Return as many as suit a histogram with noise of that `deviation`."""
        places = np.searchsorted(_GRID[1:-1], scores)
        counts = noise.added_to(np.bincount(places, minlength=len(_GRID) - 1))
        clear = np.where(counts > 2 * noise.deviation, counts, 0)
        usual = np.diff(ndtr(_GRID / 3)) + 1e-6  # For want of any clear count.
        shares = np.append(0, np.cumsum(clear + usual))
        count = int(np.clip(np.sqrt(clear.sum() / deviation) / 2.5, 4, 32))
        steps = np.interp(np.linspace(0, 1, 2 * count + 1), shares / shares[-1], _GRID)
        return cls(steps[2:-1:2], steps[1::2])

    def of(self, scores: Floats) -> NDArray[np.int64]:
        return np.searchsorted(self.edges, scores)


def two_classes(table: NoisyTable, bins: Bins, *, may_shift: bool) -> Calibration | None:
    """Return Platt's scaling for a histogram of shape (2 classes, bins), if it clearly helps."""
    negatives, positives = table.counts
    sizes = (negatives + positives).clip(min=1)

    def misfits(at: Floats) -> Floats:
        chance = expit(np.exp(at[0]) * bins.middles + (at[1] if may_shift else 0))
        variance = table.deviation**2 * (chance**2 + (1 - chance) ** 2)
        variance += table.rows * sizes * (chance * (1 - chance) + 0.005)
        excess = positives * (1 - chance) - negatives * chance
        return np.append(excess / np.sqrt(variance), at / [1, 2])  # Small changes are likelier.

    best = least_squares(misfits, np.zeros(2))
    if (misfits(np.zeros(2)) ** 2).sum() - 2 * best.cost < _CLEAR_GAIN:
        return None
    return Calibration(slope=np.exp(best.x[0]), shift=best.x[1] if may_shift else 0)


def many_classes(logits: Floats, labels: NDArray[np.int64], noise: Noise) -> Calibration | None:
    """Return the temperature at which the mean confidence is the accuracy, if it clearly helps."""
    right = logits.argmax(axis=1) == labels
    shortfalls = [(right - softmax(slope * logits, axis=1).max(axis=1)).sum() for slope in _SLOPES]
    norm = (len(_SLOPES) + 1) ** 0.5  # A row moves each of the sums by 1 at most.
    rows, *noisy = norm * noise.added_to(np.array([len(labels), *shortfalls]) / norm)
    doubt = np.sqrt((norm * noise.deviation) ** 2 + noise.rows * max(rows, 0) / 4)
    if abs(noisy[list(_SLOPES).index(1)]) < 2 * doubt:
        return None
    return Calibration(slope=2 ** np.interp(0, np.maximum.accumulate(noisy), np.log2(_SLOPES)))
