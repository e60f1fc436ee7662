"""What kind of value each cell holds, judged by that cell alone."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from fairgain.data.tables.cells import Cells, matches
from fairgain.data.tables.dates import read_dates
from fairgain.data.tables.numbers import Digits


class Kind(IntEnum):
    GAP = 0
    WORD = 1
    NUMBER = 2
    """A number under either decimal mark, such as 12 or 1.234."""
    POINT = 3
    COMMA = 4
    PADDED = 5
    """Digits with leading zeros, as codes have."""
    DATE = 6
    """A date that is the same in either order of day and month."""
    DMY = 7
    MDY = 8
    DMY_OR_MDY = 9


def kinds_of(cells: Cells) -> NDArray[np.int64]:
    """Return each row's `Kind`."""
    digits = Digits(cells)
    point, comma = digits.readable("."), digits.readable(",")
    if cells.typed:  # As text, a fraction would have been written so that only a point reads it.
        comma = comma & ~matches(cells.values, r"\.")
    dmy, mdy = (read_dates(cells, order)[0] for order in ("dmy", "mdy"))
    conditions = {
        Kind.GAP: ~cells.filled,
        Kind.PADDED: matches(cells.values, r"^0\d\d+$"),
        Kind.NUMBER: point & comma,
        Kind.POINT: point,
        Kind.COMMA: comma,
        Kind.DATE: dmy == mdy,
        Kind.DMY_OR_MDY: np.isfinite(dmy) & np.isfinite(mdy),
        Kind.DMY: np.isfinite(dmy),
        Kind.MDY: np.isfinite(mdy),
    }
    return np.select(list(conditions.values()), list(conditions), Kind.WORD)[cells.codes]
