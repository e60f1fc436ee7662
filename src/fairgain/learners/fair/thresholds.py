"""The finite class: a score, and one threshold on it for each group."""

from dataclasses import dataclass

import numpy as np

from fairgain.arrays import Floats
from fairgain.learners.fair.sample import Sample, signed_gaps

_GRID = np.linspace(0.02, 0.98, 31)
PAIRS = np.stack(np.meshgrid(_GRID, _GRID, indexing="ij"), axis=-1).reshape(-1, 2)
"""Each classifier's thresholds, by group. They depend on no data."""


@dataclass(frozen=True)
class Performance:
    """Of every classifier in a class, on the private sample."""

    errors: Floats
    gaps: Floats
    """Signed, of shape (classifiers, compared labels)."""
    smallest_cell: int
    divisor: int


def performance(scores: Floats, sample: Sample, compared: list[int]) -> Performance:
    positives = np.empty((len(PAIRS), 2, 2))
    for label, group in np.ndindex(2, 2):
        own = np.sort(scores[sample.cells == 2 * label + group])
        positives[:, label, group] = len(own) - np.searchsorted(own, PAIRS[:, group], side="right")
    mistakes = (positives[:, 0] + sample.sizes[1] - positives[:, 1]).sum(axis=1)
    gaps = signed_gaps(positives, sample.sizes)[:, compared]
    smallest = int(sample.sizes[compared].min())
    return Performance(mistakes / sample.divisor, gaps, smallest, sample.divisor)
