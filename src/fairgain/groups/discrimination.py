"""α-discrimination (Cummings et al. 2019): how far groups' rates of prediction lie apart."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from fairgain.arrays import Floats
from fairgain.audit.gain import difference_interval
from fairgain.errors import InputError, not_found
from fairgain.groups.cells import MOST_CELLS
from fairgain.learners.fair.sample import COMPARED_LABELS, Bits, two_values


@dataclass(frozen=True)
class Discrimination:
    """A gap between groups' rates, with its interval from `low` to `high`."""

    gap: float
    low: float
    high: float
    """With the stated confidence, the gap in the population is at most this."""


def discrimination(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    sensitive_features: ArrayLike,
    criterion: str = "equal-opportunity",
    confidence: float = 0.95,
    users: ArrayLike | None = None,
) -> Discrimination:
    """The largest gap between two groups' true-positive rates, on records that did not train.

    Args:
        y: The true labels, of two values. The larger is the positive one.
        predicted: Labels, or a randomised classifier's chances of the positive one.
        sensitive_features: Each record's group.
        criterion: With "equalised-odds", the gap in false positives counts too.
        confidence: Of the interval.
        users: Each record's person, if people have several records.

    Returns:
        The gap and its interval. They are not differentially private.

    Raises:
        InputError: If the arrays differ in length, or the labels or groups cannot be compared.

    Example:
        >>> import fairgain
        >>> y, predicted, sex = [1, 1, 0, 1, 1, 0], [1, 1, 0, 1, 0, 0], list("fffmmm")
        >>> fairgain.discrimination(y, predicted, sensitive_features=sex).gap
        0.5
    """
    if criterion not in COMPARED_LABELS:
        raise not_found("criterion", criterion, COMPARED_LABELS)
    if not 0 < confidence < 1:
        raise InputError(f"confidence must be between 0 and 1, but is {confidence!r}")
    classes, labels = two_values(y, "y", np.size(y))
    if (given := np.ravel(sensitive_features)).shape != labels.shape or pd.isna(given).any():
        raise InputError(f"sensitive_features must have one value for each of {len(labels):,} rows")
    groups, values = pd.factorize(given)
    if not 2 <= len(values) <= MOST_CELLS:
        raise InputError(
            f"sensitive_features must have 2 to {MOST_CELLS} values, but has {len(values):,}"
        )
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
    raise InputError("fewer than two groups have a record of a label that is compared")


def measure_gap(
    labels: Bits,
    chances: Floats,
    groups: Bits,
    criterion: str,
    confidence: float,
    people: NDArray[Any] | None = None,
) -> Discrimination | None:
    """The largest gap between any two groups, numbered from 0. A group without a record of a
    label is left out of that comparison; None if that leaves fewer than two. All the gaps share
    the chance of a miss."""
    cells = [
        [
            own
            for group in range(groups.max() + 1)
            if (own := (labels == label) & (groups == group)).any()
        ]
        for label in COMPARED_LABELS[criterion]
    ]
    if min(map(len, cells)) < 2:
        return None
    level, found = 1 - (1 - confidence) / sum(comb(len(each), 2) for each in cells), []
    for compared in cells:
        rates = np.array([chances[own].mean() for own in compared])
        sizes = np.array([own.sum() * _worth(chances, own, people, level) for own in compared])
        first, second = (((rates * sizes)[n], sizes[n]) for n in np.triu_indices(len(rates), 1))
        low, high = difference_interval(first, second, level)
        found.append([np.ptp(rates), np.max([low, -high], initial=0), np.max([-low, high])])
    return Discrimination(*np.max(found, axis=0).tolist())


def _worth(
    chances: Floats, own: NDArray[np.bool_], people: NDArray[Any] | None, level: float
) -> float:
    """What one of those rows counts for, as a share of an independent one (Korn and Graubard
    1998). One person's rows move together."""
    person = np.arange(own.sum()) if people is None else pd.factorize(people[own])[0]
    rows, count, rate = len(person), person.max() + 1, chances[own].mean()
    spread = np.square(np.bincount(person, chances[own] - rate)).sum()
    if count in (1, rows) or not spread:
        # As if each person's rows all agreed, which is also all that can be said at a rate of 0.
        return float(rows / np.square(np.bincount(person)).sum())
    quantile = (1 + level) / 2
    few = (ndtri(quantile) / stdtrit(count - 1, quantile)) ** 2 * (count - 1) / count
    return float(min(few * rows * rate * (1 - rate) / spread, 1.0))
