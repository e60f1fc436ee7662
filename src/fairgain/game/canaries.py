"""Made-up records that are as easy as can be to find in a model."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset
from fairgain.data.schema import Categories, Numbers
from fairgain.data.tables.text_table import column_names
from fairgain.data.tables.tokens import token_numbers
from fairgain.game.secrets import made_up_secrets

_MOST_ROWS = 5000
_RARE = 0.02
_FAR = 100
"""In ranges beyond a column's own."""


def add_canaries(dataset: Dataset, count: int, rng: np.random.Generator) -> Dataset:
    """Return the data with canaries: secrets among texts, and otherwise extreme records."""
    values: dict[str, NDArray[np.str_]] = {}
    if column := dataset.schema.tokens:
        secrets = made_up_secrets(count, rng)
        features: NDArray[Any] = token_numbers(secrets, column)
        labelled, frame = rng.integers(len(dataset), size=count), None
        values[column.name] = np.array(secrets)
    else:
        features, labelled, frame = _extremes(dataset, count, rng)
    users = np.array([f"canary-{number + 1}" for number in range(count)])
    groups = {name: np.full(count, "(canary)") for name in dataset.groups}
    made = replace(dataset, features=features, labels=dataset.labels[labelled], users=users)
    note = f"{count:,} made-up canaries take part, and count in every figure over the users"
    joined = dataset.joined(replace(made, groups=groups, values=values, frame=frame))
    return replace(joined, canaries=count, notes=(*dataset.notes, note))


def _extremes(
    dataset: Dataset, count: int, rng: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any], pd.DataFrame | None]:
    """Return their features, the rows whose labels they take, and their raw rows.

    Each has the ends of the ranges, rare categories, and the label that fits it least. Raw rows
    are not clipped to a range, so there every second one also has a number far outside it.
    """
    features: NDArray[Any] = np.array(dataset.features[rng.integers(len(dataset), size=count)])
    donors, start, frame = {}, 0, None
    for column in dataset.schema.columns:
        own = slice(start, start := start + len(column.is_indicator))
        donors[column.name] = _donors(column, np.asarray(dataset.features[:, own]), count, rng)
        features[:, own] = dataset.features[donors[column.name], own]
    indicators = np.array(dataset.schema.indicators, dtype=np.int64)
    shares = dataset.features[:: len(dataset) // 100_000 + 1].mean(axis=0).ravel()[indicators]
    if len(rare := rng.permutation(indicators[shares < _RARE])) >= 2 * count:
        # No real row looks like this, but ε covers any. It shares next to nothing with the others.
        features[:] = 0
        features[np.arange(len(rare)) % count, rare] = 1
    elif features.ndim > 2:
        features = 255 * rng.integers(2, size=features.shape, dtype=np.uint8)
    labelled = _unlikeliest(dataset, features, rng)
    if dataset.frame is not None:
        frame = _raw(dataset, donors, labelled, rng)
    return features, labelled, frame


def _donors(
    column: object, features: NDArray[Any], count: int, rng: np.random.Generator
) -> NDArray[Any]:
    """For each canary, a row whose value it takes."""
    if isinstance(column, Numbers):
        known = np.where(features[:, 1:].any(axis=1), np.nan, features[:, 0])
        return rng.choice([np.nanargmin(known), np.nanargmax(known)], count)
    if not isinstance(column, Categories):
        return rng.integers(len(features), size=count)
    # The rarest values first, so that few canaries share one.
    sizes = features.sum(axis=0)
    rarest = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    rarest = rarest[: -(-len(rarest) // 2)] if len(rarest) else np.array([0])
    return features.argmax(axis=0)[rng.permutation(np.resize(rarest, count))]


def _unlikeliest(
    dataset: Dataset, features: NDArray[Any], rng: np.random.Generator
) -> NDArray[Any]:
    """For each canary, a row with the label that a linear model finds least likely for it."""
    from sklearn.linear_model import Ridge

    rows = np.sort(rng.permutation(len(dataset))[:_MOST_ROWS])
    labels, inputs = dataset.labels[rows], dataset.features[rows].reshape(len(rows), -1)
    kinds = np.unique(labels) if dataset.classes else np.array([labels.min(), labels.max()])
    fit = labels[:, None] == kinds if dataset.classes else -np.abs(labels[:, None] - kinds)
    # In single precision, OpenBLAS on some CPUs reports an invalid value in finite products.
    model = Ridge(solver="lsqr").fit(inputs.astype(np.float64), fit.astype(np.float64))
    least = model.predict(features.reshape(len(features), -1).astype(np.float64)).argmin(axis=1)
    return rows[(labels[:, None] == kinds).argmax(axis=0)[least]]


def _raw(
    dataset: Dataset,
    donors: dict[str, NDArray[Any]],
    labelled: NDArray[Any],
    rng: np.random.Generator,
) -> pd.DataFrame:
    whole = dataset.frame
    assert whole is not None
    names = column_names([*map(str, whole.columns)], [])
    rows = [donors.get(name, labelled) for name in names]
    frame = pd.concat(
        [whole.iloc[own, n].reset_index(drop=True) for n, own in enumerate(rows)], axis=1
    )
    wide = [
        n
        for n, kind in enumerate(whole.dtypes[:-1])
        if str(kind) in ("int64", "float64", "float32")
    ]
    for row, place in zip(range(1, len(frame), 2), cycle(rng.permutation(wide)), strict=False):
        values = whole.iloc[:, place]
        frame.iloc[row, place] += int(rng.choice([-_FAR, _FAR])) * (values.max() - values.min())
    return frame
