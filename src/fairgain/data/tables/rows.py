"""From the rows of a text file or a sheet to a Table, less what stands around the table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairgain.data import limits
from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.header import find_start, survey_heading
from fairgain.data.tables.text_table import Table, column_names, positions
from fairgain.errors import InputError

Line = tuple[int, list[str]]
"""A row's line number, from 1, and its cells, which hold no zero byte."""
HEAD = 200
_BATCH = 2000
_JOINT = "\0"
"""Rows wait as one string each, which Arrow takes in several times faster than their cells."""
_MOST_FOOTERS = 10
_FOOTER_WINDOW = 500
"""A footer's first word is in none of so many rows above it."""
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def read_rows(
    lines: Iterator[Line],
    header: int | Literal["none"] | None,
    where: object,
    *,
    ragged: bool = False,
) -> Table:
    """`ragged` says that a row may end at its last filled cell, as a sheet's rows do."""
    lines = (line for line in lines if not is_blank(line[1]))
    if isinstance(header, int):
        lines = (line for line in lines if line[0] >= header)
    if not (head := list(islice(lines, HEAD))):
        raise InputError(f"{where} is empty" + (f" from line {header}" if header else ""))
    limits.check_shape(0, longest := max(len(cells) for _, cells in head), where)
    if ragged:
        head = [(number, cells + [""] * (longest - len(cells))) for number, cells in head]
    cells_of_head = [cells for _, cells in head]
    start, named = (0, 1) if isinstance(header, int) else find_start(cells_of_head)
    first = cells_of_head[start]
    if header != "none" and (survey := survey_heading(cells_of_head)):
        start, (first, named) = 0, survey
    number = head[start][0]
    notes = []
    if start:
        notes.append(
            f"the table starts at line {number}, and the {start} line(s) above it are left out; "
            "--header names another line"
        )
    if not named and not header:
        notes.append(
            f"line {number} holds data, not names, so the columns are column1, column2, ...; "
            f"--header {number} reads it as names"
        )
    named = 0 if header == "none" else named
    notes += [
        f"line {line} is left out: it gives units or questions, and is a part of the header"
        for line, _ in head[start + 1 : start + named]
    ]
    names = first if named else [""] * len(first)
    body = Body(names, where, ragged, head[start + named - 1][0] if named else number - 1)
    columns = body.read(chain(head[start + named :], lines))
    # Separators at the ends of lines, and a sheet's margins, make columns that hold nothing.
    all_names = tuple(column_names(names, notes))
    kept = {
        name: column
        for name, given, column in zip(all_names, names, columns, strict=True)
        if given.strip() or pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py()
    }
    notes += body.notes
    table = Table(kept, positions(len(columns[0])), tuple(notes), all_names=all_names)
    return replace(table, header=number if named else "none")


def read_rows_alone(
    lines: Iterator[Line],
    header: int | Literal["none"] | None,
    where: object,
    *,
    ragged: bool = False,
    one_column: bool = False,
) -> Table:
    """Read as `read_rows` does, but keep or drop each line by its own content alone.

    Without a `header`, the first line has the names. A total or a footer stays as a row, and later
    falls away if it has no label. A line of one cell is a title, unless `one_column` may be all.
    """
    start = header if isinstance(header, int) else 1
    lines = (line for line in lines if line[0] >= start and (one_column or len(line[1]) > 1))
    lines = (line for line in lines if not is_blank(line[1]))
    if (first := next(lines, None)) is None:
        raise InputError(f"{where} has no line of two columns or more; name its --separator")
    notes = []
    if header is None:
        notes.append(f"line {first[0]} is read as the names; if it holds data, add --header none")
    names = [""] * len(first[1]) if header == "none" else first[1]
    limits.check_shape(0, len(names), where)
    body = Body(names, where, ragged, first[0], most_footers=0)
    columns = body.read(chain([first], lines) if header == "none" else lines)
    named = dict(zip(column_names(names, notes), columns, strict=True))
    return Table(named, positions(len(columns[0])), tuple(notes))


@dataclass
class Body:
    """The rows below the header."""

    names: list[str]
    where: object
    ragged: bool
    above: int
    """The number of the line above the first row."""
    most_footers: int = _MOST_FOOTERS
    keeps_all: bool = False
    """Whether a footer, and a row that repeats the header, are rows too."""
    notes: list[str] = field(default_factory=list)
    lone: list[Line] = field(default_factory=list)
    """Lines of one field. Only a footer may be one."""

    def read(self, lines: Iterator[Line]) -> list[pa.Array]:
        names, width = self.names, len(self.names)
        chunks: list[list[pa.Array]] = [[] for _ in names]
        waiting: list[tuple[int, str]] = []
        rows = repeats = 0
        for number, cells in lines:
            if cells == names and not self.keeps_all:
                repeats += 1
                continue
            fitted = cells if len(cells) == width else self._fit(number, cells)
            waiting.append((number, _JOINT.join(fitted)))
            rows += 1
            if len(waiting) == _BATCH + _FOOTER_WINDOW:
                limits.check_shape(rows - _MOST_FOOTERS, width, self.where)
                self._store(waiting[:_BATCH], chunks)
                del waiting[:_BATCH]
        if repeats:
            self.notes.append(f"{repeats:,} row(s) that repeat the header are left out")
        for _ in range(0 if self.keeps_all else min(self.most_footers, len(waiting) - 1)):
            if not self._is_footer([row.split(_JOINT) for _, row in waiting[-_FOOTER_WINDOW:]]):
                break
            rows -= 1
            self.notes.append(f"line {waiting.pop()[0]} is left out: it is a total or a footer")
        limits.check_shape(rows, width, self.where)
        self._store(waiting, chunks)
        if waiting and (skipped := waiting[-1][0] - self.above - rows - repeats) > 0:
            self.notes.append(f"{skipped:,} empty row(s) are left out")
        return [pa.concat_arrays(chunks.pop(0)) for _ in names]

    def _store(self, lines: list[tuple[int, str]], chunks: list[list[pa.Array]]) -> None:
        if self.lone and self.lone[0][0] <= lines[-1][0]:
            raise self._misfit(*self.lone[0])
        cells = pc.split_pattern(pa.array([row for _, row in lines], TEXT), _JOINT).flatten()
        by_column = cells.take(np.arange(len(cells)).reshape(-1, len(chunks)).T.ravel())
        for place, column in enumerate(chunks):
            column.append(by_column.slice(place * len(lines), len(lines)))

    def _fit(self, number: int, cells: list[str]) -> list[str]:
        width = len(self.names)
        if len(cells) > width and is_blank(cells[width:]):
            return cells[:width]
        # A header may end in a separator that the rows lack.
        optional = self.ragged or (any(self.names) and is_blank(self.names[len(cells) :]))
        if len(cells) > width or not (optional or len(cells) == 1):
            raise self._misfit(number, cells)
        if not optional:
            self.lone.append((number, cells))
        return cells + [""] * (width - len(cells))

    def _misfit(self, number: int, cells: list[str]) -> InputError:
        return InputError(
            f"line {number} of {self.where} has {len(cells)} fields, but the table has "
            f"{len(self.names)}; correct that line, or name the right --separator or --header"
        )

    def _is_footer(self, batch: list[list[str]]) -> bool:
        filled = [(place, cell.strip()) for place, cell in enumerate(batch[-1]) if cell.strip()]
        place, text = filled[0]
        if any(row[place].strip() == text for row in batch[:-1]):
            return False
        alone = len(filled) == 1 and place == 0 and len(self.names) > 2
        return alone or bool(_TOTAL.fullmatch(text))
