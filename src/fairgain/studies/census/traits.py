"""What the exposed have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset, Rows
from fairgain.data.schema import Categories, Numbers

_RARE = 0.01
"""A category, or an end of a range, is rare if at most this share of the people have it."""
_LEAST_LIFT, _MOST_TRAITS, _MOST_VALUES = 2, 8, 5
Trait = tuple[dict[str, Any], NDArray[np.bool_]]


def common_traits(
    dataset: Dataset, rows: Rows, exposed: NDArray[np.bool_], alpha: float
) -> list[dict[str, Any]]:
    """Return the traits that are at least twice as common among the exposed, and beyond chance.

    `rows` has a record of each person.
    """
    if not exposed.any():
        return []
    found, tried = [], 0
    for trait, has in _traits(dataset, rows, exposed):
        tried, both = tried + 1, int((has & exposed).sum())
        log_p = (
            scipy.stats.hypergeom.logsf(both - 1, len(rows), has.sum(), exposed.sum())
            if both
            else 0
        )
        shares = {"share_exposed": both / int(exposed.sum()), "share_everyone": float(has.mean())}
        if shares["share_exposed"] >= _LEAST_LIFT * shares["share_everyone"]:
            found.append((log_p, trait | shares))
    clear = sorted(
        (each for each in found if each[0] < np.log(alpha / tried)), key=lambda each: each[0]
    )
    return [trait for _, trait in clear[:_MOST_TRAITS]]


def _traits(dataset: Dataset, rows: Rows, exposed: NDArray[np.bool_]) -> Iterator[Trait]:
    """Yield what people can have in common.

    Values are named only if the data set has kept its raw values.
    """
    for number, name in enumerate(dataset.classes):
        yield {"kind": "class", "column": None, "values": [name]}, dataset.labels[rows] == number
    end = 0
    for column in dataset.schema.columns:
        start, end = end, end + len(column.is_indicator)
        about: dict[str, Any] = {"column": column.name, "values": []}
        if isinstance(column, Categories):
            code = dataset.features[:, start:end].argmax(axis=1)[rows]
            rare = (np.bincount(code) <= _RARE * len(rows))[code]
            if dataset.values:
                counts = np.bincount(code[rare & exposed])
                first = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
                about["values"] = [column.values[each] for each in first if counts[each]]
            yield about | {"kind": "rare"}, rare
        elif isinstance(column, Numbers):
            values = dataset.features[rows, start]
            if column.marks_missing:
                gaps = dataset.features[rows, start + 1] > 0
                values = np.where(gaps, np.median(values), values)
                yield about | {"kind": "missing"}, gaps
            low, high = np.quantile(values, [_RARE, 1 - _RARE])
            for kind, has in (("low", values <= low), ("high", values >= high)):
                if has.mean() <= 2 * _RARE:  # Otherwise many people share the end of the range.
                    yield about | {"kind": kind}, has
