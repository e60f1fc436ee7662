"""Ranges, categories and classes that are chosen privately: those that many rows have."""

from collections import Counter

import numpy as np
import pyarrow as pa

from fairgain.arrays import Floats
from fairgain.data.config import TableOptions
from fairgain.data.schema import Categories, Declared, Embedded, Encoded, Numbers, Schema, Words
from fairgain.data.tables.categories import gaps, keys_of
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.features import read_numbers
from fairgain.data.tables.text_table import Table
from fairgain.errors import InputError
from fairgain.privacy.fair import Budget
from fairgain.privacy.histograms import CommonKeys

_BINS = 8


def refuse_guessed_forms(guessed: Declared, options: TableOptions) -> None:
    """One row can decide a guess, and the model would then hold it without noise."""
    for column in (*guessed.encoding.columns, guessed.encoding.target):
        if not isinstance(column, Numbers):
            continue
        if column.decimal == "," != options.decimal:
            raise InputError(
                f"{column.name!r} seems to have a decimal comma; say so with --decimal"
            )
        if column.date_order not in (None, options.date_order or "dmy"):
            raise InputError(f"{column.name!r} has dates; give their order with --date-order")


def choose_schema(
    table: Table, guessed: Declared, budget: Budget, rows: int, rng: np.random.Generator
) -> Declared:
    """Of `guessed`, only the names and types of the columns are used. A column in which nothing
    is common is left out."""
    costs = {Numbers: 2, Categories: 1, Words: 0, Embedded: 0}
    histograms = sum(costs[type(column)] for column in guessed.encoding.columns)
    target = guessed.encoding.target
    common = CommonKeys(budget, histograms + 1 + bool(target) + len(guessed.groups), rows)
    columns: list[Encoded] = []
    for column in guessed.encoding.columns:
        if isinstance(column, Words | Embedded):
            columns.append(column)
        elif isinstance(column, Categories) or column.name in guessed.groups:
            if values := _values(table, column.name, common, rng):
                columns.append(Categories(name=column.name, values=values))
        elif ends := _range(
            read_numbers(table.cells(column.name), column, row_by_row=True), common, rng
        ):
            columns.append(column.model_copy(update=ends | {"marks_missing": True}))
    classes: tuple[str, ...] = ()
    if target:
        ends = _range(read_numbers(table.cells(target.name), target, row_by_row=True), common, rng)
        target = target.model_copy(update=ends) if ends else None
    else:
        classes = tuple(filter(None, _values(table, str(guessed.label), common, rng)))
    if not (target or len(classes) > 1) or not columns:
        raise InputError(
            f"at --schema-epsilon {budget.epsilon:g} a value needs about {common.threshold:,.0f} "
            f"rows to be kept, which leaves too little of the label or the columns; "
            "raise it, or declare a --schema"
        )
    return Declared(
        encoding=Schema(columns=tuple(columns), target=target, missing=guessed.encoding.missing),
        label=guessed.label,
        classes=classes,
        groups={name: _values(table, name, common, rng) for name in guessed.groups},
    )


def _values(
    table: Table, name: str, common: CommonKeys, rng: np.random.Generator
) -> tuple[str, ...]:
    """Each spelling is counted by itself: which is the commonest would be one more release."""
    cells, counts = table.cells(name), Counter[str]()
    for value, gap, count in zip(
        cells.values.to_pylist(), gaps(cells.values, True), cells.counts, strict=True
    ):
        counts["" if gap else value] += int(count)
    kept = sorted(common.of(counts, rng))
    return tuple(dict(zip(keys_of(pa.array(kept, TEXT)), kept, strict=True)).values())


def _range(numbers: Floats, common: CommonKeys, rng: np.random.Generator) -> dict[str, float]:
    """First the powers of two that hold many numbers, and then equal parts of those."""
    numbers = numbers[np.isfinite(numbers)].clip(-1e300, 1e300)
    inner = np.sign(numbers) * np.ldexp(0.5, np.frexp(numbers)[1])
    ends = [end for each in common.of(Counter(inner.tolist()), rng) for end in (each, 2 * each)]
    if len(set(ends)) < 2:
        return {}
    low, width = min(ends), (max(ends) - min(ends)) / _BINS
    parts = np.floor((numbers.clip(low, max(ends)) - low) / width).clip(max=_BINS - 1)
    if len(kept := common.of(Counter(parts.tolist()), rng)) < 2:
        kept = {0, _BINS - 1}
    return {"low": low + width * min(kept), "high": low + width * (max(kept) + 1)}
