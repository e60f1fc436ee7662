"""How unusual each row is, from its features alone."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats

_MOST_FEATURES = 512
_VALUES_AT_ONCE = 2**22


def unusualness(features: NDArray[Any], labels: NDArray[np.int64]) -> Floats:
    """Of shape (rows, 3): the label, and the log-leverage among all rows and in its class."""
    found = np.column_stack([labels, _leverage(features, np.arange(len(labels))), labels * 0.0])
    for label in np.unique(labels):
        found[labels == label, 2] = _leverage(features, np.flatnonzero(labels == label))
    found[:, 1:] = np.log(found[:, 1:])
    return found


def _leverage(features: NDArray[Any], rows: NDArray[np.int64]) -> Floats:
    """x(XᵀX + I)⁻¹xᵀ. A row alone in its category has about 1/2, and a common one about 0."""
    width = math.prod(features.shape[1:])
    stride, scale = math.ceil(width / _MOST_FEATURES), 255 if features.dtype == np.uint8 else 1

    def inputs(part: NDArray[np.int64]) -> Floats:
        flat = features[part].reshape(len(part), width) / np.float64(scale)
        # Neighbouring features are added up where there are too many, as an image's pixels are.
        pooled = np.add.reduceat(flat, range(0, width, stride), axis=1) if stride > 1 else flat
        return np.column_stack([pooled, np.ones(len(part))])

    parts = np.array_split(rows, min(len(rows) * width // _VALUES_AT_ONCE + 1, len(rows)))
    gram = sum(each.T @ each for each in map(inputs, parts))
    inverse = np.linalg.inv(gram + np.eye(len(np.atleast_2d(gram))))
    return np.concatenate([((each @ inverse) * each).sum(axis=1) for each in map(inputs, parts)])
