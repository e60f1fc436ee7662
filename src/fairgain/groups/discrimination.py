"""α-discrimination (Cummings et al. 2019): how far two groups' rates of prediction lie apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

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
    users: ArrayLike | None = None,
) -> Discrimination:
    """The gap between two groups' true-positive rates, or for "equalised-odds" the larger of that
    and the gap in false positives. The larger label is the positive one.

    `predicted` holds labels, or a randomised classifier's chances of the positive one. The records
    must not have trained the classifier. `users` names each record's person, if people have
    several. The result is not differentially private.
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
    if (people := None if users is None else np.asarray(users)) is not None and (
        people.shape != labels.shape
    ):
        raise InputError(f"users must have one value for each of {len(labels):,} rows")
    if found := measure_gap(labels, chances.astype(float), groups, criterion, confidence, people):
        return found
    raise InputError("a group has no record of a label that is compared, so it has no rate")


def measure_gap(
    labels: Bits,
    chances: Floats,
    groups: Bits,
    criterion: str,
    confidence: float,
    people: NDArray[Any] | None = None,
) -> Discrimination | None:
    """None if a cell is empty. With two gaps, each gets half of the chance of a miss."""
    compared, cells = COMPARED_LABELS[criterion], 2 * labels + groups
    positives, sizes = (
        np.bincount(cells, each, minlength=4).reshape(2, 2)[compared].T for each in (chances, None)
    )
    if not sizes.all():
        return None
    level = 1 - (1 - confidence) / len(compared)
    worth = np.array([_worth(chances, cells, label, people, level) for label in compared]).T
    first, second = zip(positives * worth, sizes * worth, strict=True)
    low, high = difference_interval(first, second, level)
    return Discrimination(
        gap=float(np.abs(np.diff(positives / sizes, axis=0)).max()),
        low=float(np.max([low, -high], initial=0)),
        high=float(np.max([-low, high])),
    )


def _worth(
    chances: Floats, cells: Bits, label: int, people: NDArray[Any] | None, level: float
) -> list[float]:
    """For each group, what one of its rows with that label counts for, as a share of an
    independent one (Korn and Graubard 1998). One person's rows move together."""
    found = []
    for own in (cells == 2 * label, cells == 2 * label + 1):
        person = np.arange(own.sum()) if people is None else pd.factorize(people[own])[0]
        rows, count, rate = len(person), person.max() + 1, chances[own].mean()
        # As if each person's rows all agreed, which is also all that can be said at a rate of 0.
        least = rows / np.square(np.bincount(person)).sum()
        spread = np.square(np.bincount(person, chances[own] - rate)).sum()
        if count in (1, rows) or not spread:
            found.append(least)
            continue
        quantile = (1 + level) / 2
        few = (ndtri(quantile) / stdtrit(count - 1, quantile)) ** 2 * (count - 1) / count
        found.append(min(few * rows * rate * (1 - rate) / spread, 1.0))
    return found
