"""One model's rows while it trains. Nothing about them leaves here without noise."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fairgain.arrays import Floats
from fairgain.learners.gbm import kernels
from fairgain.learners.gbm.kernels import Singles
from fairgain.privacy.histograms import Noise

_REACHES = 8 / 2 ** np.arange(0, 13, 0.5)
"""The errors at which a regression may cut, in units in which the label's range is 8."""


class Placing(Protocol):
    """Where each row lies among a tree's leaves."""

    def sums(self, parts: Singles) -> Floats:
        """Return each leaf's sums. A row's weights over the leaves have a norm of 1 at most."""

    def add(self, leaves: Floats, scores: Singles) -> None:
        """Add to each row's scores the values of its leaves."""


@dataclass(frozen=True)
class InOneLeaf:
    leaf: NDArray[np.uint16]
    count: int

    def sums(self, parts: Singles) -> Floats:
        return kernels.cell_sums(self.leaf, parts, self.count)

    def add(self, leaves: Floats, scores: Singles) -> None:
        kernels.add_leaves(scores, self.leaf, leaves.astype(np.float32))


@dataclass(frozen=True)
class InSeveralLeaves:
    """A text is in a leaf for each of its words."""

    words: csr_array

    def sums(self, parts: Singles) -> Floats:
        return (parts / np.sqrt(np.diff(self.words.indptr).clip(min=1))) @ self.words

    def add(self, leaves: Floats, scores: Singles) -> None:
        scores += (self.words @ leaves.T).T


@dataclass(frozen=True)
class Sums:
    """Gradients and curvatures, of shape (outputs, leaves), and the variance of their noise."""

    gradient: Floats
    curvature: Floats
    of_gradient: float
    of_curvature: float


class Rows:
    def __init__(self, labels: NDArray[np.generic], classes: int) -> None:
        self.classes, self.outputs = classes, classes if classes > 2 else 1
        self.reach = float(_REACHES[0]) if classes == 1 else 1.0
        """The largest gradient. In a regression, errors are cut to it."""
        self.spread = 1.0
        """About the deviation of a row's gradient, in a regression."""
        self.longest_step = 2.0
        """Of the common level. In a regression it is the median error: a longer step would
        overshoot where all rows err on one side, as Huber's loss then has no curvature."""
        self.everyone = InOneLeaf(np.zeros(len(labels), np.uint16), 1)
        self._labels = labels.astype(np.float32)
        self._scores = np.zeros((self.outputs, len(labels)), np.float32)
        self._parts = np.empty((2 * self.outputs, len(labels)), np.float32)

    def release(self, placing: Placing, noise: Noise) -> Sums:
        bend = 1.0
        if self.classes == 1:
            kernels.of_numbers(self._scores, self._labels, self.reach, self._parts)
            bend = kernels.BEND
        elif self.classes == 2:
            kernels.of_two_classes(self._scores, self._labels, self._parts)
        else:
            kernels.of_many_classes(self._scores, self._labels, self._parts)
        gradient, curvature = np.split(noise.added_to(placing.sums(self._parts)), 2)
        variance = noise.deviation**2
        return Sums(
            gradient * self.reach, curvature / bend, variance * self.reach**2, variance / bend**2
        )

    def add(self, placing: Placing, leaves: Floats) -> None:
        placing.add(leaves, self._scores)

    def choose_reach(self, price: float, noise: Noise) -> None:
        """Choose where a regression's errors are cut, from one histogram of them.

        A longer reach loses less of the errors beyond it, and adds `price` times its square to
        the sum of squared errors, as the noise grows with it.
        """
        errors = np.abs(self._labels - self._scores[0])
        cells = np.searchsorted(-_REACHES[1:], -errors)
        counts = noise.added_to(np.bincount(cells, minlength=len(_REACHES)))
        is_clear = (counts > 3.3 * noise.deviation) | (counts == counts.max())
        counts = np.where(is_clear, counts.clip(min=1), 0)
        sizes = 0.85 * _REACHES  # A cell's errors lie between its reach and the next.
        lost = (sizes - _REACHES[:, None]).clip(min=0) ** 2 @ counts
        self.reach = float(_REACHES[np.argmin(lost / 2 + price * _REACHES**2)])
        self.longest_step = float(sizes[np.searchsorted(counts.cumsum(), counts.sum() / 2)])
        self.spread = float(np.sqrt(np.minimum(sizes, self.reach) ** 2 @ counts / counts.sum()))
