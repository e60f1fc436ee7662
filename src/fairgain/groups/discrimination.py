"""α-discrimination (Cummings et al. 2019): how far two groups' rates of prediction lie apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fairgain.arrays import Floats
from fairgain.audit.gain import difference_interval
from fairgain.errors import InputError, not_found
from fairgain.learners.fair.sample import COMPARED_LABELS, Bits, two_values


@dataclass(frozen=True)
class Discrimination:
    """A classifier is α-discriminatory if its gap is at most α."""

    gap: float
    low: float
    high: float
    """With the stated confidence, the classifier is `high`-discriminatory on the population."""


def discrimination(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    sensitive_features: ArrayLike,
    criterion: str = "equal-opportunity",
    confidence: float = 0.95,
) -> Discrimination:
    """The gap between two groups' true-positive rates, or for "equalised-odds" the larger of that
    and the gap in false positives. The larger label is the positive one.

    `predicted` holds labels, or a randomised classifier's chances of the positive one. The records
    must not have trained the classifier. The result is not differentially private.
    """
    if criterion not in COMPARED_LABELS:
        raise not_found("criterion", criterion, COMPARED_LABELS)
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be between 0 and 1, but is {confidence!r}")
    classes, labels = two_values(y, "y", np.size(y))
    _, groups = two_values(sensitive_features, "sensitive_features", len(labels))
    chances = np.asarray(predicted)
    if chances.shape != labels.shape:
        raise InputError(f"predicted must have one value for each of {len(labels):,} rows")
    if ((chances == classes[0]) | (chances == classes[1])).all():
        chances = chances == classes[1]
    elif chances.dtype.kind != "f" or not ((chances >= 0) & (chances <= 1)).all():
        raise InputError("predicted must hold the labels of y, or chances from 0 to 1")
    if found := measure_gap(labels, chances.astype(float), groups, criterion, confidence):
        return found
    raise InputError("a group has no record of a label that is compared, so it has no rate")


def measure_gap(
    labels: Bits, chances: Floats, groups: Bits, criterion: str, confidence: float
) -> Discrimination | None:
    """None if a cell is empty. With two gaps, each gets half of the chance of a miss."""
    compared, cells = COMPARED_LABELS[criterion], 2 * labels + groups
    positives, sizes = (
        np.bincount(cells, each, minlength=4).reshape(2, 2)[compared].T for each in (chances, None)
    )
    if not sizes.all():
        return None
    level = 1 - (1 - confidence) / len(compared)
    low, high = difference_interval((positives[0], sizes[0]), (positives[1], sizes[1]), level)
    return Discrimination(
        gap=float(np.abs(np.diff(positives / sizes, axis=0)).max()),
        low=float(np.max([low, -high], initial=0)),
        high=float(np.max([-low, high])),
    )
