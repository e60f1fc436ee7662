"""Columns of words: categories, classes and people's ids, each under one spelling."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.data import limits
from fairgain.data.tables.cells import GAPS, TEXT, TRUTH, Cells, among, fold, matches, rewrite, tidy
from fairgain.errors import InputError


def gaps(text: pa.Array, literal: bool) -> NDArray[np.bool_]:
    """Taken literally, a word such as NA is a value."""
    return among(text, ("", "?") if literal else GAPS)


def whole(text: pa.Array) -> pa.Array:
    """Return the text with 1.0 and 1,00 written as 1."""
    return rewrite(text, r"^(-?\d+)[.,]00?$", r"\1")


def _merge(cells: Cells, keys: pa.Array, notes: list[str]) -> Cells:
    merged = cells.merged(keys)
    if len(merged.values) < len(cells.values):
        odd = ~np.asarray(pc.is_in(cells.values, merged.values))
        notes.append(
            f"column {cells.name!r}: spellings of one value, such as Yes and YES, are joined, "
            f"first in {cells.place(odd)}"
        )
    return merged


def read_categories(cells: Cells, literal: bool, notes: list[str]) -> Cells:
    """The categories in a fixed order. A gap is the empty text, and comes first."""
    missing = gaps(cells.values, literal)
    if (worded := missing & ~gaps(cells.values, True)).any():
        notes.append(
            f"column {cells.name!r}: {cells.first(worded)} counts as missing; "
            "--categorical keeps it as a value"
        )
    cells = cells.respelled(pc.if_else(missing, pa.scalar("", TEXT), whole(cells.values)))
    keys = fold(cells.values)
    # A literal NA keeps the place of a gap, so that the features do not depend on its spelling.
    return _merge(cells, pc.if_else(gaps(keys, False), rewrite(keys, "^(.)", r" \1"), keys), notes)


def keys_of(text: pa.Array) -> list[str]:
    """Values with one key are one category."""
    return fold(whole(tidy(text))).to_pylist()


def places(cells: Cells, known: tuple[str, ...]) -> NDArray[np.int64]:
    """Each row's place among the known categories, or −1."""
    keys = keys_of(pa.array(known, TEXT))
    place = {key: number for number, key in enumerate(keys)}
    # Among text, a DataFrame's 1.125 is written as 1.1250.
    place = {f"{key}0": n for key, n in place.items() if re.fullmatch(r"-?\d+\.\d{3}", key)} | place
    # pandas reads `NA` and `None` as nothing, so any kind of gap beats no match.
    gap = next((place[word] for word in (*GAPS, "none") if word in place), -1)
    found = keys_of(cells.values)
    return np.array([place.get(k, gap if k in GAPS else -1) for k in found], int)[cells.codes]


def read_classes(cells: Cells, literal: bool, notes: list[str]) -> Cells:
    classes = read_categories(cells, literal, notes)
    keys = fold(classes.values[: limits.MAX_CLASSES]).to_pylist()
    if set(keys) <= set(TRUTH) and len({TRUTH[key] for key in keys}) == 2:
        classes = _merge(classes, pa.array([TRUTH[key] for key in keys]), notes)
    count, rows = len(classes.values), len(cells.codes)
    if not 2 <= count <= min(limits.MAX_CLASSES, max(rows // 2, 2)):
        raise InputError(
            f"label column {cells.name!r} has {count:,} distinct value(s) in {rows:,} rows; "
            f"a label needs 2 to {limits.MAX_CLASSES} classes, with several rows each, or else "
            "--task regression"
        )
    return classes


def read_ids(cells: Cells, literal: bool, notes: list[str]) -> Cells:
    """Leading zeros count. Taken literally, so does case."""
    for wrong, what, advice in (
        (
            gaps(cells.values, literal),
            "is empty",
            "fill in or remove those rows; --categorical keeps NA as an id",
        ),
        (
            matches(cells.values, r"^\d[.,]\d+E\+\d\d$"),
            "has ids that a spreadsheet rounded",
            "export the column again, as text",
        ),
        (
            np.asarray(pc.utf8_length(cells.values)) > limits.MAX_ID_LENGTH,
            f"is over the limit of {limits.MAX_ID_LENGTH} characters",
            "name a column of ids",
        ),
    ):
        if wrong.any():
            raise InputError(
                f"user column {cells.name!r} {what} in {cells.counts[wrong].sum():,} of the rows, "
                f"first {cells.first(wrong)}; {advice}"
            )
    if literal:
        return cells
    cells = cells.respelled(whole(cells.values))
    return _merge(cells, fold(cells.values), notes)
