"""What the exposed have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from fairgain.data.dataset import Dataset, Rows
from fairgain.data.schema import Categories, Numbers
from fairgain.summaries import inline

_RARE = 0.01
"""A category, or an end of a range, is rare if at most this share of the people have it."""
_LEAST_LIFT, _MOST_TRAITS, _MOST_VALUES = 2, 8, 5


@dataclass(frozen=True)
class Trait:
    kind: Literal["class", "rare", "missing", "low", "high"]
    column: str | None = None
    values: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class CommonTrait:
    trait: Trait = inline()
    share_exposed: float
    share_everyone: float


def common_traits(
    dataset: Dataset, rows: Rows, exposed: NDArray[np.bool_], alpha: float
) -> list[CommonTrait]:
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
        own, usual = both / int(exposed.sum()), float(has.mean())
        if own >= _LEAST_LIFT * usual:
            found.append((log_p, CommonTrait(trait=trait, share_exposed=own, share_everyone=usual)))
    clear = sorted(
        (each for each in found if each[0] < np.log(alpha / tried)), key=lambda each: each[0]
    )
    return [trait for _, trait in clear[:_MOST_TRAITS]]


def _traits(
    dataset: Dataset, rows: Rows, exposed: NDArray[np.bool_]
) -> Iterator[tuple[Trait, NDArray[np.bool_]]]:
    """Yield what people can have in common.

    Values are named only if the data set has kept its raw values.
    """
    for number, name in enumerate(dataset.classes):
        yield Trait("class", values=[name]), dataset.labels[rows] == number
    end = 0
    for column in dataset.schema.columns:
        start, end = end, end + len(column.is_indicator)
        if isinstance(column, Categories):
            code = dataset.features[:, start:end].argmax(axis=1)[rows]
            rare = (np.bincount(code) <= _RARE * len(rows))[code]
            named = []
            if dataset.values:
                counts = np.bincount(code[rare & exposed])
                first = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
                named = [column.values[each] for each in first if counts[each]]
            yield Trait("rare", column.name, named), rare
        elif isinstance(column, Numbers):
            values = dataset.features[rows, start]
            if column.marks_missing:
                gaps = dataset.features[rows, start + 1] > 0
                values = np.where(gaps, np.median(values), values)
                yield Trait("missing", column.name), gaps
            low, high = np.quantile(values, [_RARE, 1 - _RARE])
            ends = {
                Trait("low", column.name): values <= low,
                Trait("high", column.name): values >= high,
            }
            for trait, has in ends.items():
                if has.mean() <= 2 * _RARE:  # Otherwise many people share the end of the range.
                    yield trait, has
