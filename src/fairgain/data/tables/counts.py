"""A table with a row for each entity, such as a county, and columns of counts."""

import numpy as np
from numpy.typing import NDArray

from fairgain.data.tables.categories import gaps
from fairgain.data.tables.numbers import Digits
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError

_LARGEST = 1e15
"""Above this, a float cannot hold the noise of one person."""
_MOST_NAMED = 5


def read_entities(table: Table, column: str | None) -> list[str]:
    """Each row's name, as written: NA is one, and case counts."""
    if column is None:
        return table.ids.tolist()
    cells = table.cells(table.find(column, "id column"))
    names = cells.values.take(cells.codes).to_pylist()
    if (empty := gaps(cells.values, literal=True)[cells.codes]).any():
        raise InputError(
            f"id column {cells.name!r} is empty in {_places(table, empty)}; "
            "fill in or remove those rows"
        )
    if repeated := np.flatnonzero(cells.counts > 1).tolist():
        rows = cells.codes == repeated[0]
        others = f", and {len(repeated) - 1:,} other id(s) too" if len(repeated) > 1 else ""
        raise InputError(
            f"id column {cells.name!r} repeats {names[np.argmax(rows)][:60]!r} in "
            f"{_places(table, rows)}{others}; give each entity one row and an id of its own"
        )
    return names


def read_amounts(
    table: Table, column: str, what: str, decimal: str | None, entities: list[str] | None
) -> NDArray[np.float64]:
    """A column of counts or weights. An error names the `entities` at fault, if there are any."""
    cells = table.cells(column)
    by_value, _ = table.numbers(Digits(cells), decimal)
    for wrong, problem in (
        (~cells.filled, "missing"),
        (np.isnan(by_value), "not a number"),
        (by_value < 0, "negative"),
        (by_value > _LARGEST, f"above the limit of {_LARGEST:g}"),
    ):
        if wrong.any():
            texts = [repr(text[:60]) for text in cells.values.take(cells.codes).to_pylist()]
            if entities:
                texts = [f"{text} for {e[:60]!r}" for text, e in zip(texts, entities, strict=True)]
            raise InputError(
                f"{what} column {column!r} is {problem} in "
                f"{_places(table, wrong[cells.codes], texts)}; correct or remove those rows"
            )
    return by_value[cells.codes]


def doubts(table: Table, column: str, counts: NDArray[np.float64]) -> list[str]:
    """Notes on counts that can be used, but may not be what was meant."""
    notes = []
    if (broken := counts % 1 != 0).any():
        notes.append(
            f"column {column!r} is no whole number in {_places(table, broken)}; ε holds only if a "
            "person adds at most 1 to it, and --decimal says which mark sets apart the decimals"
        )
    if np.count_nonzero(counts) > 3 and (total := 2 * counts == counts.sum()).any():
        notes.append(
            f"column {column!r}: {_places(table, total)} equals the sum of all others; "
            "if it is a total, remove it"
        )
    return notes


def _places(table: Table, chosen: NDArray[np.bool_], texts: list[str] | None = None) -> str:
    rows = np.flatnonzero(chosen)
    named = [
        f"{(row if table.rows is None else table.rows[row]) + 1:,}"
        + (f" ({texts[row]})" if texts else "")
        for row in rows[:_MOST_NAMED]
    ]
    more = f" and {len(rows) - len(named):,} more" if len(rows) > len(named) else ""
    return f"data row{('s' if len(rows) > 1 else '')} {', '.join(named)}{more}"
