"""Splitting lines of text into fields."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from fairgain.data.tables.rows import Line
from fairgain.errors import InputError

_END = "\uffff"


def split(
    lines: Iterable[str], separator: str, where: object, notes: list[str], *, strict: bool = False
) -> Iterator[Line]:
    """Line breaks inside quotes do not count as lines, as in a spreadsheet.

    With `strict`, each row's quotes must pair up. A row with a stray one could otherwise close
    another's, and the two would swallow all rows between them.
    """
    quotes = 0

    def counted(line: str) -> str:
        nonlocal quotes
        quotes += line.count('"')
        return line

    lines = (line.replace("\0", "") for line in (map(counted, lines) if strict else lines))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # A quote that never closes would swallow the rest in silence, and this last line too.
    ended = chain(lines, [_END])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
    number, noted = 0, False
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [_END]:
                return
            if cells and _END in cells[-1]:
                raise InputError(f"line {number} of {where} opens a quote that never closes")
            if quotes % 2:
                raise InputError(
                    f"line {number} of {where} has a stray quote; remove it, or write that cell "
                    'as CSV asks: 27" becomes "27"""'
                )
            if reader.line_num > number and not noted:
                notes.append(f"line {number} is the first row with a line break inside quotes")
                noted = True
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"cannot read line {number + 1} of {where}: {error}; is a quote left open?"
        ) from None
