"""From means over cells to means over groups."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fairgain.arrays import Floats
from fairgain.groups.cells import Cells


@dataclass(frozen=True)
class Mixtures:
    """Each cell's share of the rows of each group that has any."""

    names: list[str]
    own: Floats
    """(groups, cells)."""
    others: Floats
    """The same for the rows outside each group; NaN if there are none."""
    everyone: Floats
    shares: Floats
    """Each group's share of all rows."""

    @classmethod
    def of(cls, cells: Cells, rows: NDArray[np.int64]) -> Self:
        sizes = np.bincount(cells.of_row[rows], minlength=cells.count)
        names = [name for name, own in cells.groups.items() if sizes[own].any()]
        own = np.array([cells.groups[name] for name in names])
        everyone = sizes / sizes.sum()
        return cls(names, _shares(own * sizes), _shares(~own * sizes), everyone, own @ everyone)

    def named(self, columns: Mapping[str, Floats]) -> dict[str, dict[str, Any]]:
        """From a value for each group under each key, to JSON."""
        return {
            name: {key: finite(values[index]) for key, values in columns.items()}
            for index, name in enumerate(self.names)
        }


def finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _shares(sizes: NDArray[np.int64]) -> Floats:
    totals = sizes.sum(axis=1, keepdims=True)
    return sizes / np.where(totals, totals, np.nan)
