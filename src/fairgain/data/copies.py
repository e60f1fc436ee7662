"""Rows that repeat each other's features and label."""

import numpy as np
import pandas as pd

from fairgain.data.dataset import Dataset, Rows

MOST_COPIES = 5
"""More equal rows than this are a crowd: a common kind of person, and not one person again."""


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


def clusters_of(numbers: Rows, alone: Rows) -> Rows:
    """Return for each row the first row of its cluster, which is up to `MOST_COPIES` equal rows.

    Equal rows share one of the `numbers`. Each row of a crowd is a cluster by itself, as is each
    of the rows `alone`.
    """
    numbers = numbers.copy()
    numbers[alone] = -1 - alone
    _, first, kind, size = np.unique(
        numbers, return_index=True, return_inverse=True, return_counts=True
    )
    return np.where(size[kind] > MOST_COPIES, np.arange(len(numbers)), first[kind])


def _numbered(first: object, second: object) -> Rows:
    pairs = pd.DataFrame({"first": first, "second": second})
    return pairs.groupby(["first", "second"], sort=False).ngroup().to_numpy()
