"""A table as every source hands it over: named columns of text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairgain.data.tables.categories import keys_of
from fairgain.data.tables.cells import TEXT, Cells, tidy_names
from fairgain.data.tables.numbers import Digits
from fairgain.errors import InputError, not_found


@dataclass(frozen=True)
class Table:
    columns: dict[str, pa.Array]
    ids: NDArray[np.str_]
    """For each row, who it is where no column says so."""
    notes: tuple[str, ...] = ()
    typed: frozenset[str] = frozenset()
    """The columns whose numbers were stored as numbers."""
    separator: str | None = None
    rows: NDArray[np.int64] | None = None
    """Each row's place in the source, if some have been left out."""
    original: "Callable[[], pd.DataFrame] | None" = None
    """The source's own rows and types, if it has them."""

    nominal: frozenset[str] = frozenset()
    """The columns that the source declares to be categories."""
    blanked: frozenset[str] = frozenset()
    """The columns in which `without` emptied cells."""
    alone: bool = False
    """Whether no row may have a say in how another is read."""
    encoding: str | None = None
    header: int | Literal["none"] | None = None
    """With `separator` and `encoding`, the layout that a file was read with."""
    all_names: tuple[str, ...] = ()
    """Of a file's columns, with those that were dropped for having neither a name nor a value."""

    def __len__(self) -> int:
        return len(self.ids)

    def cells(self, name: str) -> Cells:
        cells = Cells.of(name, self.columns[name])
        return replace(cells, typed=name in self.typed, rows=self.rows, alone=self.alone)

    def verbatim(self, name: str) -> Cells:
        """Return a column's cells untidied, as a language model must read them."""
        coded = self.columns[name].dictionary_encode()
        return Cells(name, np.asarray(coded.indices), coded.dictionary, rows=self.rows)

    def find(self, name: str, what: str = "column") -> str:
        """The column that a name means, whatever its case or padding."""
        [wanted] = tidy_names([name])
        if wanted in self.columns:
            return wanted
        keys = (wanted.casefold(), f"column{wanted}")
        near = [each for each in self.columns if each.casefold() in keys]
        if len(near) > 1:
            raise InputError(f"{what} {name!r} may be {near[0]!r} or {near[1]!r}; spell it as one")
        if not near:
            raise InputError("; ".join([str(not_found(what, name, self.columns)), *self.notes]))
        return near[0]

    def where(self, kept: NDArray[np.bool_], note: str) -> "Table":
        columns = {name: text.filter(kept) for name, text in self.columns.items()}
        rows = np.flatnonzero(kept) if self.rows is None else self.rows[kept]
        return replace(
            self, columns=columns, ids=self.ids[kept], rows=rows, notes=(*self.notes, note)
        )

    def without(self, words: Sequence[str], but: str | None = None) -> "Table":
        """With the cells that hold one of those words emptied, in all columns but one."""
        keys, changed = pa.array(keys_of(pa.array(words, TEXT)), TEXT), {}
        for name in self.columns.keys() - {but} if words else ():
            cells = self.cells(name)
            found = np.asarray(pc.is_in(pa.array(keys_of(cells.values), TEXT), keys))
            if found.any():
                changed[name] = pc.if_else(
                    found[cells.codes], pa.scalar("", TEXT), self.columns[name]
                )
        return replace(self, columns=self.columns | changed, blanked=self.blanked.union(changed))

    def numbers(self, digits: Digits, decimal: str | None) -> tuple[NDArray[np.float64], str]:
        """A number for each value of a column, and the decimal mark that they were read with."""
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        decimal = digits.decimal(decimal, lambda: self._decimals, point=self.separator != ";")
        return digits.parse(decimal), decimal

    @cached_property
    def _decimals(self) -> set[str]:
        text = (name for name in self.columns if name not in self.typed)
        heads = (Cells.of(name, self.columns[name][:10_000]) for name in text)
        return {mark for cells in heads for mark in Digits(cells).proven}


def column_names(header: Sequence[str], notes: list[str]) -> list[str]:
    """A column without a name is called by its position: column1, column2, ... One whose name is
    taken gets a number, as in pandas."""
    given = [name or f"column{place}" for place, name in enumerate(tidy_names([*header]), 1)]
    taken, names, renamed = set(given), dict[str, None](), []
    for name in given:
        if name in names:
            name = next(new for number in count(1) if (new := f"{name}.{number}") not in taken)
            taken.add(name)
            renamed.append(name)
        names[name] = None
    if renamed:
        notes.append(
            f"{len(renamed):,} column(s) repeat a name and get a number, as {renamed[0]!r} does; "
            "if these are no names, --header names another line"
        )
    return list(names)


def positions(rows: int) -> NDArray[np.str_]:
    return np.arange(rows).astype(f"U{len(str(rows - 1))}")
