"""Splitting lines of text into fields."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from fairgain.data.tables.rows import Line
from fairgain.errors import InputError

_END = "\uffff"
_LONGEST_CELL = 2**22
_QUOTED = re.compile(r' *"(?:[^"]|"")*+" *')
_OPEN_QUOTE = re.compile(r' *"(?:[^"]|"")*+')


def split(
    lines: Iterable[str], separator: str, where: object, notes: list[str], *, strict: bool = False
) -> Iterator[Line]:
    """Line breaks inside quotes do not count as lines, as in a spreadsheet.

    With `strict`, each row's quotes must pair up. A row with a stray one could otherwise close
    another's, and the two would swallow all rows between them.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if separator == "\t":
        lines = _with_literal_quotes(lines)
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
        if "field limit" in str(error):
            raise InputError(
                f"line {number + 1} of {where} has a cell over the limit of {_LONGEST_CELL:,} "
                "characters, or opens a quote that never closes"
            ) from None
        raise InputError(
            f"cannot read line {number + 1} of {where}: {error}; is a quote left open?"
        ) from None


def _with_literal_quotes(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines of a TSV, with the quote marks that are a part of its text escaped.

    Most programs do not quote a TSV. A line that has all its tabs is a whole row, so a quote mark
    that does not enclose its cell is text. Only the last cell may go on in a line with fewer tabs.
    """
    tabs, is_inside = 0, False
    for line, following in pairwise(chain(lines, [""])):
        tabs = tabs or line.count("\t")
        if '"' in line and not is_inside and line.count("\t") == tabs > 0:
            *cells, last = line.removesuffix("\n").split("\t")
            goes_on = _OPEN_QUOTE.fullmatch(last) and following and following.count("\t") < tabs
            line = "\t".join([*map(_escaped, cells), last if goes_on else _escaped(last)]) + "\n"
        if line.count('"') % 2:
            is_inside = not is_inside
        yield line


def _escaped(cell: str) -> str:
    if '"' not in cell or _QUOTED.fullmatch(cell):
        return cell
    return '"' + cell.replace('"', '""') + '"'
