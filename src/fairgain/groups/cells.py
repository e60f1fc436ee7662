"""Groups, and the cells in which their attributes intersect."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairgain.errors import InputError

MOST_CELLS = 500


@dataclass(frozen=True)
class Cells:
    of_row: NDArray[np.int64]
    """Each row's cell: its values of all the attributes together."""
    count: int
    groups: dict[str, NDArray[np.bool_]]
    """Which cells make up each group: every value of an attribute, and then every cell."""


def intersect(attributes: Mapping[str, NDArray[np.str_]]) -> Cells:
    of_row, cells = pd.MultiIndex.from_arrays(list(attributes.values())).factorize(sort=True)
    if not 2 <= len(cells) <= MOST_CELLS:
        raise InputError(
            f"{' and '.join(attributes)} make {len(cells):,} group(s), but 2 to {MOST_CELLS} can "
            "be compared; choose other columns, or put numbers in bands"
        )
    groups: dict[str, NDArray[np.bool_]] = {}
    for place, name in enumerate(attributes):
        values = cells.get_level_values(place)
        groups |= {f"{name}={value}": np.asarray(values == value) for value in sorted(set(values))}
    for number, cell in enumerate(cells if len(attributes) > 1 else ()):
        title = " & ".join(f"{name}={value}" for name, value in zip(attributes, cell, strict=True))
        groups[title] = np.arange(len(cells)) == number
    return Cells(of_row.astype(np.int64), len(cells), groups)
