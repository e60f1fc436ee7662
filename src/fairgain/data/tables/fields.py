"""Splitting text into fields: line by line, or in bulk where nothing in it is unusual."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from fairgain.data.tables.cells import TEXT
from fairgain.data.tables.rows import HEAD, Line
from fairgain.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

_BULK_CHARACTERS = 2**22
_END = "\uffff"


def split(lines: Iterable[str], separator: str) -> "Reader":
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


class Fields:
    """The rows of a text. Line breaks inside quotes do not count as lines, as in a spreadsheet."""

    def __init__(self, head: list[str], rest: io.TextIOBase, separator: str, where: object) -> None:
        self._ahead, self._rest, self._separator, self._where = deque(head), rest, separator, where
        self._number = 0
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Line]:
        reader = split(self._lines(), self._separator)
        try:
            for count, cells in enumerate(reader, 1):
                self._number += 1
                if cells == [_END]:
                    return
                if cells and _END in cells[-1]:
                    raise InputError(
                        f"line {self._number} of {self._where} opens a quote that never closes"
                    )
                if reader.line_num > count and not self.notes:
                    self.notes.append(
                        f"line {self._number} is the first row with a line break inside quotes"
                    )
                yield self._number, cells
        except csv.Error as error:
            raise InputError(
                f"cannot read line {self._number + 1} of {self._where}: {error}; "
                "is a quote left open?"
            ) from None

    def _lines(self) -> Iterator[str]:
        while line := self._ahead.popleft() if self._ahead else self._rest.readline():
            yield line
        # A quote that never closes would swallow the rest in silence, and this last line too.
        yield _END

    def bulk(self, names: list[str]) -> list[pa.Array]:
        """The columns of many more rows, if each is an ordinary line of data; otherwise none."""
        if self._ahead or self._separator == " ":
            return []
        lines = self._rest.readlines(_BULK_CHARACTERS)
        # The last lines may be footers, and are read one by one.
        columns = _parse(lines[:-HEAD], self._separator, names)
        done = len(columns[0]) if columns else 0
        self._number += done
        self._ahead.extend(lines[done:])
        return columns


def _parse(lines: list[str], separator: str, names: list[str]) -> list[pa.Array]:
    text = "\n" + "".join(lines)
    # Arrow takes a quote after a space for text.
    if f'{separator} "' in text or '  "' in text or '\n "' in text:
        return []
    places = [str(place) for place in range(len(names))]
    try:
        table = arrow_csv.read_csv(
            io.BytesIO(text.encode()),
            arrow_csv.ReadOptions(use_threads=False, column_names=places),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, TEXT)),
        )
    except pa.ArrowInvalid:
        return []
    columns = [column.combine_chunks() for column in table.columns]
    if not lines or len(table) != len(lines) or "\n" in columns[-1][-1].as_py():
        return []
    return [] if _has_row(columns, names) or _has_row(columns, [""] * len(names)) else columns


def _has_row(columns: list[pa.Array], cells: list[str]) -> bool:
    same = pa.scalar(True)
    for column, cell in zip(columns, cells, strict=True):
        same = pc.and_(same, pc.equal(pc.utf8_trim_whitespace(column), cell.strip()))
        if not pc.any(same).as_py():
            return False
    return True
