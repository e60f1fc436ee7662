"""Rows that repeat each other's features and label."""

import numpy as np
import pandas as pd

from fairgain.data.dataset import Dataset, Rows

_MOST_COPIES = 5
"""More equal rows than this are a crowd: a common kind of person, and not one person again."""
_FEWEST_KINDS = 50
"""A table of fewer different rows is a few crowds, even if they are all of one size."""


def record_numbers(dataset: Dataset) -> Rows:
    """Return a number for each row, which rows with the same encoded features and label share."""
    hashes = [hash(row.tobytes()) for row in dataset.features]
    return _numbered(hashes, dataset.labels)


def exact_numbers(dataset: Dataset) -> Rows:
    """Return `record_numbers`, told further apart by the raw rows if a learner is given those."""
    numbers = record_numbers(dataset)
    if dataset.frame is None or numbers.max() + 1 == len(numbers):
        return numbers
    raw = pd.util.hash_pandas_object(dataset.frame.astype(str), index=False)
    return _numbered(numbers, raw.to_numpy())


def most_copies(sizes: Rows) -> int:
    """Return how many equal rows are no crowd yet, from the sizes of all sets of equal rows.

    If the whole table is repeated, the limit is as many times higher.
    """
    repeats = int(np.gcd.reduce(sizes)) if len(sizes) >= _FEWEST_KINDS else 1
    return _MOST_COPIES * repeats


def clusters_of(numbers: Rows, alone: Rows) -> Rows:
    """Return for each row the first row of its cluster, which is its equal rows.

    Equal rows share one of the `numbers`. Each row of a crowd is a cluster by itself, as is each
    of the rows `alone`.
    """
    numbers = numbers.copy()
    numbers[alone] = -1 - alone
    _, first, kind, size = np.unique(
        numbers, return_index=True, return_inverse=True, return_counts=True
    )
    most = most_copies(size[numbers[first] >= 0])
    return np.where(size[kind] > most, np.arange(len(numbers)), first[kind])


def _numbered(first: object, second: object) -> Rows:
    pairs = pd.DataFrame({"first": first, "second": second})
    return pairs.groupby(["first", "second"], sort=False).ngroup().to_numpy()
